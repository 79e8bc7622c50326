//! Reads what an argument names: a boot from the history, or some other file.

use std::path::Path;

use anyhow::{Context, ensure};
use mitax_model::analysis::history::Entry;
use mitax_model::cost::Workload;
use mitax_model::tax::Recording;

use super::history;
use crate::storage::history::find;
use crate::storage::{InputFile, Stored, name_of};

pub enum NamedInput {
    /// A boot that has been measured for long enough to use.
    Boot(Box<Entry>),
    File(InputFile),
}

impl NamedInput {
    /// Reads `path`, which is a file, or `boot:NAME` for a boot in the history in `state_dir`.
    pub fn read(path: &Path, state_dir: &Path) -> anyhow::Result<Self> {
        let entry: Entry = if let Some(boot) = path.to_string_lossy().strip_prefix("boot:") {
            find(&history::read(state_dir)?, boot)?.clone()
        } else {
            let file = InputFile::read(path)?;
            if file.kind.as_deref() != Some(Entry::KIND) {
                return Ok(Self::File(file));
            }
            file.parse()?
        };
        ensure!(
            entry.is_measured(),
            "{} has not been measured for long enough yet",
            name_of(path)
        );
        Ok(Self::Boot(entry.into()))
    }
}

/// Reads the work of the named boot or recording, or else of the current boot. `advice` heads the
/// error if there is none of that either.
pub fn read_workload(
    named: Option<&Path>,
    state_dir: &Path,
    advice: &'static str,
) -> anyhow::Result<Workload> {
    let input = match named {
        Some(path) => NamedInput::read(path, state_dir)?,
        None => NamedInput::read(Path::new("boot:current"), state_dir).context(advice)?,
    };
    Ok(match input {
        NamedInput::Boot(entry) => Workload::from(&*entry),
        NamedInput::File(file) => Workload::from(&file.parse::<Recording>()?),
    })
}
