//! A page of metrics, in Prometheus's text format.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use crate::guest::Run;

#[derive(Clone, Debug)]
pub struct Scrape {
    /// Each series as it was written, with its value.
    pub series: BTreeMap<String, f64>,
}

impl Run {
    /// What `scrape NAME` saved.
    pub fn scrape(&self, name: &str) -> Result<Scrape> {
        let lines = self.text(&format!("{name}.prom"))?.lines();
        let parse = |line: &str| {
            let (series, value) = line.rsplit_once(' ')?;
            Some((series.to_owned(), value.parse().ok()?))
        };
        let series = lines
            .filter(|line| !line.starts_with('#'))
            .map(|line| parse(line).with_context(|| format!("{line:?} is not a sample")));
        Ok(Scrape {
            series: series.collect::<Result<_>>()?,
        })
    }
}

impl Scrape {
    /// Returns whether any metric's name starts with `prefix`.
    pub fn has(&self, prefix: &str) -> bool {
        self.series.keys().any(|series| series.starts_with(prefix))
    }

    /// Only the series that have this label.
    #[must_use]
    pub fn having(&self, label: &str, value: &str) -> Self {
        let mut series = self.series.clone();
        series.retain(|series, _| label_of(series, label) == Some(value));
        Self { series }
    }

    /// Fails if the metric is absent, which is not the same as zero.
    pub fn sum(&self, metric: &str) -> Result<f64> {
        ensure!(self.of(metric).next().is_some(), "there is no {metric}");
        Ok(self.of(metric).map(|(_, value)| value).sum())
    }

    /// Returns the sum, and fails unless it is above zero.
    pub fn positive(&self, metric: &str) -> Result<f64> {
        let sum = self.sum(metric)?;
        ensure!(sum > 0.0, "{metric} is {sum}");
        Ok(sum)
    }

    /// The sum for each value of the label, which stays escaped.
    pub fn sum_by(&self, metric: &str, label: &str) -> BTreeMap<String, f64> {
        let mut sums = BTreeMap::new();
        for (series, value) in self.of(metric) {
            let key = label_of(series, label).unwrap_or_default();
            *sums.entry(key.to_owned()).or_default() += value;
        }
        sums
    }

    /// What each counter has grown by. One that is new has grown from zero.
    #[must_use]
    pub fn since(&self, earlier: &Self) -> Self {
        let mut series = self.series.clone();
        for (series, value) in &mut series {
            *value -= earlier.series.get(series).unwrap_or(&0.0);
        }
        Self { series }
    }

    /// The counters that are lower than they were.
    pub fn fallen_since(&self, earlier: &Self) -> Vec<String> {
        let growth = self.since(earlier).series.into_iter();
        growth
            .filter(|(series, growth)| name_of(series).ends_with("_total") && *growth < 0.0)
            .map(|(series, _)| series)
            .collect()
    }

    fn of(&self, metric: &str) -> impl Iterator<Item = (&String, &f64)> {
        (self.series.iter()).filter(move |(series, _)| name_of(series) == metric)
    }
}

fn name_of(series: &str) -> &str {
    series.split_once('{').map_or(series, |(name, _)| name)
}

fn label_of<'a>(series: &'a str, label: &str) -> Option<&'a str> {
    let opened_by = |separator| series.split_once(&format!("{separator}{label}=\""));
    let (_, rest) = opened_by('{').or_else(|| opened_by(','))?;
    let mut escaped = false;
    let end = rest.find(|character| {
        let closes = character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        closes
    })?;
    Some(&rest[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Scrape {
        let mut run = Run::default();
        run.files.insert("page.prom".into(), text.into());
        run.scrape("page").unwrap()
    }

    #[test]
    fn labels_are_told_apart_through_quotes_and_similar_names() {
        let scrape = parse(
            r#"# TYPE a_total counter
a_total{main_kind="x",kind="say \"hi\" \\"} 1.5
a_total{kind="y"} 2e0
a_total_more{kind="y"} 7"#,
        );
        let expected = [(r#"say \"hi\" \\"#.to_owned(), 1.5), ("y".to_owned(), 2.0)];
        assert_eq!(scrape.sum_by("a_total", "kind"), expected.into());
        assert!(scrape.having("kind", "x").sum("a_total").is_err());
    }

    #[test]
    fn a_zero_is_present_but_not_positive() {
        let scrape = parse("a_total 0\nb_total 2");
        assert!(scrape.has("a_") && !scrape.has("c_"));
        let sums = ["a_total", "b_total", "c_total"].map(|name| scrape.positive(name).ok());
        assert_eq!(sums, [None, Some(2.0), None]);
    }

    #[test]
    fn only_a_counter_can_fall() {
        let later = parse("a_total 1\nb_total 3\nnew_total 1\ngauge 0");
        let fallen = later.fallen_since(&parse("a_total 2\nb_total 3\ngauge 5"));
        assert_eq!(fallen, ["a_total"]);
    }
}
