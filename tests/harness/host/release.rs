//! Builds the `mitax` binary under test, so that no test passes on a stale one.

use std::env;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Result, anyhow, ensure};

use super::arch::Arch;
use super::tool::stdout_of;

const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
/// The Makefile sets this variable for programs that it starts after building the binary.
const ALREADY_BUILT: &str = "MITAX_BUILT";
/// Cargo and make set these for a test. Build scripts watch some of them, and would run again.
const INHERITED: [&str; 4] = ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR", "MAKEFLAGS"];

/// An up-to-date release build for `arch`, or the file that `MITAX_AMD64` or `MITAX_ARM64` names.
pub fn mitax_binary(arch: Arch) -> Result<PathBuf> {
    static BUILDS: [OnceLock<Result<()>>; 2] = [OnceLock::new(), OnceLock::new()];

    let variable = format!("MITAX_{}", arch.debian_name().to_uppercase());
    let chosen = env::var_os(&variable).filter(|path| !path.is_empty());
    if chosen.is_none()
        && env::var_os(ALREADY_BUILT).is_none()
        && let Err(error) = BUILDS[arch as usize].get_or_init(|| build(arch))
    {
        return Err(anyhow!("cannot build mitax: {error:#}"));
    }
    let path = chosen.map_or_else(|| release_path(arch), PathBuf::from);
    ensure!(
        path.is_file(),
        "{} is missing: run `make build build-arm64`, or set {variable}",
        path.display()
    );
    Ok(path)
}

fn build(arch: Arch) -> Result<()> {
    ensure!(
        fs::metadata("/proc/self")?.uid() != 0 || fs::metadata(CHECKOUT)?.uid() == 0,
        "root would leave its files in another user's checkout; start this through make"
    );
    let mut make = Command::new("make");
    make.current_dir(CHECKOUT).arg(if arch == Arch::HOST {
        "build".to_owned()
    } else {
        format!("build-{}", arch.debian_name())
    });
    for (name, _) in env::vars_os() {
        if (INHERITED.iter()).any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            make.env_remove(name);
        }
    }
    stdout_of(&mut make).map(drop)
}

fn release_path(arch: Arch) -> PathBuf {
    let directory = env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
    let mut target = Path::new(CHECKOUT).join(directory);
    if arch != Arch::HOST {
        target.push(format!("{}-unknown-linux-gnu", arch.gnu_name()));
    }
    target.join("release/mitax")
}
