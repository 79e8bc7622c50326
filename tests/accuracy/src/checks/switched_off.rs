//! When one mechanism is turned off, its line goes and the total falls by what it truly cost.

use anyhow::{Context, Result};
use mitax_harness::{Cpu, Figure};
use mitax_model::mechanism::Mechanism;
use mitax_model::tax::Bill;

use crate::judge::report::{AccuracyReport, signed_percent};
use crate::lab::boot::LabBoot;
use crate::lab::workload::LabWorkload;
use crate::lab::{Lab, in_parallel};

const SWITCHES: [(Cpu, &str, Mechanism); 2] = [
    (Cpu::OldIntel, "nopti", Mechanism::Kpti),
    (Cpu::Skylake, "spectre_bhi=off", Mechanism::BhbClear),
];
const WORKLOADS: [LabWorkload; 3] = [LabWorkload::Getpid, LabWorkload::Read, LabWorkload::Signal];
/// The difference between two recordings has the sampling error of both.
const REPEAT: u8 = 4;

struct SwitchedOffRow {
    name: String,
    /// Both as shares of CPU time.
    true_fall: f64,
    fall: f64,
    line_went: bool,
}

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let mut switches = SWITCHES.to_vec();
    switches.retain(|&(cpu, ..)| lab.has(cpu));
    let rows = in_parallel(&switches, |&(cpu, flag, line)| rows(lab, cpu, flag, line))?;
    let error = |row: &SwitchedOffRow| row.fall / row.true_fall - 1.0;
    let cells = |row: &SwitchedOffRow| {
        let [truth, fall] = [row.true_fall, row.fall].map(|share| format!("{:.2}", share * 100.0));
        vec![row.name.clone(), truth, fall, signed_percent(error(row))]
    };
    report.table(
        "The fall in tax with one mechanism off, in % of CPU time",
        &["Case", "Truth", "With a reference", "Error"],
        rows.iter().map(cells).collect(),
    );
    let errors: Vec<_> = (rows.iter().map(|row| (row.name.clone(), error(row)))).collect();
    report.within("One mechanism off: the total's fall", 0.30, &errors);
    if !rows.is_empty() {
        let gone = rows.iter().filter(|row| row.line_went).count();
        let figure = Figure::cases(gone, rows.len(), 100);
        report.target("One mechanism off", "its line goes", &figure);
    }
    Ok(())
}

fn rows(lab: &Lab, cpu: Cpu, flag: &'static str, line: Mechanism) -> Result<Vec<SwitchedOffRow>> {
    let (usual, changed) = (LabBoot::new(cpu), LabBoot::new(cpu).flag(flag));
    let (jobs, true_before) = lab.longer_jobs(usual, &WORKLOADS, REPEAT)?;
    let (_, true_after) = lab.longer_jobs(changed, &WORKLOADS, REPEAT)?;
    let before = lab.recorder.taxes(usual, &jobs)?;
    let after = lab.recorder.taxes(changed, &jobs)?;
    let has_line = |bill: &Bill| bill.mechanism_seconds.contains_key(&line);
    let row = |index: usize| {
        let (before, after) = (&before[index].with_reference, &after[index].with_reference);
        let share = |seconds| seconds / true_before[index].cpu_seconds;
        Some(SwitchedOffRow {
            name: format!("{changed} {}", jobs[index].name),
            true_fall: share(true_before[index].seconds - true_after[index].seconds),
            fall: share(before.tax_seconds?.value - after.tax_seconds?.value),
            line_went: has_line(before) && !has_line(after),
        })
    };
    let rows: Option<_> = (0..jobs.len()).map(row).collect();
    rows.context("mitax priced nothing")
}
