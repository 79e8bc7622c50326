//! Reads what this machine runs: its vulnerabilities, mechanisms, counters and cgroups.
//!
//! [`read_host`] and [`report::parse`] each gather facts, and `mode` holds the rules that turn
//! facts into mechanisms. Nothing here writes, and only KVM's counters need privileges.

mod boot_loader;
pub mod cgroups;
pub mod counters;
mod error;
mod facts;
mod guest_options;
mod host;
pub mod kvm;
mod mode;
mod printable;
pub mod report;
mod restrictions;
mod roots;
mod topology;

pub use boot_loader::{BootCommands, BootLoader};
pub use error::HostError;
pub use guest_options::{GuestOptions, UnfitOptions};
pub use host::read_host;
pub use mode::cves;
pub use printable::printable;
pub use restrictions::Restrictions;
pub use roots::{Roots, parse_lossily};
pub use topology::{core_kinds, isolated_cpus};
