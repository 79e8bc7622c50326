//! The main table: each workload's tax on each CPU model, in instructions.

use anyhow::Result;
use clap::ValueEnum;
use mitax_harness::{Cpu, Figure};

use crate::judge::case::{Case, worst};
use crate::judge::plot::{self, Panel};
use crate::judge::report::Report;
use crate::judge::targets::{judge_coverage, judge_median, judge_width};
use crate::lab::boot::Boot;
use crate::lab::recorder::Taxes;
use crate::lab::truth::Truth;
use crate::lab::workload::{Job, Workload};
use crate::lab::{Lab, in_parallel};

pub struct Row {
    boot: Boot,
    is_compute: bool,
    pub with_reference: Case,
    pub without: Case,
}

impl Row {
    pub fn new(boot: Boot, job: &Job, truth: Truth, taxes: &Taxes) -> Result<Self> {
        let case = |tax| Case::recorded(format!("{boot} {}", job.name), truth, tax);
        Ok(Self {
            boot,
            is_compute: job.name.starts_with(&Workload::Compute.job().name),
            with_reference: case(&taxes.with_reference)?,
            without: case(&taxes.without)?,
        })
    }
}

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    let rows = in_parallel(&lab.models(), |&boot| {
        rows(lab, boot, Workload::value_variants())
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

pub fn rows(lab: &Lab, boot: Boot, usual: &[Workload]) -> Result<Vec<Row>> {
    let (jobs, truths) = lab.jobs(boot, usual)?;
    rows_of(lab, boot, &jobs, &truths)
}

pub fn rows_of(lab: &Lab, boot: Boot, jobs: &[Job], truths: &[Truth]) -> Result<Vec<Row>> {
    let taxes = lab.recorder.taxes(boot, jobs)?;
    let row = |(index, job): (usize, &Job)| Row::new(boot, job, truths[index], &taxes[index]);
    jobs.iter().enumerate().map(row).collect()
}

pub fn tabulate(report: &mut Report, title: &str, rows: &[Row]) {
    let cells = |row: &Row| {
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

fn panel<'a>(lab: &Lab, title: &'a str, rows: &'a [Row], case: fn(&Row) -> &Case) -> Panel<'a> {
    let series = |boot: Boot| {
        let rows = rows.iter().filter(|row| row.boot == boot);
        (boot.to_string(), rows.map(case).collect())
    };
    let series = lab.models().into_iter().map(series).collect();
    Panel { title, series }
}

fn judge_compute(report: &mut Report, rows: &[Row]) {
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
