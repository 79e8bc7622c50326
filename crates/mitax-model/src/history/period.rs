//! The work and the tax of one stretch of time.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Sub;

use serde::{Deserialize, Serialize};

use crate::estimate::{Estimate, Ratio, Seconds};
use crate::event::Event;
use crate::mechanism::Mechanism;
use crate::snapshot::Snapshot;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Period {
    pub seconds: f64,
    pub busy_seconds: f64,
    pub tax: Option<Estimate<Seconds>>,
    /// The tax of each, in seconds.
    pub mechanisms: BTreeMap<Mechanism, f64>,
    /// Occurrences, and sampled time.
    pub events: BTreeMap<Event, f64>,
}

/// What the host or one service did, whatever it cost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workload {
    pub cpu_seconds: f64,
    pub events: BTreeMap<Event, f64>,
}

impl Period {
    /// Both snapshots are of one run of the daemon, under one mode.
    pub(super) fn between(earlier: &Snapshot, later: &Snapshot, seconds: f64) -> Self {
        let (from, to) = (&earlier.totals, &later.totals);
        let paid = from.tax.clone().unwrap_or_default();
        let mut period = Self {
            seconds,
            busy_seconds: later.busy_seconds.unwrap_or(0.0) - earlier.busy_seconds.unwrap_or(0.0),
            ..Self::default()
        };
        if let Some(tax) =
            (to.tax.as_ref()).filter(|tax| !tax.stood_still_since(&paid, &later.host))
        {
            period.tax = Some(tax.total.each_with(paid.total, f64::sub));
            for (mechanism, seconds) in &tax.mechanisms {
                let before = paid.mechanisms.get(mechanism).map_or(0.0, |old| old.value);
                period.mechanisms.insert(*mechanism, seconds.value - before);
            }
        }
        for (event, amount) in to.events.iter().chain(&to.sampled) {
            let before = from.events.get(event).or(from.sampled.get(event));
            (period.events).insert(*event, amount - before.unwrap_or(&0.0));
        }
        period
    }

    pub(super) fn sum(periods: &[Self]) -> Self {
        let mut sum = Self::default();
        for period in periods {
            sum.extend(period);
        }
        sum
    }

    /// Time whose tax or syscalls are unknown would dilute the rest, so it gives way.
    pub(super) fn extend(&mut self, later: &Self) {
        let known = |period: &Self| {
            (
                period.tax.is_some(),
                period.events.contains_key(&Event::Syscall),
            )
        };
        match known(later).cmp(&known(self)) {
            Ordering::Less => return,
            Ordering::Greater => *self = Self::default(),
            Ordering::Equal => {}
        }
        self.seconds += later.seconds;
        self.busy_seconds += later.busy_seconds;
        if let Some(tax) = later.tax {
            *self.tax.get_or_insert_default() += tax;
        }
        for (&mechanism, seconds) in &later.mechanisms {
            *self.mechanisms.entry(mechanism).or_default() += seconds;
        }
        for (&event, amount) in &later.events {
            *self.events.entry(event).or_default() += amount;
        }
    }

    pub fn tax_share(&self) -> Option<Estimate<Ratio>> {
        self.tax?
            .over(Estimate::<Seconds>::exact(self.busy_seconds))
    }

    pub fn workload(&self) -> Workload {
        Workload {
            cpu_seconds: self.busy_seconds,
            events: self.events.clone(),
        }
    }
}

impl Workload {
    pub(super) fn fade(&mut self, factor: f64) {
        self.cpu_seconds *= factor;
        for amount in self.events.values_mut() {
            *amount *= factor;
        }
    }

    /// `None` where entries were not counted.
    pub(crate) fn entries(&self) -> Option<f64> {
        let counts = Event::ENTRIES.iter().map(|event| self.events.get(event));
        counts.sum()
    }
}
