//! The results as Markdown: each check's table as it ends, and then every target.

use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;
use mitax_model::analysis::update::Rise;

#[derive(Default)]
pub struct Report {
    text: String,
    targets: Vec<Vec<String>>,
    missed: bool,
}

impl Report {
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

    pub fn target(&mut self, check: &str, target: &str, figure: &str, met: bool) {
        let verdict = if met { "met" } else { "**missed**" };
        let row = [check, target, figure, verdict];
        self.targets.push(row.map(String::from).into());
        self.missed |= !met;
    }

    /// Judges the worst of some named relative errors.
    pub fn within(&mut self, check: &str, limit: f64, errors: &[(String, f64)]) {
        let worst = errors.iter().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
        if let Some((name, error)) = worst {
            let target = format!("within {:.0}%", limit * 100.0);
            let figure = format!("worst {} ({name})", signed_percent(*error));
            self.target(check, &target, &figure, error.abs() <= limit);
        }
    }

    /// The whole text, and whether there were targets and each was met.
    pub fn finish(mut self) -> (String, bool) {
        let targets = std::mem::take(&mut self.targets);
        let met = !targets.is_empty() && !self.missed;
        self.table("Targets", &["Check", "Target", "Figure", ""], targets);
        (self.text, met)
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
mod tests {
    use super::*;

    fn is_met(errors: &[f64]) -> bool {
        let errors: Vec<_> = errors.iter().map(|&error| (String::new(), error)).collect();
        let mut report = Report::default();
        report.within("counts", 0.02, &errors);
        report.finish().1
    }

    #[test]
    fn one_bad_figure_or_none_at_all_fails_the_report() {
        assert!(is_met(&[0.01, -0.02]));
        assert!(!is_met(&[0.01, -0.03]));
        assert!(!is_met(&[0.01, f64::NAN]));
        assert!(!is_met(&[]));
    }
}
