//! What the windows, the sampler and the kernel's counters saw over one stretch of time.

use std::collections::{BTreeMap, BTreeSet};

use enum_map::EnumMap;

use crate::estimate::{Count, Estimate};
use crate::event::Event;
use crate::region::Samples;

/// One owner in one window.
#[derive(Clone, Debug, Default)]
pub struct Sighting {
    /// The time that the window stands for, over its length.
    pub weight: f64,
    /// The probes' own time included.
    pub cpu_seconds: f64,
    pub counts: EnumMap<Event, f64>,
    /// The counts again, as [`ProbeCosts::load`](crate::probe_cost::ProbeCosts::load) weighs them.
    pub probe_load: EnumMap<Event, f64>,
    /// The owner's samples just before the window, which say what kind of work it was doing.
    pub nearby_samples: f64,
    pub nearby_kernel_samples: f64,
}

/// One service, or one recorded command.
#[derive(Clone, Debug, Default)]
pub struct Owner {
    pub sightings: Vec<Sighting>,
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
}

/// Exact totals for all of the owners together, where the kernel's own accounts have them.
#[derive(Clone, Debug, Default)]
pub struct Counted {
    pub cpu_seconds: Option<f64>,
    pub context_switches: Option<f64>,
    /// The host's accounts have the interrupts on idle CPUs and the switches out of idle, and a
    /// task's own have not.
    pub is_whole_host: bool,
    /// With those taken in the kernel, and pages that were filled with no fault at all.
    pub page_faults: Option<f64>,
    /// For each second that a CPU is busy.
    pub interrupt_rate: Estimate<Count>,
}

impl Evidence {
    pub fn owner(&mut self, name: &str) -> &mut Owner {
        if !self.owners.contains_key(name) {
            self.owners.insert(name.to_owned(), Owner::default());
        }
        self.owners.get_mut(name).expect("it was just inserted")
    }
}
