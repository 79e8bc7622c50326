//! The tax with a reference from a trial.

use anyhow::Result;
use clap::ValueEnum;
use mitax_harness::Figure;

use super::{hosts, on_kvm_host};
use crate::judge::case::JudgedTax;
use crate::judge::report::AccuracyReport;
use crate::judge::targets::{judge_coverage, judge_median};
use crate::lab::recorder::priced_again;
use crate::lab::workload::LabWorkload;
use crate::lab::{Lab, in_parallel};

const CHECK: &str = "Tax, with a trial's reference";
const REFERENCE: &str = "trial-reference.json";
const TIMING: &str = "trial-timing.json";
const MOST_SECONDS: f64 = 30.0;

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let script =
        format!("workload time mitax trial reference --output /out/{REFERENCE} >/out/{TIMING}");
    let tried = in_parallel(&hosts(), |&boot| {
        Ok(vec![(boot, on_kvm_host(lab, (boot, TIMING), Ok, &script)?)])
    })?;
    lab.recorder.reference(hosts()[0])?;
    let cases = in_parallel(&tried, |&(boot, host)| {
        let reference = lab.recorder.profile(host, REFERENCE)?;
        let (jobs, truths) = lab.jobs(boot, LabWorkload::value_variants())?;
        let recordings = lab.recorder.record(boot, &jobs)?;
        let cases = (jobs.iter().zip(truths).zip(&recordings)).map(|((job, truth), recording)| {
            let tax = priced_again(recording, Some(&reference));
            JudgedTax::recorded(format!("{boot} {}", job.name), truth, &tax)
        });
        cases.collect()
    })?;
    let row = |case: &JudgedTax| [[case.name.clone(), case.truth_cell()], case.cells()].concat();
    report.table(
        "Tax with a trial's reference, in % of CPU time",
        &["Case", "Truth", "mitax", "Error"],
        cases.iter().map(row).collect(),
    );
    let cases = Vec::from_iter(&cases);
    judge_median(report, CHECK, &cases, 0.10);
    judge_coverage(report, CHECK, &cases, 90);
    for (boot, host) in tried {
        let timing: mitax_harness::Timing = lab.recorder.read(host, TIMING)?;
        let seconds = timing.wall_ns as f64 / 1e9;
        report.target(
            &format!("A trial of the basket on {boot}"),
            &format!("{MOST_SECONDS} s"),
            &Figure::at_most(seconds, MOST_SECONDS, format!("{seconds:.1} s")),
        );
    }
    Ok(())
}
