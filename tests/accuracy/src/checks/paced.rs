//! Work that timers wake, as most of a server's is. It can fall between the sampler's ticks.

use std::fmt::Write;

use anyhow::{Context, Result};
use mitax_harness::{Cpu, Run, WorkloadTally};

use super::tax;
use crate::judge::case::JudgedTax;
use crate::judge::report::{AccuracyReport, signed_percent};
use crate::judge::targets::{judge_coverage, judge_median};
use crate::lab::Lab;
use crate::lab::boot::LabBoot;
use crate::lab::recorder::REFERENCE;
use crate::lab::truth::Truth;
use crate::lab::workload::LabJob;

/// Each workload with its operations a millisecond. Together they keep the CPU a tenth busy.
const LOADS: [(&str, u32); 4] = [("pipe", 2), ("stat", 8), ("getpid", 40), ("mmap", 3)];
const RECORDED_MILLISECONDS: u32 = 2000;
const WATCHED_SECONDS: u32 = 40;

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let boot = LabBoot::new(Cpu::Amd);
    if !lab.has(boot.cpu) {
        return Ok(());
    }
    let line = |(name, pace)| {
        format!(
            "workload {name} {} --pace {pace}",
            pace * RECORDED_MILLISECONDS
        )
    };
    let mut jobs = LOADS
        .map(|load| LabJob::plain(&format!("paced-{}", load.0), line(load)))
        .to_vec();
    jobs.push(LabJob::plain(
        "mixed",
        LOADS.map(|load| line(load) + " &\n").concat() + "wait",
    ));
    let truths = lab.truths(boot, &jobs)?;
    let rows = tax::rows_of(lab, boot, &jobs, &truths)?;
    tax::tabulate(report, "Tax of paced work, in % of CPU time", &rows);
    let with: Vec<_> = rows.iter().map(|row| &row.with_reference).collect();
    let without: Vec<_> = rows.iter().map(|row| &row.without).collect();
    for (check, cases) in [
        ("Paced, with a reference", with),
        ("Paced, no reference", without),
    ] {
        judge_median(report, check, &cases, 0.25);
        judge_coverage(report, check, &cases, 90);
    }
    services(lab, boot, &truths, report)
}

fn services(lab: &Lab, boot: LabBoot, alone: &[Truth], report: &mut AccuracyReport) -> Result<()> {
    let mut script = format!(
        ". daemon.sh\nstart_mitax 'reference = \"{REFERENCE}\"'\nsleep 6\nscrape paced-before\n"
    );
    for (name, pace) in LOADS {
        let load = format!("workload {name} {WATCHED_SECONDS}s --pace {pace}");
        writeln!(
            script,
            "in_service {name} {load} >/out/paced-{name}.tally &"
        )?;
    }
    writeln!(
        script,
        "sleep {}\nscrape paced-after\nstop_mitax",
        WATCHED_SECONDS + 7
    )?;
    for (name, _) in LOADS {
        writeln!(
            script,
            "sed -n 's/^usage_usec //p' /sys/fs/cgroup/{name}/cpu.stat >/out/paced-{name}.used"
        )?;
    }
    let guest = lab
        .recorder
        .with_reference(boot.guest().with_meter()?, boot)?;
    let run = lab.recorder.run(boot, &guest, &script)?;
    let each = LOADS
        .into_iter()
        .zip(alone)
        .map(|(load, &truth)| service(&run, load, truth));
    let found: Vec<_> = each.collect::<Result<_>>()?;

    let cells = |(case, error): &(JudgedTax, f64)| {
        let first = [case.name.clone(), case.truth_cell()];
        [&first[..], &case.cells(), &[signed_percent(*error)]].concat()
    };
    report.table(
        "Four paced services at once, tax in % of each one's CPU time",
        &[
            "Service",
            "Truth",
            "Estimate",
            "Error",
            "Error of its CPU time",
        ],
        found.iter().map(cells).collect(),
    );
    let errors: Vec<_> = (found
        .iter()
        .map(|(case, error)| (case.name.clone(), *error)))
    .collect();
    report.within("Paced services' CPU time", 0.05, &errors);
    judge_coverage(
        report,
        "Paced services' bounds",
        &found.iter().map(|it| &it.0).collect::<Vec<_>>(),
        100,
    );
    Ok(())
}

/// Its tax, and the error of its CPU time. The true tax is that of the same work alone.
fn service(run: &Run, (name, pace): (&str, u32), alone: Truth) -> Result<(JudgedTax, f64)> {
    let growth = run
        .scrape("paced-after")?
        .since(&run.scrape("paced-before")?);
    let own = growth.having("cgroup", &format!("/{name}"));
    let tally: WorkloadTally = run.json(&format!("paced-{name}.tally"))?;
    let microseconds: Vec<f64> = run.series(&format!("paced-{name}.used"))?;
    let used = microseconds.first().context("the cgroup has no account")? / 1e6;
    let truth = Truth {
        cpu_seconds: used,
        ..alone.times(tally.operations as f64 / f64::from(pace * RECORDED_MILLISECONDS))
    };
    let tax = |bound| own.sum(&format!("mitax_cgroup_tax{bound}_seconds_total"));
    Ok((
        JudgedTax::new(
            name.to_owned(),
            truth,
            [tax("_lower")?, tax("")?, tax("_upper")?],
        ),
        own.sum("mitax_cgroup_cpu_seconds_total")? / used - 1.0,
    ))
}
