//! A guest whose first process is a real systemd, on a small Debian that has dpkg and rpm.

use std::process::Command;

use anyhow::Result;

use super::builder::Guest;
use crate::debian::unpacked;
use crate::host::{Arch, cache, stdout_of};

/// What a package of ours depends on, and the essential packages that dpkg takes for granted.
const PACKAGES: [&str; 9] = [
    "systemd",
    "procps",
    "dpkg",
    "rpm",
    "init-system-helpers",
    "perl-base",
    "dash",
    "diffutils",
    "libc-bin",
];
const UNUSED: [&str; 5] = ["doc", "man", "locale", "gconv", "zoneinfo"];

impl Guest {
    /// The script of this x86-64 guest runs as a service, with busybox for what Debian lacks.
    pub fn under_systemd(self) -> Result<Self> {
        let root = unpacked(&PACKAGES, Arch::Amd64)?;
        let name = root.file_name().unwrap_or_default().display();
        // An archive, since the initramfs cannot hold links.
        let entry = cache::entry(&format!("{name}-archive"), |entry| {
            let mut tar = Command::new("tar");
            tar.args(UNUSED.map(|directory| format!("--exclude={directory}")));
            tar.args(["--owner=0", "--group=0", "-cf"]);
            stdout_of(tar.arg(entry.join("tar")).arg("-C").arg(&root).arg(".")).map(drop)
        })?;
        Ok(self
            .file(entry.join("tar"), "/debian.tar")
            .bytes(include_str!("systemd.sh"), "/systemd.sh")
            .flags("rdinit=/systemd.sh"))
    }
}
