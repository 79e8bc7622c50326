//! Adds up what the instruments cost.

use derive_more::Sub;
use mitax_model::stats::{Count, Seconds};

/// The CPU time that the instruments have cost so far. Each `worst_` field is the busiest CPU's
/// part.
#[derive(Clone, Copy, Default, Sub)]
pub struct Spending {
    pub probes: Seconds,
    pub worst_probes: Seconds,
    pub sampler: Seconds,
    pub worst_sampler: Seconds,
    /// This thread's CPU time for attaching, reading and detaching, and that of the helper.
    pub handling: Seconds,
    pub helper: Seconds,
    /// This thread's CPU time for processing the sampler's ticks.
    pub processing: Seconds,
    pub ticks: Count,
    /// The time for which the counting probes were detached.
    pub uncounted: Seconds,
}
