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
    let mut hasher = DefaultHasher::new();
    flags.hash(&mut hasher);
    // The other programs include the workloads' headers.
    for source in sources.iter().chain(&files_in("workloads")?) {
        fs::read(source)?.hash(&mut hasher);
    }
    let name = format!("{directory}-{}-{:x}", arch.debian_name(), hasher.finish());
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

fn files_in(directory: &str) -> Result<Vec<PathBuf>> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join(directory);
    let mut files = fs::read_dir(&directory)
        .with_context(|| format!("cannot list {}", directory.display()))?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    files.sort();
    Ok(files)
}
