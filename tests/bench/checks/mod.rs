//! Each check is a script in `scripts/` that measures, and a module here that judges.

mod cgroups;
mod cpus;
pub mod footprint;
pub mod latency;
mod online;
mod peers;
mod serving;
mod shares;
mod slowdown;
mod soak;

use anyhow::Result;
use clap::ValueEnum;
use mitax_lab::Guest;

use crate::report::Report;

pub const SERVERS_SH: &str = include_str!("../scripts/servers.sh");

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Check {
    /// Three workloads under no monitor, mitax, bpftrace and syscount
    Peers,
    /// A null-syscall loop in steady state, and the overhead that mitax exports
    Slowdown,
    /// The same with 20,000 idle threads
    Threads,
    /// Redis at a fixed request rate
    Latency,
    /// Idle CPU, memory and scrapes, beside `node_exporter`
    Footprint,
    /// Two services with different syscall rates
    Shares,
    /// 200 cgroups, 2,000, and 10,000 short-lived ones
    Cgroups,
    /// 200 services, frequent requests and slow clients
    Serving,
    /// 64 possible CPUs
    Cpus,
    /// 1, 16, 64 and 128 CPUs online
    Online,
    /// 30 guest minutes of changing load
    Soak,
}

impl Check {
    pub fn run(self, guest: Guest, shift: u8, seconds: u32, report: &mut Report) -> Result<()> {
        match self {
            Self::Peers => peers::check(guest, report),
            Self::Slowdown => slowdown::check(&guest, seconds, 0, report),
            Self::Threads => slowdown::check(&guest.memory_mib(4096), seconds, 20_000, report),
            Self::Latency => latency::check(guest, report),
            Self::Footprint => footprint::check(guest, report),
            Self::Shares => shares::check(shift, report),
            Self::Cgroups => cgroups::check(&guest, report),
            Self::Serving => serving::check(&guest, report),
            Self::Cpus => cpus::check(&guest, report),
            Self::Online => online::check(&guest, report),
            Self::Soak => soak::check(&guest, report),
        }
    }
}
