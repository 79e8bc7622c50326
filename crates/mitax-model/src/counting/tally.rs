//! Holds what the probes counted for one owner.

use std::ops::AddAssign;

use enum_map::EnumMap;
use serde::{Deserialize, Serialize};

use super::{Samples, sparse};
use crate::mechanism::Event;
use crate::stats::{Count, Seconds};

/// What one owner did in one window. Its times include what mitax added to them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    /// The event counts, and the CPU times as the scheduler charged them.
    #[serde(with = "sparse")]
    pub counts: EnumMap<Event, f64>,
    /// The time on a CPU by the clock, which is what samples measure.
    pub run_seconds: Seconds,
    /// The number and total time of the probes' runs of a fixed loop, which tracks the CPU's speed.
    pub speed_checks: (Count, Seconds),
    pub samples: Samples,
}

impl Tally {
    pub fn cpu_seconds(&self) -> Seconds {
        Seconds(self.counts[Event::CpuSecond])
    }

    pub(super) fn scaled(&self, factor: f64) -> Self {
        Self {
            counts: self.counts.map(|_, count| count * factor),
            run_seconds: self.run_seconds * factor,
            speed_checks: self.speed_checks,
            samples: self.samples.scaled(factor),
        }
    }
}

impl AddAssign<&Self> for Tally {
    fn add_assign(&mut self, other: &Self) {
        for (event, count) in &other.counts {
            self.counts[event] += count;
        }
        self.run_seconds += other.run_seconds;
        self.speed_checks.0 += other.speed_checks.0;
        self.speed_checks.1 += other.speed_checks.1;
        self.samples += &other.samples;
    }
}
