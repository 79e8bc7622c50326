//! Reads what `hyperfine --export-json` wrote.

use anyhow::{Context, ensure};
use mitax_model::analysis::comparison::{Better, Series, folded};
use serde::Deserialize;

#[derive(Deserialize)]
struct Export {
    results: Vec<Benchmark>,
}

#[derive(Deserialize)]
struct Benchmark {
    command: String,
    times: Vec<f64>,
}

/// The text from the export's opening brace, past any title. `None` if it is no export.
pub fn start(text: &str) -> Option<&str> {
    let before = text[..text.find("\"results\"")?]
        .trim_end()
        .strip_suffix('{')?;
    Some(&text[before.len()..])
}

/// One series for each command.
pub fn parse(text: &str) -> anyhow::Result<Vec<Series>> {
    let export: Export =
        serde_json::from_str(text).context("it is cut short or damaged: export it again")?;
    ensure!(!export.results.is_empty(), "it has no results");
    let mut all = Vec::<Series>::new();
    for Benchmark { command, times } in export.results {
        ensure!(!times.is_empty(), "{command:?} has no times");
        match all
            .iter_mut()
            .find(|it| folded(&it.name) == folded(&command))
        {
            Some(repeated) => repeated.values.extend(times),
            None => all.push(Series {
                name: command,
                unit: Some("s".to_owned()),
                better: Some(Better::Lower),
                values: times,
                ..Series::default()
            }),
        }
    }
    Ok(all)
}
