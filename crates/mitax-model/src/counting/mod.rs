//! From what the probes and the kernel's counters saw to how often each event happened.

mod anchors;
mod balance;
mod evidence;
mod extrapolation;
pub mod instructions;
pub mod landing;
mod measurements;
mod probe_cost;
mod samples;
mod sites;
#[cfg(test)]
mod tests;
mod usage;

pub use self::evidence::{Counted, Evidence, Owner, Usage, WindowCounts};
pub use self::measurements::{Basket, CoreKind, Measurements, Round, TimedBasket};
pub use self::probe_cost::{ProbeCosts, Probed};
pub use self::samples::{Breakdown, Region, Samples};
pub use self::sites::{Division, Hits, Place, Site, Sites, THE_REST};
