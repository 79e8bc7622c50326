//! Holds the work and the tax of one stretch of time.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use crate::mechanism::{Call, Event, Events};
use crate::stats::{Estimate, Seconds};
use crate::tax::Bill;
use crate::tax::snapshot::Snapshot;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Period {
    pub bill: Bill,
    /// The count of each event, or its sampled time.
    pub events: BTreeMap<Event, f64>,
}

/// What the host or one service did, whatever it cost.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    pub cpu_seconds: Seconds,
    /// The part of the CPU time that the first release measured, with no time for each kind of
    /// call.
    pub unsampled_seconds: Seconds,
    pub events: BTreeMap<Event, f64>,
}

impl Period {
    /// Returns the work between two snapshots of one run of the daemon, under one mode.
    pub(super) fn between(earlier: &Snapshot, later: &Snapshot, seconds: Seconds) -> Self {
        let busy =
            later.busy_seconds.unwrap_or_default() - earlier.busy_seconds.unwrap_or_default();
        let (from, to) = (&earlier.totals, &later.totals);
        let growth = |(event, amount): (&Event, &f64)| {
            (*event, amount - from.events.get(event).unwrap_or(&0.0))
        };
        Self {
            bill: Bill::of_growth(
                seconds,
                busy,
                [from.tax.as_ref(), to.tax.as_ref()],
                &later.host,
            ),
            events: to.events.iter().map(growth).collect(),
        }
    }

    pub(super) fn sum(periods: &[Self]) -> Self {
        let mut sum = periods.first().cloned().unwrap_or_default();
        for period in periods.iter().skip(1) {
            sum.extend(period);
        }
        sum
    }

    /// Adds a later period. If only one of the two knows its tax or its syscalls, the other is
    /// dropped, since it would dilute the result.
    pub(super) fn extend(&mut self, later: &Self) {
        let known = |period: &Self| {
            (
                period.bill.tax_seconds.is_some(),
                period.events.contains_key(&Event::Syscall),
            )
        };
        match known(later).cmp(&known(self)) {
            Ordering::Less => {}
            Ordering::Greater => self.clone_from(later),
            Ordering::Equal => {
                self.bill.merge(&later.bill);
                for (&event, amount) in &later.events {
                    *self.events.entry(event).or_default() += amount;
                }
            }
        }
    }

    /// Whether it has the time in each kind of call, which the first release did not sample.
    pub(crate) fn has_mix(&self) -> bool {
        self.events.contains_key(&Event::CallSecond(Call::Other))
    }

    pub(super) fn counts(&self) -> Events {
        exact_counts(&self.events, self.bill.cpu_seconds)
    }
}

impl Usage {
    pub(super) fn decay(&mut self, factor: f64) {
        self.cpu_seconds = self.cpu_seconds * factor;
        self.unsampled_seconds = self.unsampled_seconds * factor;
        for amount in self.events.values_mut() {
            *amount *= factor;
        }
    }
}

/// The history does not keep the counts' errors, so they come back as exact.
pub(super) fn exact_counts(events: &BTreeMap<Event, f64>, cpu_seconds: Seconds) -> Events {
    let all = events
        .clone()
        .into_iter()
        .chain([(Event::CpuSecond, cpu_seconds.0)]);
    all.map(|(event, amount)| (event, Estimate::exact(amount)))
        .collect()
}
