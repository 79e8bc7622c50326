//! `record --exact` against what the emulator saw the guest execute.

use anyhow::{Context, Result, ensure};
use mitax_harness::{Arch, Cpu, ExecutedEvents};
use mitax_model::stored::EventSummary;

use crate::judge::report::{AccuracyReport, signed_percent};
use crate::lab::boot::LabBoot;
use crate::lab::recorder::PROFILE;
use crate::lab::workload::LabJob;
use crate::lab::workload::LabWorkload::{
    Fault, ForkExec, Getpid, Hackbench, Mmap, Pipe, Redis, Signal,
};
use crate::lab::{Lab, in_parallel};

/// The emulator misses the command's first process, so a smaller count is judged as if it were
/// this large.
const LEAST_COUNT: f64 = 2_000.0;
const EVENTS: [&str; 4] = ["Syscalls", "CR3 writes", "VERW", "IBPB"];

struct ExactRow {
    name: String,
    /// mitax's count and the emulator's, for as many of [`EVENTS`] as the emulator knows.
    counts: Vec<(u64, u64)>,
}

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    judge(lab, report, &lab.models(), "`--exact`")
}

/// A check of its own, since this boot needs a calibration of its own.
pub fn ibpb_always(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let boot = LabBoot::new(Cpu::OldIntel).flag("spectre_v2_user=on");
    if !lab.has(boot.cpu) {
        return Ok(());
    }
    judge(lab, report, &[boot], "`--exact` and IBPB always on")
}

fn judge(lab: &Lab, report: &mut AccuracyReport, boots: &[LabBoot], setting: &str) -> Result<()> {
    let rows = in_parallel(boots, |&boot| rows(lab, boot))?;
    let cells = |row: &ExactRow| {
        let counts = (row.counts.iter())
            .map(|&counts| format!("{} ({})", counts.1, signed_percent(error(counts))));
        [row.name.clone()].into_iter().chain(counts).collect()
    };
    report.table(
        &format!("The emulator's counts, and mitax's error with {setting}"),
        &[&["Case"], &EVENTS[..]].concat(),
        rows.iter().map(cells).collect(),
    );
    for (index, event) in EVENTS.iter().enumerate() {
        let errors: Vec<_> = (rows.iter())
            .filter_map(|row| Some((row.name.clone(), error(*row.counts.get(index)?))))
            .collect();
        report.within(&format!("{event}, with {setting}"), 0.02, &errors);
    }
    Ok(())
}

fn error((found, counted): (u64, u64)) -> f64 {
    (found as f64 - counted as f64) / LEAST_COUNT.max(counted as f64)
}

fn rows(lab: &Lab, boot: LabBoot) -> Result<Vec<ExactRow>> {
    let usual = [
        Getpid, Signal, Pipe, Fault, Mmap, ForkExec, Hackbench, Redis,
    ];
    let workloads = lab.workloads(&usual).iter();
    let mut jobs: Vec<LabJob> = workloads.map(|workload| workload.short_job()).collect();
    if boot.cpu == Cpu::Amd {
        let script = format!("workload opt-in ibpb {}", Pipe.short_job().script);
        jobs.push(LabJob::plain("opted-in-pipe", script));
    }
    let file = |job: &LabJob| format!("exact-{}.json", job.name);
    let record = |job: &LabJob| {
        let (file, command) = (file(job), job.command());
        format!(
            "mitax record --exact --profile /out/{PROFILE} --output /out/{file} \
             -- workload marked {command}
            sleep 1 # The kernel patches its text for a while after a detach.
            workload marked {command}"
        )
    };
    let script = jobs.iter().map(record).collect::<Vec<_>>().join("\n");
    let guest = jobs
        .iter()
        .fold(boot.guest().count_events(), LabJob::install);
    let run = lab.recorder.run_calibrated(boot, guest, &script)?;
    ensure!(
        run.counts.len() == 2 * jobs.len(),
        "the emulator missed a job"
    );
    let row = |(job, counts): (&LabJob, &[ExecutedEvents])| {
        let name = format!("{boot} {}", job.name);
        let events = lab.recorder.events(boot, &file(job))?;
        let counts = pairs(&events, counts[0], counts[1], boot.cpu.arch())
            .with_context(|| format!("{name}: the recording lacks a count"))?;
        Ok(ExactRow { name, counts })
    };
    jobs.iter().zip(run.counts.chunks(2)).map(row).collect()
}

/// The recorder makes syscalls, and each of the sampler's interrupts switches page tables and clears
/// buffers. mitax rightly leaves those out, so they are counted on a run with no mitax.
fn pairs(
    found: &EventSummary,
    recorded: ExecutedEvents,
    bare: ExecutedEvents,
    arch: Arch,
) -> Option<Vec<(u64, u64)>> {
    let mut pairs = vec![(found.syscalls?, bare.syscalls)];
    if arch == Arch::Amd64 {
        pairs.extend([
            (found.page_table_switches?, bare.cr3_writes),
            (found.buffer_clears?, bare.verw),
            (found.ibpb?, recorded.ibpb),
        ]);
    }
    Some(pairs)
}
