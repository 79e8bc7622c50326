//! Holds calibration's timings and samples, before they are turned into prices.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Breakdown, Region};
use crate::assumptions::TIMING_DRIFT;
use crate::mechanism::{Experiment, Operation};
use crate::stats::{Count, Estimate, Seconds, medians};

/// The timings of the microbenchmarks that could run, all scaled to one CPU speed.
pub type Basket = BTreeMap<Operation, Round>;

/// The cost of one round of an operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Round {
    /// The bounds of this time are the quartiles of the faster half of many batches.
    pub seconds: Estimate<Seconds>,
    pub page_faults: Count,
}

/// One timing of the whole basket.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TimedBasket {
    pub rounds: Basket,
    /// Whether its syscalls went through a seccomp filter.
    pub filtered: bool,
}

impl TimedBasket {
    /// Returns the wide yardstick's time over the plain one's, which is least when the SMT sibling
    /// is idle.
    pub(crate) fn contention(&self) -> Option<f64> {
        let [clock, core] = self.yardsticks()?;
        Some(core / clock)
    }

    /// Returns the CPU's slowness as the geometric mean of the two yardsticks' times.
    pub(crate) fn pace(&self) -> Option<f64> {
        let [clock, core] = self.yardsticks()?;
        Some((clock * core).sqrt())
    }

    pub(crate) fn at_pace(&self, pace: f64) -> Basket {
        let (mut rounds, slowness) = (self.rounds.clone(), pace / self.pace().unwrap_or(pace));
        for round in rounds.values_mut() {
            round.seconds = round.seconds * slowness;
        }
        rounds
    }

    fn yardsticks(&self) -> Option<[f64; 2]> {
        let seconds = |it| Some(self.rounds.get(&it)?.seconds.value).filter(|it| *it > 1e-12);
        Some([
            seconds(Operation::Yardstick)?,
            seconds(Operation::WideYardstick)?,
        ])
    }
}

/// One design of core in a hybrid CPU.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CoreKind {
    pub name: String,
    /// The number of watched CPUs of this kind.
    pub cpus: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measurements {
    pub basket: Basket,
    /// An experiment that could not run is absent.
    pub timings: BTreeMap<Experiment, Estimate<Seconds>>,
    pub breakdowns: BTreeMap<Experiment, Breakdown>,
    /// Whether calibration inherited a seccomp filter, which is in its syscalls but is not tax.
    pub filtered: bool,
    /// The kind of core that these were measured on, if the CPU is hybrid.
    pub core: Option<CoreKind>,
    /// The measurements on the other kinds of core. One that could not be calibrated has no
    /// timings.
    pub other_cores: Vec<Self>,
}

impl Measurements {
    pub fn timing(&self, experiment: Experiment) -> Option<Estimate<Seconds>> {
        self.timings.get(&experiment).copied()
    }

    pub(crate) fn operation(&self, operation: Operation) -> Option<Estimate<Seconds>> {
        Some(self.basket.get(&operation)?.seconds)
    }

    pub fn cycle_seconds(&self) -> Option<f64> {
        Some(self.operation(Operation::Yardstick)?.value / f64::from(Operation::YARDSTICK_CYCLES))
    }

    pub fn timed_basket(&self) -> Option<TimedBasket> {
        (!self.basket.is_empty()).then(|| TimedBasket {
            rounds: self.basket.clone(),
            filtered: self.filtered,
        })
    }

    pub(crate) fn on_each_kind(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.other_cores)
    }

    /// Returns the measurements from the same kind of core as `like`.
    pub(crate) fn on_kind_of(&self, like: &Self) -> Option<&Self> {
        self.on_each_kind()
            .find(|it| it.core_name() == like.core_name() && !it.timings.is_empty())
    }

    pub(crate) fn core_name(&self) -> Option<&str> {
        Some(&self.core.as_ref()?.name)
    }

    /// Returns whether this core is superscalar, as every server's is.
    pub fn overlaps_instructions(&self) -> bool {
        let seconds = |yardstick| Some(self.operation(yardstick)?.value);
        let both = seconds(Operation::WideYardstick).zip(seconds(Operation::Yardstick));
        both.is_none_or(|(independent, dependent)| independent < 0.99 * dependent)
    }

    /// Pools the calibrations of one boot, given oldest first. Each timing is the median of those
    /// that have it, so a disturbed calibration moves no price and a failed experiment loses none.
    pub fn pooled(calibrations: &[Self]) -> Self {
        let Some(newest) = calibrations.last() else {
            return Self::default();
        };
        let pooled = |kind: &Self| {
            let all = calibrations.iter().flat_map(Self::on_each_kind);
            let alike: Vec<_> = all
                .filter(|it| it.core_name() == kind.core_name())
                .collect();
            kind.pooled_with(&alike)
        };
        Self {
            other_cores: newest.other_cores.iter().map(pooled).collect(),
            ..pooled(newest)
        }
    }

    /// Returns whether these include every timing that `other` has.
    pub fn covers(&self, other: &Self) -> bool {
        other.timings.keys().all(|it| self.timings.contains_key(it))
    }

    /// Pools `alike`, which are from one kind of core and include this calibration.
    fn pooled_with(&self, alike: &[&Self]) -> Self {
        let mut pooled = Self {
            core: self.core.clone(),
            ..Self::default()
        };
        let null_syscall = |it: &Self| it.timing(Experiment::NullSyscall);
        let usual = medians(alike.iter().filter_map(|it| null_syscall(it))) * TIMING_DRIFT;
        for one in alike {
            pooled.timings.extend(&one.timings);
            pooled.basket.extend(&one.basket);
            pooled.filtered |= one.filtered;
            // Whatever slowed a calibration, such as a tracer, is in its samples too.
            let is_disturbed = null_syscall(one).is_some_and(|it| it.value > usual.upper);
            for (&experiment, breakdown) in one.breakdowns.iter().filter(|_| !is_disturbed) {
                let sum = pooled.breakdowns.entry(experiment).or_default();
                sum.0 = sum
                    .0
                    .map(|region, count| count.saturating_add(breakdown.0[region]));
            }
        }
        for (&experiment, seconds) in &mut pooled.timings {
            *seconds = medians(alike.iter().filter_map(|it| it.timing(experiment)));
        }
        for (&operation, round) in &mut pooled.basket {
            round.seconds = medians(alike.iter().filter_map(|it| it.operation(operation)));
        }
        pooled
    }

    /// Returns the seconds that one operation spends in `region`.
    pub(crate) fn time_in(
        &self,
        experiment: Experiment,
        region: Region,
    ) -> Option<Estimate<Seconds>> {
        Some(self.timing(experiment)? * self.breakdowns.get(&experiment)?.share(region)?)
    }
}
