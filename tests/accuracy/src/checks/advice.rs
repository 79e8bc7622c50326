//! Each boot option that mitax offers, against a boot with it.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use mitax_harness::{Figure, Kernel};
use mitax_model::analysis::advice::{Advice, Remedy, RemedyKind};
use mitax_model::host::{Host, State};
use mitax_model::mechanism::{Mechanism, Policy};

use crate::judge::report::{AccuracyReport, signed_percent, with_bounds};
use crate::lab::boot::LabBoot;
use crate::lab::recorder::priced_again;
use crate::lab::workload::LabWorkload;
use crate::lab::{Lab, in_parallel};

const WORKLOADS: [LabWorkload; 3] = [LabWorkload::Getpid, LabWorkload::Stat, LabWorkload::Pipe];
const KERNELS: [Kernel; 4] = [Kernel::V5_10, Kernel::V6_1, Kernel::V6_12, Kernel::V7_3];

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    effects(lab, report)?;
    savings(lab, report)
}

fn booted_with(boot: LabBoot, remedy: &Remedy) -> LabBoot {
    boot.flag(remedy.boot_flags.join(" ").leak())
}

fn effects(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let status = |boot: LabBoot| -> Result<Host> {
        boot.guest()
            .run("mitax status --json >/out/status")?
            .checked()?
            .json("status")
    };
    let boots: Vec<_> = lab
        .models()
        .into_iter()
        .flat_map(|boot| lab.kernels(&KERNELS).iter().map(move |&it| boot.kernel(it)))
        .collect();
    let offers = in_parallel(&boots, |&boot| {
        let host = status(boot)?;
        let remedies = Remedy::all_for(&host)
            .into_iter()
            .filter(|it| !it.boot_flags.is_empty());
        Ok(remedies
            .map(|it| (booted_with(boot, &it), host.clone(), it))
            .collect())
    })?;
    let rows = in_parallel(&offers, |(boot, before, remedy)| {
        let surprises = surprises(remedy, before, &status(*boot)?);
        Ok(Vec::from_iter(
            (!surprises.is_empty()).then(|| vec![boot.to_string(), surprises.join("; ")]),
        ))
    })?;
    let figure = Figure::cases(offers.len() - rows.len(), offers.len(), 100);
    report.target("A boot option does what mitax said", "all", &figure);
    report.table(
        "Boot options that did something else",
        &["Boot", "Surprise"],
        rows,
    );
    Ok(())
}

fn surprises(remedy: &Remedy, before: &Host, after: &Host) -> Vec<String> {
    let running = |host: &Host| -> BTreeSet<_> {
        let active = host.mitigations.mechanisms.iter();
        active
            .filter(|it| it.policy != Policy::Guests)
            .map(|it| it.name)
            .collect()
    };
    let mut expected = &(&running(before) - &remedy.turns_off) | &remedy.turns_on;
    // These go on under another policy, or under another name.
    expected.retain(|it| !remedy.lessens.contains(it) || running(after).contains(it));
    let mut found: Vec<_> = (&expected ^ &running(after))
        .iter()
        .map(ToString::to_string)
        .collect();
    // A status reads the same whether seccomp opts tasks in or only `prctl` does.
    let is_narrowed = (remedy.lessens.iter())
        .any(|&it| before.mitigations.active(it) != after.mitigations.active(it));
    let loses_ibpb = (&running(before) - &running(after)).contains(&Mechanism::Ibpb);
    for old in &before.mitigations.vulnerabilities {
        let new = after.mitigations.file(&old.name).unwrap_or(old);
        // Only IBPB stops SRSO between programs, and the kernel reports it in another file.
        let is_changed = old != new || (loses_ibpb && old.name == "spec_rstack_overflow");
        for cve in &old.cves {
            let is_lost =
                old.state_of(cve) == State::Mitigated && new.state_of(cve) == State::Vulnerable;
            // One defence of several can go and leave the verdict as it was.
            let is_unfounded =
                (!is_changed && !is_narrowed) || remedy.kind == RemedyKind::SameProtection;
            if remedy.exposes.contains(cve) {
                found.extend(is_unfounded.then(|| format!("{cve} stays closed")));
            } else {
                found.extend(is_lost.then(|| format!("{cve} reopens")));
            }
        }
    }
    found
}

fn savings(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let offers = in_parallel(&lab.models(), |&boot| {
        let (jobs, _) = lab.jobs(boot, &WORKLOADS)?;
        let with = lab.recorder.record(boot, &jobs)?;
        let mut offers = Vec::<(LabBoot, LabBoot, Vec<_>)>::new();
        for (job, recording) in jobs.into_iter().zip(with) {
            let mut without = recording.clone();
            without.runs[0].bill = priced_again(&recording, None);
            let [with, without] = [&recording, &without].map(|it| Advice::on_workload(&it.into()));
            for advice in with
                .into_iter()
                .filter(|it| !it.remedy.boot_flags.is_empty())
            {
                let changed = booted_with(boot, &advice.remedy);
                let other = without
                    .iter()
                    .find(|it| it.remedy == advice.remedy)
                    .and_then(|it| it.saving);
                let case = (
                    job.clone(),
                    [
                        advice.saving.context("no saving")?,
                        other.unwrap_or_default(),
                    ],
                );
                match offers.iter_mut().find(|it| it.1 == changed) {
                    Some((.., cases)) => cases.push(case),
                    None => offers.push((boot, changed, vec![case])),
                }
            }
        }
        Ok(offers)
    })?;
    let cases = in_parallel(&offers, |(boot, changed, cases)| {
        let jobs: Vec<_> = cases.iter().map(|(job, _)| job.clone()).collect();
        let truths = lab
            .truths(*boot, &jobs)?
            .into_iter()
            .zip(lab.truths(*changed, &jobs)?);
        let savings = truths.map(|(old, new)| {
            let noise = 2.0 * old.standard_error.hypot(new.standard_error) / old.cpu_seconds;
            (1.0 - new.cpu_seconds / old.cpu_seconds, noise)
        });
        Ok(cases
            .iter()
            .zip(savings)
            .map(|((job, said), truth)| (format!("{changed} {}", job.name), truth, *said))
            .collect())
    })?;
    let row = |(name, (truth, _), [with, without]): &(String, (f64, f64), [_; 2])| {
        vec![
            name.clone(),
            signed_percent(*truth),
            with_bounds(*with),
            with_bounds(*without),
        ]
    };
    let header = ["Case", "Truth", "With a reference", "Without"];
    report.table(
        "Saving of a boot option",
        &header,
        cases.iter().map(row).collect(),
    );
    for (side, check) in ["A saving, with a reference", "A saving, no reference"]
        .into_iter()
        .enumerate()
    {
        // An option that saves nothing comes out on either side of a bound of zero.
        let held = (cases.iter())
            .filter(|(_, (truth, noise), said)| {
                (said[side].lower - noise..=said[side].upper + noise).contains(truth)
            })
            .count();
        let figure = Figure::cases(held, cases.len(), 90);
        report.target(check, "bounds hold in 90% of cases", &figure);
    }
    Ok(())
}
