//! Does mitax's arithmetic, with no I/O: events times prices give the tax and its bounds.
//!
//! Each step uses only those before it: `stats`, `assumptions`, `mechanism`, `boot_flags`, `host`,
//! `counting`, `pricing`, `tax`, `cost`, `analysis`, `stored`.

pub mod analysis;
pub mod assumptions;
pub mod boot_flags;
pub mod cost;
pub mod counting;
pub mod host;
pub mod mechanism;
pub mod pricing;
pub mod stats;
pub mod stored;
pub mod tax;
