//! Debian's kernel source, built as a program with the work of `tests/guest-programs/linux` in it.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::apt::Apt;
use crate::host::{Arch, cache, digest_of, stdout_of};

const SUITE: &str = "trixie";
const PACKAGE: &str = "linux-source-6.12";

/// A directory with the program `linux` and its `System.map`. The first call takes minutes.
pub fn user_mode_linux() -> Result<PathBuf> {
    let name = format!(
        "user-mode-linux-{:x}",
        digest_of(&["guest-programs/linux"], &[PACKAGE])?
    );
    cache::entry(&name, |entry| {
        eprintln!("Building Linux as a program");
        let root = tempfile::tempdir_in(entry)?;
        Apt::open(SUITE, Arch::Amd64)?.unpack(PACKAGE, root.path())?;
        let archive = format!("usr/src/{PACKAGE}.tar.xz");
        stdout_of(
            Command::new("tar")
                .args(["-xf", &archive])
                .current_dir(&root),
        )?;
        let mut build = Command::new(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/guest-programs/linux/build.sh"
        ));
        // Our own make's options are not for the kernel's.
        build.env_remove("MAKEFLAGS");
        stdout_of(build.arg(root.path().join(PACKAGE)).arg(entry)).map(drop)
    })
}
