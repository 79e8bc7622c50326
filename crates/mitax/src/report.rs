//! `mitax report`: one HTML file that needs nothing else, for people with no Grafana.

mod comparison;
mod history;
mod overview;
mod recording;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, ensure};
use askama::Template;
use mitax_model::comparison::{Comparison, KIND as COMPARISON};
use mitax_model::host::Host;

use self::recording::Recorded;
use crate::files::{Document, Output, name_of};
use crate::history::DEFAULT_DIRECTORY;
use crate::html::{Palette, Vulnerabilities};
use crate::view::words;

#[derive(clap::Args)]
pub struct Arguments {
    /// Recordings, or comparisons from `mitax compare --json`, each of at most 16 MiB. With
    /// none, the report is of this host's history.
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Where the daemon keeps the history.
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DIRECTORY, conflicts_with = "files")]
    state_dir: PathBuf,
    /// The HTML file to write.
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
}

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'a> {
    time: String,
    /// Each is markup.
    articles: Vec<String>,
    hosts: Vec<Vulnerabilities<'a>>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let output = Output::prepare(&arguments.output)?;
    let html = if arguments.files.is_empty() {
        of_history(&arguments.state_dir)?
    } else {
        of_files(arguments)?
    };
    output.write_text(&html)?;
    Ok(())
}

fn of_history(directory: &Path) -> anyhow::Result<String> {
    let entries = crate::history::read(directory)?;
    let current = entries.last().with_context(|| {
        let name = name_of(directory);
        format!("there is no history in {name} yet: `mitax run` keeps it. Or name a recording")
    })?;
    let article = history::article(&entries, current)?;
    document(vec![article], [&current.host].into_iter())
}

fn of_files(arguments: &Arguments) -> anyhow::Result<String> {
    let existing = arguments.output.canonicalize().ok();
    let (mut comparisons, mut recordings) = (Vec::new(), Vec::new());
    for path in &arguments.files {
        let file = Document::read(path)?;
        ensure!(
            existing.is_none() || path.canonicalize().ok() != existing,
            "the report would replace {}, which it is made from: choose another --output",
            file.name
        );
        let text = file.text.trim_start();
        ensure!(
            text.is_empty() || text.starts_with('{'),
            "{} is neither a recording nor a comparison: \
             for CSV tables, give what `mitax compare A B --json` prints",
            file.name
        );
        if file.kind() == Some(COMPARISON) {
            comparisons.push(file.parse()?);
        } else {
            recordings.push(Recorded::of(&file.name, file.parse()?));
        }
    }
    render(&comparisons, &recordings)
}

fn render(comparisons: &[Comparison], recordings: &[Recorded]) -> anyhow::Result<String> {
    let palette = Palette::of(recordings.iter().map(|recorded| &recorded.whole));
    let mut articles = Vec::new();
    for comparison in comparisons {
        articles.push(comparison::article(comparison)?);
    }
    if recordings.len() > 1 {
        articles.push(overview::article(recordings, &palette)?);
    }
    for recorded in recordings {
        articles.push(recorded.article(&palette)?);
    }
    let sides = comparisons.iter().flat_map(|one| [&one.before, &one.after]);
    let compared = sides.filter_map(|side| side.host.as_ref());
    document(
        articles,
        compared.chain(recordings.iter().map(Recorded::host)),
    )
}

/// Each distinct host's vulnerabilities come once, at the end.
fn document<'a>(
    articles: Vec<String>,
    all_hosts: impl Iterator<Item = &'a Host>,
) -> anyhow::Result<String> {
    let mut hosts = Vec::<Vulnerabilities>::new();
    for host in all_hosts {
        if hosts.iter().all(|listed| listed.host != host) {
            hosts.push(Vulnerabilities { host });
        }
    }
    let report = Report {
        time: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        articles,
        hosts,
    };
    Ok(report.render()?)
}
