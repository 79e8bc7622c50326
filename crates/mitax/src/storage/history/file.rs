//! Names and reads the files of a state directory: one for each entry, a mark beside one that is
//! accepted, the profile of one that can be a reference, and the running daemon's own profile.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;
use mitax_host::printable;
use mitax_model::analysis::history::Entry;

use crate::storage::{self, Header, Stored};

const KIND: &str = Entry::KIND;
const FORMAT: u32 = Entry::FORMAT;
const PREFIX: &str = "history-";
const REFERENCE_PREFIX: &str = "reference-";
const SUFFIX: &str = ".json";
/// An entry is bounded, and stays under this with the longest names that cgroups can have.
const MAX_KIB: u64 = 1024;

#[derive(Default)]
pub struct DirectoryContents {
    pub entries: Vec<Entry>,
    pub unread: Vec<UnreadFile>,
}

pub struct UnreadFile {
    pub path: PathBuf,
    pub cause: String,
    /// If it is not damaged, a newer mitax or one with more rights may be able to read it.
    pub is_damaged: bool,
}

pub fn path_of(directory: &Path, id: &str) -> PathBuf {
    directory.join(format!("{PREFIX}{id}{SUFFIX}"))
}

pub fn reference_of(directory: &Path, id: &str) -> PathBuf {
    directory.join(format!("{REFERENCE_PREFIX}{id}{SUFFIX}"))
}

pub fn calibration_in(directory: &Path) -> PathBuf {
    directory.join("calibration.json")
}

pub fn is_reference(path: &Path) -> bool {
    path.file_name()
        .and_then(|name| name.to_str())
        .is_some_and(|name| name.starts_with(REFERENCE_PREFIX))
}

pub fn acceptance_mark(directory: &Path, id: &str) -> PathBuf {
    path_of(directory, id).with_extension("accepted")
}

pub fn accept(directory: &Path, id: &str) -> anyhow::Result<()> {
    let mark = acceptance_mark(directory, id);
    // Root may be writing to the daemon's directory, so a link there is not followed.
    match File::create_new(&mark).and_then(|file| file.sync_all()) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        result => result.with_context(|| format!("cannot write {}", mark.display())),
    }
}

pub fn read_all(directory: &Path) -> io::Result<DirectoryContents> {
    let mut found = DirectoryContents::default();
    for file in fs::read_dir(directory)? {
        let name = file?.file_name();
        let id = name
            .to_str()
            .and_then(|name| name.strip_prefix(PREFIX)?.strip_suffix(SUFFIX));
        match id.map(|id| read(directory, id)) {
            Some(Ok(entry)) => found.entries.push(entry),
            Some(Err(unread)) => found.unread.push(unread),
            None => {}
        }
    }
    found.entries.sort_by_key(|entry| entry.sequence);
    Ok(found)
}

fn read(directory: &Path, id: &str) -> Result<Entry, UnreadFile> {
    let path = path_of(directory, id);
    let unread = |cause: String, is_damaged| UnreadFile {
        path: path.clone(),
        cause: printable(cause),
        is_damaged,
    };
    let damaged = |cause: &dyn std::fmt::Display| unread(format!("it is damaged: {cause}"), true);

    let text = storage::read_text(&path, MAX_KIB)
        .map_err(|error| unread(format!("{error:#}"), !error.is::<io::Error>()))?;
    let header: Header = serde_json::from_str(&text).map_err(|error| damaged(&error))?;
    if header.kind == KIND && header.format > FORMAT {
        let format = header.format;
        let cause =
            format!("a newer mitax wrote it in format {format}, and this one reads {FORMAT}");
        return Err(unread(cause, false));
    }
    if (header.kind.as_str(), header.format) != (KIND, FORMAT) {
        return Err(damaged(&format!("it is not a {KIND} of format {FORMAT}")));
    }
    let fields = serde_json::from_str(&text).map_err(|error| damaged(&error))?;
    let mut entry = Entry::from_fields(fields).map_err(|error| damaged(&error))?;
    if entry.id != id {
        return Err(damaged(&"it holds another entry than its name says"));
    }
    entry.accepted = acceptance_mark(directory, id).exists();
    Ok(entry)
}
