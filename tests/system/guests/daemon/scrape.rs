//! One answer of `/metrics`.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::process::Command;

use anyhow::{Context, Result, ensure};

#[derive(Debug)]
pub struct Scrape<'a> {
    pub text: &'a str,
    /// By name and labels, as they were written.
    pub series: BTreeMap<&'a str, f64>,
}

impl<'a> Scrape<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let sample = |line: &'a str| {
            let (series, value) = line.rsplit_once(' ')?;
            Some((series, value.parse().ok()?))
        };
        let samples = text.lines().filter(|line| !line.starts_with('#'));
        let series = samples.map(sample).collect::<Option<_>>();
        let series = series.with_context(|| format!("not a scrape:\n{text}"))?;
        Ok(Self { text, series })
    }

    /// The sum of the series that start with `prefix`, if there is one.
    pub fn sum(&self, prefix: &str) -> Option<f64> {
        let found = (self.series.iter()).filter(|(series, _)| series.starts_with(prefix));
        found.map(|(_, &value)| value).reduce(|a, b| a + b)
    }

    #[track_caller]
    pub fn positive(&self, prefix: &str) -> f64 {
        let sum = self.sum(prefix).filter(|&sum| sum > 0.0);
        sum.unwrap_or_else(|| panic!("{prefix} is absent or 0 in:\n{}", self.text))
    }

    pub fn check_with_promtool(&self) -> Result<()> {
        let mut file = tempfile::tempfile()?;
        file.write_all(self.text.as_bytes())?;
        file.rewind()?;
        let promtool = Command::new("promtool")
            .args(["check", "metrics"])
            .stdin(file)
            .output()
            .context("cannot run promtool; `make test` provides it")?;
        ensure!(promtool.status.success(), "{promtool:?}\n{}", self.text);
        Ok(())
    }
}
