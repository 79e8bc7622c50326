//! Builds the lab's C programs on first use, so that a test needs no step before it.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::arch::Arch;
use super::cache;
use super::tool::stdout_of;

/// Links all the C files in one directory of this package.
pub fn compile(directory: &str, arch: Arch, flags: &[&str]) -> Result<PathBuf> {
    let sources = files_in(directory)?;
    // The other programs include the workloads' headers.
    let digest = digest_of(&[directory, "guest-programs/workloads"], flags)?;
    let program = directory.replace('/', "-");
    let name = format!("{program}-{}-{digest:x}", arch.debian_name());
    let entry = cache::entry(&name, |entry| {
        let is_c = |path: &&PathBuf| path.extension().is_some_and(|extension| extension == "c");
        stdout_of(
            Command::new(format!("{}-linux-gnu-gcc", arch.gnu_name()))
                .args(["-O2", "-D_GNU_SOURCE"])
                .args(sources.iter().filter(is_c))
                .args(flags)
                .arg("-o")
                .arg(entry.join("binary")),
        )
        .map(drop)
    })?;
    Ok(entry.join("binary"))
}

/// It changes with any file in those directories of this package, and with the flags.
pub(crate) fn digest_of(directories: &[&str], flags: &[&str]) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    flags.hash(&mut hasher);
    for directory in directories {
        for source in files_in(directory)? {
            fs::read(source)?.hash(&mut hasher);
        }
    }
    Ok(hasher.finish())
}

fn files_in(directory: &str) -> Result<Vec<PathBuf>> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join(directory);
    let mut files = fs::read_dir(&directory)
        .with_context(|| format!("cannot list {}", directory.display()))?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    files.sort();
    Ok(files)
}
