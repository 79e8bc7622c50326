//! What a KVM host pays for a guest that does little but exit.

use anyhow::Result;
use mitax_lab::Cpu;

use super::tax;
use crate::judge::report::Report;
use crate::judge::targets::{judge_coverage, judge_median};
use crate::lab::boot::Boot;
use crate::lab::workload::Job;
use crate::lab::{Lab, in_parallel};

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    let plain = Boot::new(Cpu::Amd).hosting_guests();
    let jobs = [Job::plain("guest", "workload guest 10000".to_owned())];
    lab.recorder.reference(plain)?;
    let rows = in_parallel(&[plain, plain.flag("pti=on")], |&boot| {
        tax::rows_of(lab, boot, &jobs, &lab.truths(boot, &jobs)?)
    })?;
    tax::tabulate(report, "Tax of a guest's exits, in % of CPU time", &rows);
    let with: Vec<_> = rows.iter().map(|row| &row.with_reference).collect();
    let without = rows.iter().map(|row| &row.without);
    let all: Vec<_> = with.iter().copied().chain(without).collect();
    judge_median(report, "A guest's exits, with a reference", &with, 0.25);
    judge_coverage(report, "A guest's exits", &all, 90);
    Ok(())
}
