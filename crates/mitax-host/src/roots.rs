//! Locates and reads the kernel's files.

use std::path::{Path, PathBuf};
use std::{fs, io};

use procfs::FromRead;

use crate::HostError;

/// The mount points that mitax reads. They are parameters so that containers and tests can move
/// them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Roots {
    pub procfs: PathBuf,
    pub sysfs: PathBuf,
    /// The host's root, which is read only for the names of pods and containers.
    pub rootfs: PathBuf,
}

impl Default for Roots {
    fn default() -> Self {
        Self {
            procfs: "/proc".into(),
            sysfs: "/sys".into(),
            rootfs: "/".into(),
        }
    }
}

/// Returns a kernel file's text, without the final newline.
pub(crate) fn read_text(path: &Path) -> Result<String, HostError> {
    let bytes = fs::read(path).map_err(HostError::reading(path))?;
    Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
}

/// Parses a file of procfs that holds names. They can be any bytes, and the parsers take only UTF-8.
pub fn parse_lossily<File: FromRead>(path: impl AsRef<Path>) -> io::Result<File> {
    File::from_read(String::from_utf8_lossy(&fs::read(path)?).as_bytes()).map_err(io::Error::other)
}
