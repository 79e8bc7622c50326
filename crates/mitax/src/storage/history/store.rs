//! Writes the state directory from a thread of its own, so that a slow disk never holds up measuring.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use mitax_model::analysis::history::Entry;
use mitax_model::boot_flags::BootFlags;
use mitax_model::host::Host;
use mitax_model::pricing::{Fit, Profile};
use mitax_model::stored::{HistoryFile, ProfileFile};
use nix::fcntl::{Flock, FlockArg, OFlag};
use tracing::{info, warn};

use super::file;
use super::key::{self, DigestKey};
use crate::storage::read_profile;

/// The lock makes one name enough, so a killed daemon leaves no more than one draft.
const DRAFT: &str = "history.draft";
const SET_ASIDE: &str = "set-aside-";
const OWNER_ONLY: u32 = 0o600;

/// A file's new content, or `None` to remove it.
type Edit = (PathBuf, Option<Vec<u8>>);

pub struct Store {
    directory: PathBuf,
    key: DigestKey,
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

        let mut found = file::read_all(directory)?;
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
        let key = writer.read_or_make_key()?;
        let (edits, received) = mpsc::channel();
        let is_saved = Arc::new(AtomicBool::new(true));
        let outcome = Arc::clone(&is_saved);
        let store = Self {
            directory: directory.to_owned(),
            key,
            edits,
            is_saved,
            writer: thread::Builder::new()
                .name("history".into())
                .spawn(move || writer.run(&received, &outcome))?,
        };
        store.hide_secrets(&mut found.entries)?;
        Ok((store, found.entries))
    }

    /// Older releases stored every boot option's value, so this saves their files again.
    fn hide_secrets(&self, entries: &mut [Entry]) -> io::Result<()> {
        let has_secrets = |host: &Host| {
            host.boot_flags
                .as_ref()
                .is_some_and(BootFlags::was_stored_in_clear)
        };
        for entry in entries {
            let must_be_saved = has_secrets(&entry.host);
            self.key.apply_to(&mut entry.host);
            if must_be_saved {
                self.save(entry);
            }
        }
        for path in fs::read_dir(&self.directory)?.flatten().map(|it| it.path()) {
            let extension = path.extension().unwrap_or_default().to_string_lossy();
            if extension.starts_with(SET_ASIDE) || path.ends_with(key::FILE) {
                make_private(&path);
            } else if extension == "json" && file::is_reference(&path) && path.is_file() {
                match read_profile(&path) {
                    Ok(profile) if has_secrets(&profile.host) => self.save_profile(path, &profile),
                    Ok(_) => {}
                    Err(_) => make_private(&path),
                }
            }
        }
        Ok(())
    }

    /// Returns `host` in the form that can be compared with the stored entries, and stored itself.
    pub fn keyed(&self, mut host: Host) -> Host {
        self.key.apply_to(&mut host);
        host
    }

    pub fn save(&self, entry: &Entry) {
        let content = serde_json::to_vec(&HistoryFile::from(entry.clone()))
            .expect("an entry's keys are all strings");
        let path = file::path_of(&self.directory, &entry.id);
        self.send((path, Some(content)));
    }

    /// Saves the profile for `record` while the daemon runs, and for later boots if it can be a
    /// reference.
    pub fn save_calibration(&self, id: &str, profile: &Profile) {
        self.save_profile(file::calibration_in(&self.directory), profile);
        if profile.fit(&profile.host) == Fit::Exact {
            self.save_profile(file::reference_of(&self.directory, id), profile);
        }
    }

    fn save_profile(&self, path: PathBuf, profile: &Profile) {
        let content = serde_json::to_vec(&ProfileFile::from(profile.clone()))
            .expect("a profile's keys are all strings");
        self.send((path, Some(content)));
    }

    pub fn remove(&self, id: &str) {
        self.send((file::reference_of(&self.directory, id), None));
        self.send((file::path_of(&self.directory, id), None));
        self.withdraw_acceptance(id);
    }

    /// Removes the mark at once, since the next snapshot would find it again.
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
        self.send((file::calibration_in(&self.directory), None));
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
    /// The lock is released on drop. Closing would not do: a child shares it between fork and exec.
    lock: Flock<File>,
    /// These files could not be read, so they are never overwritten.
    unread: BTreeSet<PathBuf>,
    /// The edits that failed, which are tried again with the next one.
    pending: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

impl Writer {
    /// A new key is saved with the first entry. It cannot check the digests of the key before it.
    fn read_or_make_key(&mut self) -> io::Result<DigestKey> {
        let path = self.directory.join(key::FILE);
        DigestKey::read(&path).or_else(|_| {
            let key = DigestKey::generate()?;
            self.unread.insert(path.clone());
            self.pending.insert(path, Some(key.0.to_vec()));
            Ok(key)
        })
    }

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
        self.pending.retain(|path, content| {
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
    let is_key = path.ends_with(key::FILE);
    let mut file = File::options()
        .write(true)
        .create_new(true)
        .mode(if is_key { OWNER_ONLY } else { 0o666 })
        .open(draft)?;
    file.write_all(content)?;
    file.sync_all()?;
    fs::rename(draft, path)
}

/// Hides the key, or a file that may hold secrets but cannot be parsed, from other users.
fn make_private(path: &Path) {
    // Root may be writing to the daemon's directory, so a link there is not followed.
    let flags = (OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK).bits();
    if let Ok(file) = File::options().read(true).custom_flags(flags).open(path)
        && file
            .metadata()
            .is_ok_and(|it| it.permissions().mode() & 0o077 != 0)
        && let Err(cause) = file.set_permissions(Permissions::from_mode(OWNER_ONLY))
    {
        warn!(file = ?path, %cause, "cannot hide this file from other users");
    }
}

fn set_aside(path: &Path) -> io::Result<()> {
    let kept = (1..u32::MAX)
        .map(|number| path.with_extension(format!("{SET_ASIDE}{number}")))
        .find(|name| name.symlink_metadata().is_err())
        .ok_or(ErrorKind::AlreadyExists)?;
    match fs::rename(path, &kept) {
        Ok(()) => warn!(file = ?kept, "set aside what could not be read"),
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(error),
    }
    Ok(())
}
