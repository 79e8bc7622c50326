//! `mitax report`: one HTML file that needs nothing else, for people with no Grafana.
//!
//! Recordings and histories go straight to their views. The other files here read a fleet from
//! Prometheus: `targets` finds when each was scraped, and `members` joins them into hosts.

mod facts;
mod fleet;
mod increases;
mod members;
mod prometheus;
mod targets;
#[cfg(test)]
mod tests;
mod timeline;

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use mitax_model::analysis::comparison::KIND as COMPARISON;
use mitax_model::analysis::trial::KIND as TRIAL;
use mitax_model::tax::Recording;

use super::history;
use super::http::Access;
use super::process_title::PROGRAM;
use crate::render::document::Document;
use crate::render::document::html::ReportFile;
use crate::render::view::{self, report, words};
use crate::storage::history::DEFAULT_DIRECTORY;
use crate::storage::{InputFile, Kind, Output, name_of};

#[derive(clap::Args, Default)]
pub struct ReportArguments {
    /// Recordings, or what `compare --json` or `trial --json` printed, each of at most 16 MiB. With
    /// none, the report is of this host's history.
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Where the daemon keeps the history.
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DIRECTORY, conflicts_with = "files")]
    state_dir: PathBuf,
    /// The HTML file to write.
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    fleet: fleet::FleetArguments,
    #[command(flatten)]
    access: Access,
}

pub fn run(arguments: &ReportArguments) -> anyhow::Result<()> {
    let output = Output::prepare(&arguments.output, Kind::Report)?;
    let documents = if let Some(url) = &arguments.fleet.prometheus {
        vec![arguments.fleet.report(url, &arguments.access)?]
    } else if arguments.files.is_empty() {
        vec![of_history(&arguments.state_dir)?]
    } else {
        of_files(arguments)?
    };
    output.write_bytes(ReportFile(documents).to_string().as_bytes())
}

fn of_history(directory: &Path) -> anyhow::Result<Document> {
    let entries = history::read(directory)?;
    let current = entries.last().with_context(|| {
        let name = name_of(directory);
        format!("there is no history in {name} yet: `mitax run` keeps it. Or name a recording")
    })?;
    // A history does not name its host, and may have been copied here from one just like it.
    let is_ours = procfs::sys::kernel::random::boot_id().is_ok_and(|it| it == current.boot_id);
    let hostname = is_ours.then(words::hostname);
    Ok(view::history::in_full(&entries, current, hostname))
}

fn of_files(arguments: &ReportArguments) -> anyhow::Result<Vec<Document>> {
    let (mut trials, mut comparisons, mut recordings) = (Vec::new(), Vec::new(), Vec::new());
    for path in &arguments.files {
        let file = InputFile::read(path)?;
        let text = file.text.trim_start();
        ensure!(
            text.is_empty() || text.starts_with('{'),
            "{} is neither a recording nor a comparison: \
             for CSV tables, give what `mitax compare A B --json` prints",
            file.name
        );
        match file.kind.as_deref() {
            Some(TRIAL) => trials.push(file.parse()?),
            Some(COMPARISON) => comparisons.push(super::compare::reopen(&file)?),
            _ => {
                let recording = file.parse::<Recording>()?.with_processes_merged(PROGRAM);
                recordings.push((file.name, recording));
            }
        }
    }
    Ok(report::of_files(&trials, &comparisons, &recordings))
}
