//! Downloads and builds that are kept outside the checkout, and shared by parallel tests.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::fcntl::{Flock, FlockArg};

/// A directory in the cache, created if need be.
pub fn directory(name: &str) -> Result<PathBuf> {
    let path = env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .context("no place for the lab's cache: set XDG_CACHE_HOME or HOME")?
        .join("mitax-lab")
        .join(name);
    fs::create_dir_all(&path).with_context(|| {
        let path = path.display();
        format!("cannot create {path}; set XDG_CACHE_HOME to a writable directory")
    })?;
    Ok(path)
}

pub(crate) fn lock_file(name: &str) -> Result<File> {
    let path = directory("locks")?.join(name);
    File::create(&path).with_context(|| format!("cannot create {}", path.display()))
}

/// Waits for the lock, and holds it until it is dropped.
pub fn lock(name: &str) -> Result<Flock<File>> {
    Flock::lock(lock_file(name)?, FlockArg::LockExclusive)
        .map_err(|(_, errno)| errno)
        .with_context(|| format!("cannot lock {name}"))
}

/// The directory `name`, which `fill` fills on first use. It appears whole or not at all.
pub(crate) fn entry(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let entries = directory("entries")?;
    let path = entries.join(name);
    let _lock = lock(name)?;
    if !path.exists() {
        let draft = tempfile::tempdir_in(&entries)?;
        fill(draft.path()).with_context(|| format!("cannot prepare {name} for the lab"))?;
        fs::rename(draft.keep(), &path)?;
    }
    Ok(path)
}
