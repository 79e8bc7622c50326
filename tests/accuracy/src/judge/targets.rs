//! The targets that several checks set for their cases.

use mitax_harness::Figure;

use super::case::{JudgedTax, median_error, worst};
use super::report::AccuracyReport;

pub fn judge_median(report: &mut AccuracyReport, check: &str, cases: &[&JudgedTax], limit: f64) {
    if let Some(median) = median_error(cases) {
        let target = format!("median error {:.0}% or less", limit * 100.0);
        let figure = format!("{:.1}%", median * 100.0);
        report.target(
            check,
            &target,
            &Figure::at_most(median * 100.0, limit * 100.0, figure),
        );
    }
}

pub fn judge_coverage(
    report: &mut AccuracyReport,
    check: &str,
    cases: &[&JudgedTax],
    percent: usize,
) {
    let held = cases.iter().filter(|case| case.holds_truth()).count();
    if !cases.is_empty() {
        let target = format!("hold the truth in {percent}% of cases");
        report.target(check, &target, &Figure::cases(held, cases.len(), percent));
    }
}

/// The ratio of two bounds says nothing about a tax of next to nothing.
pub fn judge_width(report: &mut AccuracyReport, check: &str, cases: &[&JudgedTax], limit: f64) {
    let width = |case: &JudgedTax| (!case.is_small()).then(|| case.width());
    if let Some((case, widest)) = worst(cases, width) {
        let widths: Vec<f64> = cases.iter().filter_map(|case| width(case)).collect();
        let narrow = widths.iter().filter(|&&width| width <= limit).count();
        let (all, name) = (widths.len(), &case.name);
        let figure = format!("{narrow} of {all}; widest {widest:.1} × ({name})");
        let target = format!("upper at most {limit} × lower");
        report.target(check, &target, &Figure::at_most(widest, limit, figure));
    }
}
