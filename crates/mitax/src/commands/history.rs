//! `mitax history`: the kernels and modes that this host has run, and what each cost.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use mitax_model::analysis::history::Entry;
use mitax_model::analysis::update::Update;

use super::terminal;
use crate::render::view::history as listing;
use crate::storage::history::{DEFAULT_DIRECTORY, file, find};
use crate::storage::name_of;

#[derive(clap::Args)]
pub struct HistoryArguments {
    /// Where the daemon keeps the history.
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DIRECTORY)]
    state_dir: PathBuf,
    /// Prints JSON.
    #[arg(long)]
    json: bool,
    /// Takes the present cost as the new baseline, which ends a regression's alert.
    #[arg(long)]
    accept: bool,
}

pub fn run(arguments: &HistoryArguments) -> anyhow::Result<()> {
    let directory = &arguments.state_dir;
    let mut entries = read(directory)?;
    if arguments.accept {
        let has_change = Update::latest(&entries).is_some_and(|update| update.change.is_some());
        ensure!(has_change, "there is no update to accept");
        let current = find(&entries, "current")?;
        file::accept(directory, &current.id)?;
        entries = read(directory)?;
    }
    let name = name_of(directory);
    let text = match entries.last() {
        Some(current) => listing::document(&entries, current).text(),
        None => format!("No history in {name} yet: `mitax run` keeps it.\n"),
    };
    terminal::print_result(arguments.json, &listing::json(&entries), &text)
}

/// Reads the history, oldest first. It takes no lock, and warns of each file that it leaves out.
pub fn read(directory: &Path) -> anyhow::Result<Vec<Entry>> {
    let found = file::read_all(directory).with_context(|| {
        format!(
            "cannot read the history that `mitax run` keeps in {} (--state-dir names another place)",
            name_of(directory)
        )
    })?;
    for unread in &found.unread {
        let (path, cause) = (name_of(&unread.path), &unread.cause);
        terminal::remark(&format!("mitax: leaving out {path}: {cause}\n"));
    }
    Ok(found.entries)
}
