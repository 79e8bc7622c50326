//! The results as Markdown: each check's table as it ends, and then every target.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;
use mitax_harness::{Figure, Scorecard};
use mitax_model::cost::Rise;

/// The worst of several errors can double between two runs of one binary.
const WORST_CASE_NOISE: f64 = 1.0;

pub struct AccuracyReport {
    text: String,
    targets: Vec<Vec<String>>,
    scorecard: Scorecard,
}

impl AccuracyReport {
    pub fn new(scorecard: Scorecard) -> Self {
        Self {
            text: String::new(),
            targets: Vec::new(),
            scorecard,
        }
    }

    /// See [`Scorecard::begin`] for what the name must include. One check's failure leaves the
    /// others still worth their time.
    pub fn check(&mut self, name: &str, run: impl FnOnce(&mut Self) -> Result<()>) {
        self.scorecard.begin(name);
        let started = Instant::now();
        let outcome = run(self);
        eprintln!("{name} took {} s", started.elapsed().as_secs());
        if let Err(error) = outcome {
            self.scorecard.fail(&error);
            let row = [name, "runs", "an error stopped it", "FAILED"];
            self.targets.push(row.map(String::from).into());
        }
    }

    pub fn table(&mut self, title: &str, header: &[&str], rows: Vec<Vec<String>>) {
        if rows.is_empty() {
            return;
        }
        let mut table = Table::new();
        table.load_style(ASCII_MARKDOWN);
        table.set_header(header).add_rows(rows);
        let section = format!("## {title}\n\n{table}\n\n");
        print!("{section}");
        self.text += &section;
    }

    pub fn target(&mut self, check: &str, target: &str, figure: &Figure) {
        let verdict = self.scorecard.judge(&format!("{check}: {target}"), figure);
        let row = [check, target, &figure.text, &verdict.to_string()];
        self.targets.push(row.map(String::from).into());
    }

    /// Judges the worst of some named relative errors.
    pub fn within(&mut self, check: &str, limit: f64, errors: &[(String, f64)]) {
        let worst = errors.iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        if let Some((name, error)) = worst {
            let target = format!("within {:.0}%", limit * 100.0);
            let figure = format!("worst {} ({name})", signed_percent(*error));
            let figure = Figure::at_most(error.abs() * 100.0, limit * 100.0, figure);
            self.target(check, &target, &figure.with_noise(WORST_CASE_NOISE));
        }
    }

    /// Writes the report and the results, and fails on a regression.
    pub fn finish(mut self, out: &Path) -> Result<()> {
        let targets = std::mem::take(&mut self.targets);
        self.table("Targets", &["Check", "Target", "Figure", ""], targets);
        fs::write(out.join("report.md"), self.text)?;
        self.scorecard.finish(out)
    }
}

pub fn signed_percent(ratio: f64) -> String {
    format!("{:+.1}%", ratio * 100.0)
}

pub fn with_bounds(ratio: Rise) -> String {
    let [value, lower, upper] = [ratio.value, ratio.lower, ratio.upper].map(signed_percent);
    format!("{value} ({lower} to {upper})")
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// The reasons that a run would fail for, with no accepted results.
    pub fn problems_of(judge: impl FnOnce(&mut AccuracyReport)) -> Vec<String> {
        let out = tempfile::tempdir().unwrap();
        let mut report = AccuracyReport::new(Scorecard::open(out.path().join("none.yml")).unwrap());
        judge(&mut report);
        let error = report.finish(out.path()).err().map(|it| it.to_string());
        error
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect()
    }

    fn is_met(errors: &[f64]) -> bool {
        let errors: Vec<_> = errors.iter().map(|&error| (String::new(), error)).collect();
        problems_of(|report| report.within("counts", 0.02, &errors)).is_empty()
    }

    #[test]
    fn one_bad_figure_or_none_at_all_fails_the_report() {
        assert!(is_met(&[0.01, -0.02]));
        assert!(!is_met(&[0.01, -0.03]));
        assert!(!is_met(&[0.01, f64::NAN]));
        assert!(!is_met(&[]));
    }
}
