//! The `workload` program, and the JSON that it prints.

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use crate::host::{Arch, compile};

/// The program is static, so it also runs on the host.
pub fn workload_binary(arch: Arch) -> Result<PathBuf> {
    compile("guest-programs/workloads", arch, &["-static", "-pthread"])
}

/// What a workload's loop did, by its own account. `None` is a count that it cannot know.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct WorkloadTally {
    pub operations: u64,
    pub syscalls: Option<u64>,
    pub page_faults: Option<u64>,
    /// True when the workload has one CPU to itself.
    pub context_switches: Option<u64>,
    pub wall_ns: u64,
}

/// The kernel's account of a command and its reaped children, from `workload time`.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Timing {
    pub wall_ns: u64,
    /// To the microsecond.
    pub cpu_ns: u64,
    pub page_faults: u64,
    pub context_switches: u64,
}
