//! A cost that no mechanism explains, as on a CPU whose mitigations are in hardware.

use anyhow::{Context, Result};
use clap::ValueEnum;
use mitax_harness::{Cpu, Figure};
use mitax_model::mechanism::Event;

use super::tax;
use crate::judge::report::AccuracyReport;
use crate::judge::targets::{judge_coverage, judge_median};
use crate::lab::Lab;
use crate::lab::boot::LabBoot;
use crate::lab::recorder::priced_again;
use crate::lab::workload::LabWorkload;

/// Of kernel time. A bound below this would read as nothing.
const LEAST_UPPER_SHARE: f64 = 0.1;

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let honest = LabBoot::new(Cpu::Amd);
    if !lab.has(honest.cpu) {
        return Ok(());
    }
    let (jobs, truths) = lab.jobs(honest, LabWorkload::value_variants())?;
    let rows = tax::rows_of(lab, honest.hidden(), &jobs, &truths)?;
    tax::tabulate(
        report,
        "Tax with the mechanisms hidden, in % of CPU time",
        &rows,
    );
    let with: Vec<_> = rows.iter().map(|row| &row.with_reference).collect();
    let without: Vec<_> = rows.iter().map(|row| &row.without).collect();
    judge_median(report, "Hidden, with a reference", &with, 0.15);
    judge_coverage(report, "Hidden, with a reference", &with, 90);
    judge_coverage(report, "Hidden, no reference", &without, 90);

    let mut least = f64::INFINITY;
    for recording in lab.recorder.record(honest.hidden(), &jobs)? {
        let tax = (priced_again(&recording, None).tax_seconds).context("nothing was bounded")?;
        least = least.min(tax.upper / Event::KernelSecond.value_in(&recording.runs[0].counts));
    }
    report.target(
        "Hidden, no reference",
        "the upper bound follows kernel time",
        &Figure::yes_or_no(
            least >= LEAST_UPPER_SHARE,
            format!("at least {:.0}% of it", least * 100.0),
        ),
    );
    Ok(())
}
