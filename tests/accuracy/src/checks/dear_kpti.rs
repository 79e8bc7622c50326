//! On the host's clock a CR3 write empties the emulator's TLB, as on a CPU without PCID.

use anyhow::Result;
use mitax_harness::{Cpu, Figure};

use super::tax;
use crate::judge::case::{JudgedTax, worst};
use crate::judge::report::AccuracyReport;
use crate::judge::targets::{judge_coverage, judge_width};
use crate::lab::Lab;
use crate::lab::boot::{GuestClock, LabBoot};
use crate::lab::workload::LabWorkload::{Fault, Getpid, Pipe, Stat, WorkingSet};

const FACTOR: f64 = 1.5;

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let verw_delay_ns = None;
    let boot = LabBoot::new(Cpu::OldIntel).clock(GuestClock::Host { verw_delay_ns });
    if !lab.has(boot.cpu) {
        return Ok(());
    }
    let (jobs, mut truths) = lab.jobs(boot, &[Getpid, Stat, Pipe, Fault, WorkingSet])?;
    // The host's speed drifts between boots, so each truth is scaled to the run that mitax saw.
    for (truth, recording) in truths.iter_mut().zip(lab.recorder.record(boot, &jobs)?) {
        *truth = truth.times(recording.bill().cpu_seconds.0 / truth.cpu_seconds);
    }
    let rows = tax::rows_of(lab, boot, &jobs, &truths)?;
    tax::tabulate(report, "Tax with dear CR3 writes, in % of CPU time", &rows);
    let with: Vec<_> = rows.iter().map(|row| &row.with_reference).collect();
    let without: Vec<_> = rows.iter().map(|row| &row.without).collect();
    judge(report, "Dear KPTI, with a reference", &with);
    judge(report, "Dear KPTI, no reference", &without);
    judge_coverage(report, "Dear KPTI, no reference", &without, 90);
    judge_width(report, "Dear KPTI, no reference", &without, 3.0);
    Ok(())
}

fn judge(report: &mut AccuracyReport, check: &str, cases: &[&JudgedTax]) {
    let factor = |case: &JudgedTax| {
        let ratio = case.value / case.truth.max(0.0);
        Some(ratio.max(ratio.recip()))
    };
    if let Some((case, factor)) = worst(cases, factor) {
        let target = format!("within a factor of {FACTOR}");
        let figure = format!("worst {factor:.2} ({})", case.name);
        report.target(check, &target, &Figure::at_most(factor, FACTOR, figure));
    }
}
