//! `mitax history`, and the history as the daemon and the other commands use it.

mod file;
mod keeper;
mod listing;
mod store;
#[cfg(test)]
mod tests;
mod wording;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use mitax_model::history::Entry;
use mitax_model::update::Update;

pub use self::keeper::Keeper;
pub use self::wording::describe;
use crate::files::name_of;
use crate::{json, terminal};

pub const DEFAULT_DIRECTORY: &str = "/var/lib/mitax";

#[derive(clap::Args)]
pub struct Arguments {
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

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let directory = &arguments.state_dir;
    let mut entries = read(directory)?;
    if arguments.accept {
        let has_change = Update::latest(&entries).is_some_and(|update| update.change.is_some());
        ensure!(has_change, "there is no update to accept");
        let current = find(&entries, "current")?;
        file::accept(directory, &current.host.fingerprint)?;
        entries = read(directory)?;
    }
    terminal::print(&if arguments.json {
        json::render(&listing::json(&entries))?
    } else {
        listing::text(&entries, directory)
    })
}

/// Oldest first. Takes no lock and changes nothing, and warns of each file that it leaves out.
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

/// By `current`, `previous`, a kernel release or the first digits of a fingerprint.
pub fn find<'a>(entries: &'a [Entry], name: &str) -> anyhow::Result<&'a Entry> {
    let latest_first = entries.iter().rev();
    let name = name.to_lowercase();
    let is_named = |entry: &&Entry| {
        let host = &entry.host;
        host.kernel.to_lowercase() == name || host.fingerprint.starts_with(&name)
    };
    let found: Vec<_> = match name.as_str() {
        "current" => latest_first.take(1).collect(),
        "previous" => latest_first.skip(1).take(1).collect(),
        _ => latest_first.filter(is_named).collect(),
    };
    match found[..] {
        [entry] => Ok(entry),
        [] => bail!("the history has no {name:?}: `mitax history` lists what it has"),
        _ => bail!("{name:?} fits several entries: give a fingerprint from `mitax history`"),
    }
}
