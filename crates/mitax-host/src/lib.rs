//! What this machine is: vulnerabilities, mechanisms, counters and cgroups.
//!
//! Nothing here needs privileges, except KVM's counters, and nothing writes.

pub mod cgroups;
pub mod counters;
mod error;
mod host;
pub mod kvm;
mod printable;
mod roots;

pub use error::Error;
pub use host::read_host;
pub use printable::printable;
pub use roots::Roots;
