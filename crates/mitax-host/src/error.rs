//! The errors that reading the host can give.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum HostError {
    #[error("cannot read {path}; check that procfs and sysfs are mounted and not masked")]
    Read { path: PathBuf, source: io::Error },
    #[error("{path} has no valid `{field}` line; check that it is Linux's own file")]
    Field { path: PathBuf, field: &'static str },
    #[error("{path} describes a CPU that is neither x86-64 nor arm64, the two that mitax supports")]
    Architecture { path: PathBuf },
    #[error(
        "{path} is empty, so the mitigations are unknown; check that nothing is mounted over it"
    )]
    NoVulnerabilities { path: PathBuf },
}

impl HostError {
    pub(crate) fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Read {
            path: path.to_owned(),
            source,
        }
    }
}
