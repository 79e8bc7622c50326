//! With mitigations off there is no tax, and no doubt about it.

use anyhow::Result;
use mitax_harness::Figure;

use crate::judge::report::AccuracyReport;
use crate::lab::{Lab, in_parallel};

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let zeros = in_parallel(&lab.models(), |&boot| {
        let recording = lab.recorder.unmitigated(boot)?;
        let tax = recording.runs[0].bill.tax_seconds;
        let is_zero = tax.map(|tax| [tax.lower, tax.value, tax.upper]) == Some([0.0; 3]);
        Ok(vec![is_zero && recording.host.mitigations.mode == "none"])
    })?;
    let zero = zeros.iter().filter(|&&is_zero| is_zero).count();
    let figure = Figure::cases(zero, zeros.len(), 100);
    report.target("`mitigations=off`", "exactly 0", &figure);
    Ok(())
}
