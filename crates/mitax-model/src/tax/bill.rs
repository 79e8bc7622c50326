//! Defines the tax of one stretch of time. Every view takes its figures and bounds from here.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Sum;

use serde::{Deserialize, Serialize};

use crate::host::Host;
use crate::mechanism::{Mechanism, Policy};
use crate::stats::{Count, Estimate, Ratio, Seconds};

/// A share of CPU time, or `None` if it is unknown.
pub type Share = Option<Estimate<Ratio>>;

/// The tax of a host, a service, a recorded run or a predicted run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bill {
    pub wall_seconds: Seconds,
    pub cpu_seconds: Seconds,
    /// The priced tax, or `None` if it is unknown. Its bounds are not the sum of the mechanisms'.
    pub tax_seconds: Option<Estimate<Seconds>>,
    pub mechanism_seconds: BTreeMap<Mechanism, Estimate<Seconds>>,
    /// These mechanisms are active, but the tax lacks all or part of their cost.
    pub unpriced: BTreeSet<Mechanism>,
}

impl Bill {
    pub fn share(&self) -> Share {
        self.over_cpu(self.tax_seconds?)
    }

    /// Returns a mechanism's tax, capped at the total, which a stored bill's bounds can exceed.
    pub fn seconds_of(&self, mechanism: Mechanism) -> Option<Estimate<Seconds>> {
        Some(
            self.mechanism_seconds
                .get(&mechanism)?
                .at_most(self.tax_seconds?.upper),
        )
    }

    pub fn share_of(&self, mechanism: Mechanism) -> Share {
        self.over_cpu(self.seconds_of(mechanism)?)
    }

    /// Returns the active mechanisms that have no line because their cost is part of `boundary`.
    pub fn within_boundary(&self, host: &Host) -> impl Iterator<Item = Mechanism> {
        let has_line = |name| self.mechanism_seconds.contains_key(&name);
        host.mitigations
            .mechanisms
            .iter()
            .filter(move |it| it.policy == Policy::Always && has_line(Mechanism::Boundary))
            .map(|it| it.name)
            .filter(move |&name| !has_line(name) && !self.unpriced.contains(&name))
    }

    /// Returns how many CPUs the tax kept busy.
    pub fn tax_cpus(&self) -> Option<Estimate<Count>> {
        self.tax_seconds?.over(self.wall_seconds.into())
    }

    pub fn busy_cpus(&self) -> f64 {
        self.cpu_seconds / self.wall_seconds
    }

    /// Returns the most expensive mechanism, or `None` if none costs anything.
    pub fn main_mechanism(&self) -> Option<Mechanism> {
        largest(
            self.mechanism_seconds
                .iter()
                .map(|(&name, seconds)| (name, seconds.value)),
        )
    }

    /// Adds another bill to this one. The tax becomes unknown if either is.
    pub fn merge(&mut self, other: &Self) {
        self.wall_seconds += other.wall_seconds;
        self.cpu_seconds += other.cpu_seconds;
        self.unpriced.extend(&other.unpriced);
        self.tax_seconds = self.tax_seconds.zip(other.tax_seconds).map(|(a, b)| a + b);
        for (&name, &seconds) in &other.mechanism_seconds {
            *self.mechanism_seconds.entry(name).or_default() += seconds;
        }
        if self.tax_seconds.is_none() {
            self.mechanism_seconds.clear();
        }
    }

    pub(crate) fn mean(bills: &[&Self]) -> Self {
        let sum: Self = bills.iter().copied().sum();
        sum.times((bills.len() as f64).recip())
    }

    /// Scales the wall time, the CPU time and the tax by `factor`.
    pub fn times(mut self, factor: f64) -> Self {
        (self.wall_seconds, self.cpu_seconds) =
            (self.wall_seconds * factor, self.cpu_seconds * factor);
        self.map_tax(|seconds| seconds * factor)
    }

    /// Lowers each upper bound to the CPU time that the tax is a part of.
    pub(super) fn within(self, cpu_seconds: Seconds) -> Self {
        self.map_tax(|seconds| seconds.upper_at_most(cpu_seconds.0))
    }

    pub(super) fn map_tax(
        mut self,
        change: impl Fn(Estimate<Seconds>) -> Estimate<Seconds>,
    ) -> Self {
        for seconds in self
            .mechanism_seconds
            .values_mut()
            .chain(&mut self.tax_seconds)
        {
            *seconds = change(*seconds);
        }
        self
    }

    fn over_cpu(&self, seconds: Estimate<Seconds>) -> Share {
        Some(seconds.over(self.cpu_seconds.into())?.at_most(1.0))
    }
}

impl<'a> Sum<&'a Self> for Bill {
    fn sum<Parts: Iterator<Item = &'a Self>>(mut parts: Parts) -> Self {
        let mut sum = parts.next().cloned().unwrap_or_default();
        parts.for_each(|part| sum.merge(part));
        sum
    }
}

/// Returns the name of the largest amount, or `None` if none is above zero.
pub fn largest<Name>(amounts: impl Iterator<Item = (Name, f64)>) -> Option<Name> {
    let positive = amounts.filter(|(_, amount)| *amount > 0.0);
    Some(positive.max_by(|a, b| a.1.total_cmp(&b.1))?.0)
}
