//! Holds everything that the daemon has measured up to one moment, for the views and the metrics.
//!
//! A snapshot never changes once it is published. Totals never fall, and whatever could not be
//! measured is absent.

use std::collections::BTreeMap;
use std::sync::Arc;

use enum_map::EnumMap;
use strum::{Display, EnumIter};

use super::{Activity, Bill, Identity, TaxCounters};
use crate::counting::{Latencies, Sites, TimedBasket};
use crate::host::Host;
use crate::mechanism::{Event, Events, Mechanism};
use crate::pricing::{Calibration, Fit, Profile};
use crate::stats::{Count, Estimate, Histogram, Ratio, Seconds};

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub host: Host,
    /// This mode's calibrations are pooled into this one, which prices the events.
    pub calibration: Calibration,
    /// The history keeps each calibration apart, since their spread says whether a price has moved.
    pub latest_calibration: Calibration,
    /// The Unix time at which the latest calibration ended, or `None` for a configured profile.
    pub calibrated_at: Option<Seconds>,
    /// The latest timing of the basket, which may be newer than the calibration.
    pub basket: Option<TimedBasket>,
    /// How well the reference profile fits this host.
    pub reference_fit: Fit,
    /// The measurements behind the pooled calibration. `record` uses them, and so may a later boot.
    pub profile: Option<Arc<Profile>>,
    /// The watched CPUs' busy time since the daemon started, in all modes.
    pub busy_seconds: Option<Seconds>,
    /// The excluded CPUs' busy time, if there are any. It is no part of `busy_seconds`.
    pub unseen_seconds: Option<Seconds>,
    /// The number of online CPUs.
    pub cpus: Option<usize>,
    /// The host's counters under the current mode.
    pub totals: Totals,
    /// Each service's counters, in all modes. Their increases add up to the host's.
    pub services: BTreeMap<String, Service>,
    /// The pod and container names of the services that have any.
    pub identities: Arc<BTreeMap<String, Identity>>,
    /// A probe that is switched off in the config is absent.
    pub probes: BTreeMap<Probe, ProbeHealth>,
    pub overhead_seconds: BTreeMap<Overhead, Seconds>,
    /// The most overhead that can have fallen on one CPU, less what the budget does not cover.
    pub busiest_overhead_seconds: Option<Seconds>,
    /// The share of one CPU that mitax may spend.
    pub budget_ratio: Ratio,
}

impl Snapshot {
    /// Returns whether the counters have not been reset since `earlier`. Each mode has its own, and
    /// all start again with the monitor.
    pub fn continues(&self, earlier: &Self) -> bool {
        earlier.host.mitigations.mode == self.host.mitigations.mode
            && earlier.busy_seconds <= self.busy_seconds
    }

    /// Returns the host's activity since `earlier`. `bill` must cover the same time.
    pub fn activity_since(&self, earlier: &Self, bill: &Bill) -> Activity {
        let [before, now] = [earlier, self].map(|it| &it.totals);
        let events =
            self.counted(|event| now.events[&event] - before.events.get(&event).unwrap_or(&0.0));
        let latencies = now.latencies.since(&before.latencies);
        let activity = |profile| Activity::new(bill, &events, &latencies, profile, true);
        self.profile.as_deref().map(activity).unwrap_or_default()
    }

    /// Returns a service's activity between two readings. `bill` must cover the same time.
    pub fn service_activity(&self, [before, now]: [&Service; 2], bill: &Bill) -> Activity {
        let events = self.counted(|event| now.events[event] - before.events[event]);
        let latencies = now.latencies.since(&before.latencies);
        let activity = |profile| Activity::new(bill, &events, &latencies, profile, false);
        self.profile.as_deref().map(activity).unwrap_or_default()
    }

    /// Returns the `amount` of each event that the host counts. The others are unknown.
    pub fn counted(&self, amount: impl Fn(Event) -> f64) -> Events {
        let counted = self.totals.events.keys();
        counted
            .map(|&it| (it, Estimate::exact(amount(it))))
            .collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Totals {
    /// The tax is `None` until something is measured, or if no active mechanism can be priced.
    pub tax: Option<TaxCounters>,
    /// The event counts, and the sampled times in seconds.
    pub events: BTreeMap<Event, f64>,
    /// How often each mechanism ran, by the event that made it run.
    pub mechanism_events: BTreeMap<(Mechanism, Event), Count>,
    pub latencies: Latencies,
    /// The round trips of a null syscall that calibration timed.
    pub syscall_boundary: Option<Histogram>,
}

/// The service that stands for all those past the cap, and for those gone before they had a name.
/// No cgroup has this name, since theirs start with a slash.
pub const OVERFLOW_SERVICE: &str = "other";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Service {
    pub cpu_seconds: Seconds,
    pub tax: Option<TaxCounters>,
    /// The CPU time of the tasks that opted in to `ssbd`, `stibp` or `ibpb`.
    pub exposed_seconds: BTreeMap<Mechanism, Seconds>,
    pub events: EnumMap<Event, f64>,
    /// These samples cover only the last few minutes, and so are no counter.
    pub sites: Arc<Sites>,
    pub latencies: Arc<Latencies>,
}

impl Service {
    /// Returns whether the counters have not been reset, as when a service expires and comes back.
    pub fn continues(&self, earlier: &Self) -> bool {
        earlier.cpu_seconds <= self.cpu_seconds
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ProbeHealth {
    pub up: bool,
    /// The share of recent time for which the probe was attached.
    pub duty_ratio: Ratio,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum Probe {
    Syscall,
    ContextSwitch,
    TlbFlush,
    PageFault,
    Sampler,
    Calibration,
}

/// A part of mitax's own cost. The parts are disjoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Overhead {
    /// The counting and timing probes: each event that they slow down, and attaching them.
    Windows,
    Sampler,
    Calibration,
    Daemon,
}
