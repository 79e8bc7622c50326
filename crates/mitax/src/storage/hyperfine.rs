//! Reads what `hyperfine --export-json` wrote.

use std::collections::HashMap;
use std::mem;

use anyhow::{Context, bail, ensure};
use mitax_model::analysis::comparison::{Better, MeasuredSeries, folded};
use mitax_model::tax::without_arguments;
use serde::Deserialize;

#[derive(Deserialize)]
struct Export {
    results: Vec<Benchmark>,
}

#[derive(Deserialize)]
struct Benchmark {
    command: String,
    times: Vec<f64>,
    /// Each run's exit code, or `None` if a signal ended it.
    #[serde(default)]
    exit_codes: Vec<Option<i32>>,
}

/// Returns the text from the export's opening brace, past any title, or `None` if it has no export.
pub fn start(text: &str) -> Option<&str> {
    let before = text[..text.find("\"results\"")?]
        .trim_end()
        .strip_suffix('{')?;
    Some(&text[before.len()..])
}

/// Returns one series for each command.
pub fn parse(text: &str) -> anyhow::Result<Vec<MeasuredSeries>> {
    let export: Export =
        serde_json::from_str(text).context("it is cut short or damaged: export it again")?;
    ensure!(!export.results.is_empty(), "it has no results");
    let mut all = Vec::<MeasuredSeries>::new();
    for Benchmark {
        command,
        times,
        exit_codes,
    } in export.results
    {
        let shown = without_arguments(&command);
        ensure!(!times.is_empty(), "{shown:?} has no times");
        ensure!(
            exit_codes.iter().all(|&it| it == Some(0)),
            "{shown:?} failed in some runs, whose times would mislead: make it exit with 0"
        );
        match all
            .iter_mut()
            .find(|it| folded(&it.name) == folded(&command))
        {
            Some(other) if other.name != command => {
                bail!("two commands of {shown:?} read alike: give each a --command-name")
            }
            Some(repeated) => repeated.values.extend(times),
            None => all.push(MeasuredSeries {
                name: command,
                unit: Some("s".to_owned()),
                better: Some(Better::Lower),
                values: times,
                ..MeasuredSeries::default()
            }),
        }
    }
    hide_arguments(&mut all);
    Ok(all)
}

/// Names each series after its command's program. An export does not say which names came from
/// `--command-name`, so only a name of one word stays whole.
pub fn hide_arguments(all: &mut [MeasuredSeries]) {
    let mut uses = HashMap::<_, usize>::new();
    for series in &mut *all {
        let shown = without_arguments(&series.name);
        *uses.entry(shown.clone()).or_default() += 1;
        series.command = Some(mem::replace(&mut series.name, shown));
    }
    for (index, series) in all.iter_mut().enumerate() {
        if uses[&series.name] > 1 {
            series.name = format!("{} #{}", series.name, index + 1);
        }
    }
}
