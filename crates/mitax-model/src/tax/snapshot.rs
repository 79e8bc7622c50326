//! Everything that the daemon has measured up to one moment. It never changes once it is published.
//!
//! Totals never fall. What could not be measured is absent.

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
    /// It pools this mode's calibrations, and prices the events.
    pub calibration: Calibration,
    /// The history needs each by itself, since their spread says whether a price has moved.
    pub latest_calibration: Calibration,
    /// When the latest one ended, as Unix time. It is `None` for a profile that was given.
    pub calibrated_at: Option<Seconds>,
    /// The latest, which may be newer than the calibration.
    pub basket: Option<TimedBasket>,
    /// Of the reference that prices it.
    pub reference_fit: Fit,
    /// All that the pooled calibration rests on. `record` uses it, and so may a later boot.
    pub profile: Option<Arc<Profile>>,
    /// Since the daemon started, whatever the mode.
    pub busy_seconds: Option<Seconds>,
    /// The same for the excluded CPUs, if there are any. It is no part of the other.
    pub unseen_seconds: Option<Seconds>,
    /// Those that are online.
    pub cpus: Option<usize>,
    /// Under the current mode.
    pub totals: Totals,
    /// By name, whatever the mode. They are disjoint, and their growth adds up to the host's.
    pub services: BTreeMap<String, Service>,
    /// Of the services that have one.
    pub identities: Arc<BTreeMap<String, Identity>>,
    /// A probe that is switched off in the config is absent.
    pub probes: BTreeMap<Probe, ProbeHealth>,
    pub overhead_seconds: BTreeMap<Overhead, Seconds>,
    /// As much of that as can have fallen on one CPU, less what the budget does not cover.
    pub busiest_overhead_seconds: Option<Seconds>,
    /// The share of one CPU that mitax may spend.
    pub budget_ratio: Ratio,
}

impl Snapshot {
    /// Each mode has counters of its own, and all of them start again with the monitor.
    pub fn continues(&self, earlier: &Self) -> bool {
        earlier.host.mitigations.mode == self.host.mitigations.mode
            && earlier.busy_seconds <= self.busy_seconds
    }

    /// Returns the host's activity since `earlier`, for which time `bill` is its bill.
    pub fn activity_since(&self, earlier: &Self, bill: &Bill) -> Activity {
        let [before, now] = [earlier, self].map(|it| &it.totals);
        let events =
            self.counted(|event| now.events[&event] - before.events.get(&event).unwrap_or(&0.0));
        let latencies = now.latencies.since(&before.latencies);
        let activity = |profile| Activity::of(bill, &events, &latencies, profile, true);
        self.profile.as_deref().map(activity).unwrap_or_default()
    }

    /// Does the same for the time between two readings of one service.
    pub fn service_activity(&self, [before, now]: [&Service; 2], bill: &Bill) -> Activity {
        let events = self.counted(|event| now.events[event] - before.events[event]);
        let latencies = now.latencies.since(&before.latencies);
        let activity = |profile| Activity::of(bill, &events, &latencies, profile, false);
        self.profile.as_deref().map(activity).unwrap_or_default()
    }

    /// Returns the `amount` of each event. One that is not counted on the host is unknown for each service too.
    pub fn counted(&self, amount: impl Fn(Event) -> f64) -> Events {
        let counted = self.totals.events.keys();
        counted
            .map(|&it| (it, Estimate::exact(amount(it))))
            .collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Totals {
    /// `None` until something has been measured, or if nothing that is active can be priced.
    pub tax: Option<TaxCounters>,
    /// Occurrences, and sampled time.
    pub events: BTreeMap<Event, f64>,
    /// How often each mechanism ran, by the event that made it run.
    pub mechanism_events: BTreeMap<(Mechanism, Event), Count>,
    pub latencies: Latencies,
    /// Round trips of a null syscall, from calibration.
    pub syscall_boundary: Option<Histogram>,
}

/// The service that stands for all those past the cap, and for those gone before they had a name.
/// No cgroup has this name, since theirs start with a slash.
pub const OVERFLOW_SERVICE: &str = "other";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Service {
    pub cpu_seconds: Seconds,
    pub tax: Option<TaxCounters>,
    /// CPU time of tasks that opted in to `ssbd`, `stibp` or `ibpb`.
    pub exposed_seconds: BTreeMap<Mechanism, Seconds>,
    pub events: EnumMap<Event, f64>,
    /// Of the last few minutes, and so no total.
    pub sites: Arc<Sites>,
    pub latencies: Arc<Latencies>,
}

impl Service {
    /// One that has expired and come back has counted from zero again.
    pub fn continues(&self, earlier: &Self) -> bool {
        earlier.cpu_seconds <= self.cpu_seconds
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ProbeHealth {
    pub up: bool,
    /// The share of recent time that it was attached for.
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

/// Where mitax's own cost goes. The parts are disjoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Overhead {
    /// The counting and timing probes: each event that they slow down, and attaching them.
    Windows,
    Sampler,
    Calibration,
    Daemon,
}
