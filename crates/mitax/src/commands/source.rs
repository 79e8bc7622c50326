//! Reads what an argument names: a boot from the history, or some other file.

use std::path::Path;

use anyhow::ensure;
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
            if file.kind() != Some(Entry::KIND) {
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

    /// Returns the work of a boot or a recording.
    pub fn workload(self) -> anyhow::Result<Workload> {
        Ok(match self {
            Self::Boot(entry) => Workload::from(&*entry),
            Self::File(file) => Workload::from(&file.parse::<Recording>()?),
        })
    }
}
