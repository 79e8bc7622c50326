//! The main table: each workload's tax on each CPU model, in instructions.

use anyhow::Result;
use clap::ValueEnum;
use mitax_harness::{Cpu, Figure};

use crate::judge::case::{JudgedTax, worst};
use crate::judge::plot::{self, Panel};
use crate::judge::report::AccuracyReport;
use crate::judge::targets::{judge_coverage, judge_median, judge_width};
use crate::lab::boot::LabBoot;
use crate::lab::recorder::Taxes;
use crate::lab::truth::Truth;
use crate::lab::workload::{LabJob, LabWorkload};
use crate::lab::{Lab, in_parallel};

pub struct TaxRow {
    boot: LabBoot,
    is_compute: bool,
    pub with_reference: JudgedTax,
    pub without: JudgedTax,
}

impl TaxRow {
    pub fn new(boot: LabBoot, job: &LabJob, truth: Truth, taxes: &Taxes) -> Result<Self> {
        let case = |tax| JudgedTax::recorded(format!("{boot} {}", job.name), truth, tax);
        Ok(Self {
            boot,
            is_compute: job.name.starts_with(&LabWorkload::Compute.job().name),
            with_reference: case(&taxes.with_reference)?,
            without: case(&taxes.without)?,
        })
    }
}

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let rows = in_parallel(&lab.models(), |&boot| {
        rows(lab, boot, LabWorkload::value_variants())
    })?;
    tabulate(report, "Tax, in % of CPU time", &rows);
    let panels = [
        panel(lab, "With a reference", &rows, |row| &row.with_reference),
        panel(lab, "Without a reference", &rows, |row| &row.without),
    ];
    plot::draw(&lab.out.join("accuracy.svg"), &panels)?;

    let with: Vec<_> = rows.iter().map(|row| &row.with_reference).collect();
    let without: Vec<_> = rows.iter().map(|row| &row.without).collect();
    // The other models run KPTI, which only a reference can price.
    let replayable = rows.iter().filter(|row| row.boot.cpu == Cpu::Amd);
    let replayable: Vec<_> = replayable.map(|row| &row.without).collect();
    judge_median(report, "Tax, with a reference", &with, 0.04);
    let errors: Vec<_> = (with.iter())
        .filter_map(|case| Some((case.name.clone(), case.error()?)))
        .collect();
    // The second is for CI, whose few short runs are noisier.
    for limit in [0.20, 0.30] {
        report.within("Tax, with a reference", limit, &errors);
    }
    judge_median(report, "Tax, no reference, no KPTI", &replayable, 0.25);
    judge_coverage(report, "Bounds, with a reference", &with, 95);
    judge_coverage(report, "Bounds, no reference", &without, 90);
    judge_width(report, "Bounds, with a reference", &with, 2.0);
    judge_compute(report, &rows);
    Ok(())
}

pub fn rows(lab: &Lab, boot: LabBoot, usual: &[LabWorkload]) -> Result<Vec<TaxRow>> {
    let (jobs, truths) = lab.jobs(boot, usual)?;
    rows_of(lab, boot, &jobs, &truths)
}

pub fn rows_of(lab: &Lab, boot: LabBoot, jobs: &[LabJob], truths: &[Truth]) -> Result<Vec<TaxRow>> {
    let taxes = lab.recorder.taxes(boot, jobs)?;
    let row = |(index, job): (usize, &LabJob)| TaxRow::new(boot, job, truths[index], &taxes[index]);
    jobs.iter().enumerate().map(row).collect()
}

pub fn tabulate(report: &mut AccuracyReport, title: &str, rows: &[TaxRow]) {
    let cells = |row: &TaxRow| {
        let case = [row.without.name.clone(), row.without.truth_cell()];
        [case, row.with_reference.cells(), row.without.cells()].concat()
    };
    let header = [
        "Case",
        "Truth",
        "With a reference",
        "Error",
        "Without",
        "Error",
    ];
    report.table(title, &header, rows.iter().map(cells).collect());
}

fn panel<'a>(
    lab: &Lab,
    title: &'a str,
    rows: &'a [TaxRow],
    case: fn(&TaxRow) -> &JudgedTax,
) -> Panel<'a> {
    let series = |boot: LabBoot| {
        let rows = rows.iter().filter(|row| row.boot == boot);
        (boot.to_string(), rows.map(case).collect())
    };
    let series = lab.models().into_iter().map(series).collect();
    Panel { title, series }
}

fn judge_compute(report: &mut AccuracyReport, rows: &[TaxRow]) {
    let compute: Vec<_> = (rows.iter().filter(|row| row.is_compute))
        .flat_map(|row| [&row.with_reference, &row.without])
        .collect();
    if let Some((case, share)) = worst(&compute, |case| Some(case.value)) {
        let figure = format!("at most {:.3}% ({})", share * 100.0, case.name);
        report.target(
            "Pure compute",
            "under 0.2% of CPU",
            &Figure::at_most(share * 100.0, 0.2, figure),
        );
    }
}
