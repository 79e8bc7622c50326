//! What the windows, the sampler and the kernel's counters saw over one stretch of time, and
//! what follows from it.

use std::collections::{BTreeMap, BTreeSet};

use enum_map::EnumMap;

use super::Samples;
use crate::mechanism::{Event, Events};
use crate::stats::{Count, Estimate, Ratio, Seconds};

/// One owner in one window.
#[derive(Clone, Debug, Default)]
pub struct WindowCounts {
    /// The time that the window stands for, over its length.
    pub weight: f64,
    /// The probes' own time included.
    pub cpu_seconds: Seconds,
    /// What the scheduler's account of the owner grew by beyond that, as for waking an idle CPU.
    pub surcharge_seconds: Seconds,
    pub counts: EnumMap<Event, f64>,
    /// The counts again, as [`ProbeCosts::load`](super::ProbeCosts::load) weighs them.
    pub probe_load: EnumMap<Event, f64>,
    /// The owner's samples just before the window, which say what kind of work it was doing.
    pub nearby_samples: Count,
    pub nearby_kernel_samples: Count,
}

/// One service, or one recorded command.
#[derive(Clone, Debug, Default)]
pub struct Owner {
    pub windows: Vec<WindowCounts>,
    pub inside_windows: Samples,
    pub outside_windows: Samples,
    /// Kernel work done for it on a CPU that was otherwise idle.
    pub on_idle: Samples,
    /// The load of the events that the probes slowed while a window was being opened or closed.
    pub probed_outside: EnumMap<Event, f64>,
}

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub owners: BTreeMap<String, Owner>,
    pub windows: usize,
    /// The events that the loaded probes count.
    pub probed: BTreeSet<Event>,
    /// Whether samples could be told apart by the function that they landed in.
    pub symbols: bool,
    /// What else the sampler tells apart: the kinds of call, and instructions in user code.
    pub sampled: BTreeSet<Event>,
}

/// Exact totals for all of the owners together, where the kernel's own accounts have them.
#[derive(Clone, Debug, Default)]
pub struct Counted {
    pub cpu_seconds: Option<Seconds>,
    /// The part of that of each owner which has an account of its own.
    pub owners: BTreeMap<String, Seconds>,
    pub context_switches: Option<Count>,
    /// The host's accounts have the interrupts on idle CPUs and the switches out of idle, and a
    /// task's own have not.
    pub is_whole_host: bool,
    /// With those taken in the kernel, and pages that were filled with no fault at all.
    pub page_faults: Option<Count>,
    /// Of the busy time behind those two counts, the part on CPUs that no owner was watched on.
    pub unseen_share: Ratio,
    /// For each second that a CPU is busy.
    pub interrupt_rate: Estimate<Count>,
}

/// The events of each owner, and of all of them.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub total: Events,
    pub owners: BTreeMap<String, Events>,
    /// The owners whose CPU time is the kernel's own figure for them.
    pub exactly_timed: BTreeSet<String>,
}

impl Owner {
    pub(super) fn seconds_in_windows(&self) -> Seconds {
        self.windows.iter().map(|window| window.cpu_seconds).sum()
    }
}

impl Evidence {
    pub fn owner(&mut self, name: &str) -> &mut Owner {
        if !self.owners.contains_key(name) {
            self.owners.insert(name.to_owned(), Owner::default());
        }
        self.owners.get_mut(name).expect("it was just inserted")
    }
}
