//! The tools for watching a running mitax from outside.

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use crate::guest::Guest;
use crate::host::{Arch, compile};

/// Shell functions, which a script loads with `. daemon.sh`.
pub const DAEMON_SH: &str = include_str!("daemon.sh");

/// The program is static, so it also runs on the host.
pub fn meter_binary(arch: Arch) -> Result<PathBuf> {
    compile("guest-programs/meter", arch, &["-static"])
}

/// What a process is using, from `meter process`.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Footprint {
    pub clock_ns: f64,
    pub cpu_ns: f64,
    pub resident_kib: f64,
    pub peak_kib: f64,
    pub map_bytes: f64,
    pub descriptors: u32,
}

impl Footprint {
    pub fn cpu_share_since(&self, earlier: &Self) -> f64 {
        (self.cpu_ns - earlier.cpu_ns) / (self.clock_ns - earlier.clock_ns)
    }

    pub fn seconds_since(&self, earlier: &Self) -> f64 {
        (self.clock_ns - earlier.clock_ns) / 1e9
    }

    /// The least resident KiB and the fewest descriptors, which only a leak raises. The most would
    /// depend on whether a look met a window, or freed memory that is not yet returned.
    pub fn floor_of(looks: &[Self]) -> (f64, u32) {
        let resident_kib = looks.iter().map(|at| at.resident_kib).reduce(f64::min);
        let descriptors = looks.iter().map(|at| at.descriptors).min();
        resident_kib.zip(descriptors).expect("there are looks")
    }
}

impl Guest {
    /// Adds `daemon.sh` and `meter` to an x86-64 guest.
    pub fn with_meter(self) -> Result<Self> {
        Ok(self
            .bytes(DAEMON_SH, "/usr/bin/daemon.sh")
            .file(meter_binary(Arch::Amd64)?, "/usr/bin/meter"))
    }
}
