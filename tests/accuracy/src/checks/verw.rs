//! The emulator makes VERW slower by a known time, and mitax must find that time.

use anyhow::{Context, Result};
use mitax_harness::Cpu;
use mitax_model::mechanism::Mechanism;
use mitax_model::stored::RecordingFile;
use mitax_model::tax::Recording;

use crate::judge::report::AccuracyReport;
use crate::lab::Lab;
use crate::lab::boot::{GuestClock, LabBoot};
use crate::lab::recorder::PROFILE;

const DELAY_NS: u64 = 3_000;
const SYSCALLS: u64 = 300_000;

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    if !lab.has(Cpu::OldIntel) {
        return Ok(());
    }
    let found = charged_ns(lab, DELAY_NS)? - charged_ns(lab, 0)?;
    let name = format!("{found:.0} ns for {DELAY_NS}");
    let error = found / DELAY_NS as f64 - 1.0;
    report.within("A delay added to VERW", 0.20, &[(name, error)]);
    Ok(())
}

/// What the `buffer_clear` line comes to for each null syscall.
fn charged_ns(lab: &Lab, delay_ns: u64) -> Result<f64> {
    let verw_delay_ns = Some(delay_ns);
    let boot = LabBoot::new(Cpu::OldIntel).clock(GuestClock::Host { verw_delay_ns });
    let script = format!(
        "mitax record --profile /out/{PROFILE} --output /out/getpid.json \
         -- workload getpid {SYSCALLS}"
    );
    let run = lab.recorder.run_calibrated(boot, boot.guest(), &script)?;
    let recording = Recording::from(run.json::<RecordingFile>("getpid.json")?);
    let lines = &recording.runs[0].bill.mechanism_seconds;
    let line = lines.get(&Mechanism::BufferClear);
    Ok(line.context("there is no buffer_clear line")?.value * 1e9 / SYSCALLS as f64)
}
