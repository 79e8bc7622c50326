//! Keeps a tax as monotonic counters, and makes the bill for the time between two readings.

use std::collections::{BTreeMap, BTreeSet};

use super::{Bill, largest};
use crate::host::Host;
use crate::mechanism::Mechanism;
use crate::stats::{Running, Seconds};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaxCounters {
    pub total: Running,
    pub mechanisms: BTreeMap<Mechanism, Running>,
    /// These mechanisms had no price in the latest interval that had work.
    pub unpriced: BTreeSet<Mechanism>,
}

impl TaxCounters {
    /// Adds `bill`, which is one of `correlated` in a row that share their random error.
    pub fn add(&mut self, bill: &Bill, correlated: f64) {
        self.total
            .add(bill.tax_seconds.unwrap_or_default(), correlated);
        for (&mechanism, &seconds) in &bill.mechanism_seconds {
            self.mechanisms
                .entry(mechanism)
                .or_default()
                .add(seconds, correlated);
        }
        // An idle interval misses no price, but does not show that none is missing.
        if bill.cpu_seconds.0 > 0.0 {
            self.unpriced.clear();
        }
        self.unpriced.extend(&bill.unpriced);
    }

    pub fn main_mechanism(&self) -> Option<Mechanism> {
        largest(
            self.mechanisms
                .iter()
                .map(|(&name, seconds)| (name, seconds.value)),
        )
    }
}

impl Bill {
    /// Makes the bill for the counters' increase on `host`. They stop once nothing can be priced,
    /// and the tax is then unknown and not zero.
    pub fn of_growth(
        wall_seconds: Seconds,
        cpu_seconds: Seconds,
        [earlier, later]: [Option<&TaxCounters>; 2],
        host: &Host,
    ) -> Self {
        let unknown = Self {
            wall_seconds,
            cpu_seconds,
            unpriced: host.mitigations.names(),
            ..Self::default()
        };
        let none = TaxCounters::default();
        let earlier = earlier.unwrap_or(&none);
        let stood_still = |later: &TaxCounters| {
            later.total.upper <= earlier.total.upper
                && !later.unpriced.is_empty()
                && later.unpriced.is_superset(&unknown.unpriced)
        };
        let Some(later) = later.filter(|later| !stood_still(later)) else {
            return unknown;
        };
        let line = |(name, now): (&Mechanism, &Running)| {
            let then = earlier.mechanisms.get(name).copied().unwrap_or_default();
            (*name, now.since(then))
        };
        let bill = Self {
            tax_seconds: Some(later.total.since(earlier.total)),
            mechanism_seconds: later.mechanisms.iter().map(line).collect(),
            unpriced: later.unpriced.clone(),
            ..unknown
        };
        bill.within(cpu_seconds)
    }
}
