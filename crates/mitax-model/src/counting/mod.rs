//! Estimates how often each event happened, from the probes' counts, samples and kernel counters.
//!
//! The probes count in windows, which are the whole interval on a quiet host and short on a busy
//! one. A sampler runs throughout. An [`Observation`] holds one interval's raw figures, and the
//! [`Estimator`] turns it into [`IntervalEvents`].
//! Neither touches the kernel, so saved observations can be replayed.

mod anchors;
mod coldness;
mod estimator;
pub mod instructions;
pub mod landing;
mod latencies;
mod measurements;
mod mix;
mod observation;
mod probe_cost;
mod rates;
mod samples;
mod sites;
mod sparse;
mod tally;
#[cfg(test)]
mod tests;

pub use self::estimator::{EstimatedEvents, Estimator, IntervalEvents};
pub use self::latencies::{Latencies, SwitchKind, SyscallClass};
pub use self::measurements::{Basket, CoreKind, Measurements, Round, TimedBasket};
pub use self::observation::{KernelTotals, Observation, Window};
pub use self::probe_cost::{ProbeCosts, ProbeExperiments};
pub use self::samples::{Breakdown, Region, Samples};
pub use self::sites::{COMPAT_SYSCALL, Hits, Place, Site, SiteShares, Sites, THE_REST};
pub use self::tally::Tally;
