//! The emulator's own count of what a guest executed: a witness that knows nothing of mitax.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::host::{Arch, compile, stdout_of};

const OUTPUT: &str = "counts";

/// What all CPUs executed between a workload's markers. arm64 has only `syscalls`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct ExecutedEvents {
    pub syscalls: u64,
    /// Writes that switch page tables, for KPTI or between address spaces.
    pub cr3_writes: u64,
    /// Writes of the value just read, which only flush the TLB. They are not in `cr3_writes`.
    pub cr3_reloads: u64,
    pub verw: u64,
    pub ibpb: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Plugin {
    pub verw_delay_ns: u64,
}

impl Plugin {
    /// The value of QEMU's `-plugin` option.
    pub(crate) fn option(self, guest: Arch) -> Result<String> {
        let version = format!("-DQEMU_VERSION={}", qemu_version(guest)?);
        let library = compile(
            "harness/qemu-plugin",
            Arch::HOST,
            &["-shared", "-fPIC", &version],
        )?;
        Ok(format!(
            "{},output={OUTPUT},verw_delay_ns={}",
            library.to_string_lossy().replace(',', ",,"),
            self.verw_delay_ns
        ))
    }
}

/// One entry for each marked region, from the directory that QEMU ran in.
pub(crate) fn read_counts(scratch: &Path) -> Result<Vec<ExecutedEvents>> {
    let text = fs::read_to_string(scratch.join(OUTPUT)).context("the plugin wrote no counts")?;
    let parse = |line| serde_json::from_str(line).context("cannot parse the plugin's counts");
    text.lines().map(parse).collect()
}

/// 702 for "QEMU emulator version 7.2.19".
fn qemu_version(guest: Arch) -> Result<u32> {
    let banner = stdout_of(Command::new(guest.emulator()).arg("--version"))?;
    let parse = || {
        let mut numbers = banner.split_once("version ")?.1.split('.');
        let mut next = || numbers.next()?.parse::<u32>().ok();
        Some(100 * next()? + next()?)
    };
    parse().with_context(|| format!("cannot find QEMU's version in {banner:?}"))
}
