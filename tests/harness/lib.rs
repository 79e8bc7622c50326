//! The harness of the tests, the accuracy checks and the benchmarks. Its main job is the lab, which
//! runs a shell script on an emulated CPU under a real Debian kernel.
//!
//! ```no_run
//! use mitax_harness::{Cpu, Guest, Kernel};
//!
//! let run = Guest::new(Cpu::OldIntel, Kernel::V6_12)
//!     .flags("nopti")
//!     .run("mitax status --json > /out/status.json")?
//!     .checked()?;
//! let status: serde_json::Value = run.json("status.json")?;
//! # anyhow::Ok(())
//! ```
//!
//! Each folder uses only those before it: `host`, `debian`, `guest`, `product`.

mod debian;
mod guest;
mod host;
mod interval;
mod names;
mod product;
mod scorecard;

pub use debian::{GuestProgram, Kernel, user_mode_linux};
pub use guest::{Cpu, ExecutedEvents, Guest, Run, Timing, WorkloadTally, workload_binary};
pub use host::cache::{directory as cache_directory, lock as cache_lock};
pub use host::{Arch, Browser, compile, mitax_binary, program, stdout_of};
pub use interval::ConfidenceInterval;
pub use names::name_of;
pub use product::{
    DAEMON_SH, DASHBOARDS, DashboardQueries, Footprint, Query, Scrape, TwoServices, meter_binary,
    run_on_host, run_with_services,
};
pub use scorecard::{Figure, Scorecard, Standing, accept, update_manual};
