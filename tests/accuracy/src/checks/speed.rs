//! A CPU changes speed with its clock, and the probes' cost with it. No figure may change.

use anyhow::{Context, Result};
use mitax_harness::{Cpu, WorkloadTally};
use mitax_model::stored::ProfileFile;

use crate::judge::report::AccuracyReport;
use crate::lab::Lab;
use crate::lab::boot::{GuestClock, LabBoot};
use crate::lab::recorder::{PROFILE, priced_again};
use crate::lab::workload::{LabJob, LabWorkload};

const WORKLOADS: [(&str, u32); 2] = [("getpid", 1_000_000), ("pipe", 40_000)];

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let mut changes = Vec::new();
    for cpu in [Cpu::Amd, Cpu::OldIntel]
        .into_iter()
        .filter(|&cpu| lab.has(cpu))
    {
        changes.extend(with_slower_reference(lab, LabBoot::new(cpu))?);
    }
    report.within("Tax with a reference at half speed", 0.05, &changes);
    if !lab.has(Cpu::Amd) {
        return Ok(());
    }
    let fast = LabBoot::new(Cpu::Amd);
    let slow = fast.clock(GuestClock::Instructions { shift: 1 });
    let mut errors = errors(lab, fast, slow, "half speed")?;
    errors.extend(self::errors(lab, slow, fast, "double speed")?);
    report.within("Syscalls after a change of speed", 0.05, &errors);
    Ok(())
}

/// How far the tax is from that with a reference at the same speed.
fn with_slower_reference(lab: &Lab, boot: LabBoot) -> Result<Vec<(String, f64)>> {
    let same = lab.recorder.reference(boot)?;
    let slower = (lab.recorder).reference(boot.clock(GuestClock::Instructions { shift: 1 }))?;
    let jobs = [LabWorkload::Getpid, LabWorkload::Pipe, LabWorkload::Fault].map(LabWorkload::job);
    let change = |(job, recording): (&LabJob, _)| {
        let tax = |reference| priced_again(&recording, Some(reference)).tax_seconds;
        let (usual, other) = tax(&same).zip(tax(&slower)).context("nothing was priced")?;
        Ok((
            format!("{boot} {}", job.name),
            other.value / usual.value - 1.0,
        ))
    };
    jobs.iter()
        .zip(lab.recorder.record(boot, &jobs)?)
        .map(change)
        .collect()
}

fn errors(
    lab: &Lab,
    calibrated: LabBoot,
    running: LabBoot,
    name: &str,
) -> Result<Vec<(String, f64)>> {
    let recorder = &lab.recorder;
    if !recorder.has(calibrated, PROFILE) {
        recorder.run_calibrated(calibrated, calibrated.guest(), "")?;
    }
    let profile = ProfileFile::from(recorder.profile(calibrated, PROFILE)?);
    let guest = running
        .guest()
        .bytes(serde_json::to_vec(&profile)?, "/other.json");
    let lines = WORKLOADS.map(|(workload, count)| {
        format!(
            "mitax record --profile /other.json --output /out/speed-{workload}.json \
             -- sh -c 'workload {workload} {count} >/out/speed-{workload}.tally'"
        )
    });
    let run = recorder.run(running, &guest, &lines.join("\n"))?;
    let error = |(workload, _)| {
        let events = recorder.events(running, &format!("speed-{workload}.json"))?;
        let made: WorkloadTally = run.json(&format!("speed-{workload}.tally"))?;
        let found = events.syscalls.context("no count")?;
        let error = found as f64 / made.syscalls.context("no tally")? as f64 - 1.0;
        Ok((format!("{workload} at {name}"), error))
    };
    WORKLOADS.into_iter().map(error).collect()
}
