//! What calibration found, before any of it is turned into prices.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Breakdown, Region};
use crate::mechanism::{Experiment, Operation};
use crate::stats::{Count, Estimate, Seconds};

/// The operations that could run, all at one speed of the CPU.
pub type Basket = BTreeMap<Operation, Round>;

/// One round of an operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Round {
    /// Its bounds are the quartiles of the faster half of many batches.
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
    /// The wide yardstick over the plain one. It is least when the core's other thread is idle.
    pub(crate) fn contention(&self) -> Option<f64> {
        let [clock, core] = self.yardsticks()?;
        Some(core / clock)
    }

    /// How slow the CPU was. Real code's speed lies between that of the two yardsticks.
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
    /// How many of the watched CPUs are of it.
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
    /// Where all of the above was measured, if the CPU is hybrid.
    pub core: Option<CoreKind>,
    /// The same for each other kind of core. One that could not be calibrated has no timings.
    pub other_cores: Vec<Self>,
}

impl Measurements {
    pub fn timing(&self, experiment: Experiment) -> Option<Estimate<Seconds>> {
        self.timings.get(&experiment).copied()
    }

    pub(crate) fn operation(&self, operation: Operation) -> Option<Estimate<Seconds>> {
        Some(self.basket.get(&operation)?.seconds)
    }

    pub(crate) fn cycle_seconds(&self) -> Option<f64> {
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

    /// The part that was measured on the same kind of core as `like`.
    pub(crate) fn on_kind_of(&self, like: &Self) -> Option<&Self> {
        (self.on_each_kind())
            .find(|it| it.core_name() == like.core_name() && !it.timings.is_empty())
    }

    pub(crate) fn core_name(&self) -> Option<&str> {
        Some(&self.core.as_ref()?.name)
    }

    /// Keeps the old result of an experiment that failed this time.
    pub fn update(&mut self, newer: Self) {
        // A change of the allowed CPUs has put another kind first.
        if newer.core.is_some() && newer.core_name() != self.core_name() {
            *self = Self::default();
        }
        if !newer.basket.is_empty() {
            self.basket = newer.basket;
        }
        self.timings.extend(newer.timings);
        self.breakdowns.extend(newer.breakdowns);
        self.filtered |= newer.filtered;
        self.core = newer.core.or(self.core.take());
        for newer in newer.other_cores {
            let mut kinds = self.other_cores.iter_mut();
            match kinds.find(|it| it.core_name() == newer.core_name()) {
                Some(kept) => kept.update(newer),
                None => self.other_cores.push(newer),
            }
        }
    }

    /// The seconds of one operation that are spent in `region`.
    pub(crate) fn time_in(
        &self,
        experiment: Experiment,
        region: Region,
    ) -> Option<Estimate<Seconds>> {
        Some(self.timing(experiment)? * self.breakdowns.get(&experiment)?.share(region)?)
    }
}
