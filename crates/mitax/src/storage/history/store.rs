//! Writes the state directory from a thread of its own, so that a slow disk never holds up measuring.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use mitax_model::analysis::history::Entry;
use mitax_model::pricing::Profile;
use mitax_model::stored::{HistoryFile, ProfileFile};
use nix::fcntl::{Flock, FlockArg};
use tracing::{info, warn};

use super::file;

/// The lock makes one name enough, so a killed daemon leaves no more than one draft.
const DRAFT: &str = "history.draft";

/// A file's new content, or `None` to remove it.
type Edit = (PathBuf, Option<Vec<u8>>);

pub struct Store {
    directory: PathBuf,
    edits: mpsc::Sender<Edit>,
    is_saved: Arc<AtomicBool>,
    writer: JoinHandle<()>,
}

impl Store {
    /// Fails with `WouldBlock` if another daemon has the directory.
    pub fn open(directory: &Path) -> io::Result<(Self, Vec<Entry>)> {
        fs::create_dir_all(directory)?;
        // A lock on the directory itself needs no room, and no right to write.
        let lock = Flock::lock(File::open(directory)?, FlockArg::LockExclusiveNonblock)
            .map_err(|(_, errno)| errno)?;

        let found = file::read_all(directory)?;
        let mut writer = Writer {
            directory: directory.to_owned(),
            lock,
            unread: BTreeSet::new(),
            pending: BTreeMap::new(),
        };
        for unread in found.unread {
            warn!(file = ?unread.path, cause = unread.cause, "cannot use this part of the history");
            if !unread.is_damaged || set_aside(&unread.path).is_err() {
                writer.unread.insert(unread.path);
            }
        }
        let (edits, received) = mpsc::channel();
        let is_saved = Arc::new(AtomicBool::new(true));
        let outcome = Arc::clone(&is_saved);
        let store = Self {
            directory: directory.to_owned(),
            edits,
            is_saved,
            writer: (thread::Builder::new().name("history".into()))
                .spawn(move || writer.run(&received, &outcome))?,
        };
        Ok((store, found.entries))
    }

    pub fn save(&self, entry: &Entry) {
        let content = serde_json::to_vec(&HistoryFile::from(entry.clone()))
            .expect("an entry's keys are all strings");
        let path = file::path_of(&self.directory, &entry.id);
        self.send((path, Some(content)));
    }

    pub fn save_reference(&self, id: &str, profile: &Profile) {
        let content = serde_json::to_vec(&ProfileFile::from(profile.clone()))
            .expect("a profile's keys are all strings");
        let path = file::reference_of(&self.directory, id);
        self.send((path, Some(content)));
    }

    pub fn remove(&self, id: &str) {
        self.send((file::reference_of(&self.directory, id), None));
        self.send((file::path_of(&self.directory, id), None));
        self.withdraw_acceptance(id);
    }

    /// Done at once, since the next snapshot would find the mark again.
    pub fn withdraw_acceptance(&self, id: &str) {
        // A directory that refuses this refuses the next save too, which reports it.
        drop(fs::remove_file(file::acceptance_mark(&self.directory, id)));
    }

    pub fn is_accepted(&self, id: &str) -> bool {
        file::acceptance_mark(&self.directory, id).exists()
    }

    pub fn is_saved(&self) -> bool {
        self.is_saved.load(Ordering::Relaxed) && !self.writer.is_finished()
    }

    /// Waits for what was sent to be written.
    pub fn close(self) {
        drop(self.edits);
        drop(self.writer.join());
    }

    fn send(&self, edit: Edit) {
        // `is_saved` tells of a writer that has died.
        drop(self.edits.send(edit));
    }
}

struct Writer {
    directory: PathBuf,
    /// It unlocks when dropped. Closing is not enough: a child between its fork and its exec shares it.
    lock: Flock<File>,
    /// What is in these is unknown, so they are never written over.
    unread: BTreeSet<PathBuf>,
    /// What fails stays here, and is tried again with the next edit.
    pending: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

impl Writer {
    fn run(mut self, edits: &mpsc::Receiver<Edit>, is_saved: &AtomicBool) {
        for (path, content) in edits {
            self.pending.insert(path, content);
            let outcome = self.flush();
            let directory = &self.directory;
            match (is_saved.swap(outcome.is_ok(), Ordering::Relaxed), outcome) {
                (true, Err(cause)) => {
                    warn!(?directory, %cause, "cannot save the history; measuring goes on");
                }
                (false, Ok(())) => info!(?directory, "the history is saved again"),
                _ => {}
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        // Removals go first: they make room.
        (self.pending).retain(|path, content| {
            content.is_some() || fs::remove_file(path).is_err_and(|_| path.exists())
        });
        let draft = self.directory.join(DRAFT);
        for (path, content) in &self.pending {
            let Some(content) = content else { continue };
            if self.unread.contains(path) {
                set_aside(path)?;
                self.unread.remove(path);
            }
            replace(path, content, &draft).inspect_err(|_| drop(fs::remove_file(&draft)))?;
        }
        self.pending.retain(|_, content| content.is_none());
        // Without this a power cut could undo the renames.
        self.lock.sync_all()
    }
}

fn replace(path: &Path, content: &[u8], draft: &Path) -> io::Result<()> {
    // A draft that is left over may be another user's.
    drop(fs::remove_file(draft));
    let mut file = File::create_new(draft)?;
    file.write_all(content)?;
    file.sync_all()?;
    fs::rename(draft, path)
}

fn set_aside(path: &Path) -> io::Result<()> {
    let kept = (1..u32::MAX)
        .map(|number| path.with_extension(format!("set-aside-{number}")))
        .find(|name| name.symlink_metadata().is_err())
        .ok_or(ErrorKind::AlreadyExists)?;
    match fs::rename(path, &kept) {
        Ok(()) => warn!(file = ?kept, "set aside what could not be read"),
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(error),
    }
    Ok(())
}
