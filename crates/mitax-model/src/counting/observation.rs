//! Holds the raw figures of one interval. An owner is a service, or the work being recorded.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{ProbeCosts, Samples, Tally};
use crate::mechanism::{Event, Thunk};
use crate::stats::{Count, Ratio, Seconds};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observation {
    /// The reading of the monotonic clock at the interval's end.
    pub ended_at: Seconds,
    pub windows: Vec<Window>,
    /// Whether the windows leave out any of the interval.
    pub has_gaps: bool,
    /// Each owner's samples from between the windows.
    pub samples: BTreeMap<String, Samples>,
    /// The samples of CPUs that ran no task.
    pub on_idle: Samples,
    /// The CPU time of each owner for which the scheduler accounts it exactly.
    pub accounts: BTreeMap<String, Seconds>,
    pub totals: KernelTotals,
    /// This owner gets the interrupts on idle CPUs, and any time that no instrument saw.
    pub default_owner: String,
    /// The events that the probes count.
    pub probed: BTreeSet<Event>,
    /// The kinds of time that the samples tell apart. It is empty if the sampler is off.
    pub sampled: BTreeSet<Event>,
    /// These thunks force a misprediction, so samples at the branch's target count as the thunk's.
    #[serde(default)]
    pub mispredicted: BTreeSet<Thunk>,
    pub costs: ProbeCosts,
}

/// A stretch of time in which the probes counted every event. On a quiet host it is the interval.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Window {
    pub seconds: Seconds,
    /// The window represents this much of the time between windows, which gives its weight.
    pub represented_seconds: Seconds,
    pub tallies: BTreeMap<String, Tally>,
    /// From Linux 7.2, the kernel skips the probe for a syscall while another task's is preempted.
    pub missed_syscalls: Count,
}

/// The increases of the kernel's own counters over the interval.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KernelTotals {
    #[serde(default)]
    pub wall_seconds: Seconds,
    /// The watched CPUs' time, busy or not.
    pub capacity_seconds: Seconds,
    /// The watched CPUs' busy time, less mitax's. It comes from tick accounting, which misjudges
    /// work that is synchronised with the tick.
    pub busy_seconds: Seconds,
    pub interrupt_seconds: Seconds,
    /// The count leaves out the sampler's own interrupts.
    pub interrupts: Count,
    /// The share of the host's busy time that was on excluded CPUs. The counts include their events.
    pub unseen_share: Ratio,
    /// Whether the owners make up the whole host. Only its count has the switches out of idle.
    pub is_whole_host: bool,
    /// This field and those below are for all of the owners together.
    pub user_share: Ratio,
    pub context_switches: Option<Count>,
    /// The count includes faults in the kernel, and pages that were filled with no fault at all.
    pub page_faults: Option<Count>,
}

impl Observation {
    pub(super) fn mean_sample_period(&self) -> Seconds {
        let tallies = self.windows.iter().flat_map(|it| it.tallies.values());
        let mut all = self.on_idle.clone();
        for samples in self.samples.values().chain(tallies.map(|it| &it.samples)) {
            all += samples;
        }
        all.seconds() * all.count.0.max(1.0).recip()
    }
}

impl Window {
    /// Returns the sum of the owners' tallies.
    pub fn total(&self) -> Tally {
        let mut total = Tally::default();
        self.tallies.values().for_each(|tally| total += tally);
        total
    }
}
