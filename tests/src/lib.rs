//! The lab: runs a shell script on an emulated CPU under a real Debian kernel.
//!
//! ```no_run
//! use mitax_lab::{Cpu, Guest, Kernel};
//!
//! let run = Guest::new(Cpu::OldIntel, Kernel::V6_12)
//!     .flags("nopti")
//!     .run("mitax status --json > /out/status.json")?
//!     .checked()?;
//! let status: serde_json::Value = run.json("status.json")?;
//! # anyhow::Ok(())
//! ```

mod cache;
mod compile;
mod cpu;
mod daemon;
mod dashboards;
mod debian;
mod guest;
mod host;
mod initramfs;
mod interval;
mod plugin;
mod product;
mod qemu;
mod run;
mod scrape;
mod slot;
mod systemd;
mod tool;
mod two_services;
mod workload;

pub use cache::directory as cache_directory;
pub use compile::compile;
pub use cpu::{Arch, Cpu};
pub use daemon::{DAEMON_SH, Footprint, meter_binary};
pub use dashboards::{DASHBOARDS, DashboardQueries, Query};
pub use debian::{Kernel, Program};
pub use guest::Guest;
pub use host::run_on_host;
pub use interval::Interval;
pub use plugin::Counts;
pub use product::mitax_binary;
pub use run::Run;
pub use scrape::Scrape;
pub use tool::{program, stdout_of};
pub use two_services::TwoServices;
pub use workload::{Tally, Timing, workload_binary};
