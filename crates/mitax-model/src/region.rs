//! Where a sample landed.

use std::ops::Add;

use enum_map::{Enum, EnumMap};
use serde::{Deserialize, Serialize};

use crate::estimate::{Count, Estimate, Ratio};
use crate::event::Event;
use crate::statistics::poisson;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Enum)]
#[serde(rename_all = "snake_case")]
pub enum Region {
    User,
    /// Kernel code that a timer can interrupt.
    Kernel,
    /// Modules and compiled BPF, seccomp filters among it.
    Loaded,
    /// Where the samples that fell due in a syscall's entry and exit code pile up.
    SyscallEdge,
    /// The same for a fault's entry code.
    FaultEdge,
    /// Where they pile up after other code that runs with interrupts off.
    InterruptsOff,
    /// Each thunk, with its target's first two instructions if it works by a misprediction.
    Retpoline,
    ReturnThunk,
    ItsThunk,
    CallDepth,
}

impl Region {
    /// The events that are counted by sampling, each with the regions that make it up.
    pub const SAMPLED_EVENTS: [(Event, &[Self]); 5] = [
        (Event::RetpolineSecond, &[Self::Retpoline]),
        (Event::ReturnThunkSecond, &[Self::ReturnThunk]),
        (Event::ItsThunkSecond, &[Self::ItsThunk]),
        (Event::CallDepthSecond, &[Self::CallDepth]),
        (Event::InterruptsOffSecond, &[Self::InterruptsOff]),
    ];
    pub const INTERRUPTIBLE_KERNEL: &[Self] = &[
        Self::Kernel,
        Self::Loaded,
        Self::Retpoline,
        Self::ReturnThunk,
        Self::ItsThunk,
        Self::CallDepth,
    ];
}

/// How many samples of one steady loop landed in each region.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Breakdown(pub EnumMap<Region, u32>);

impl Breakdown {
    pub fn count(&self, regions: &[Region]) -> f64 {
        regions
            .iter()
            .map(|&region| f64::from(self.0[region]))
            .sum()
    }

    pub fn total(&self) -> f64 {
        self.0.values().map(|&count| f64::from(count)).sum()
    }

    pub fn share(&self, regions: &[Region]) -> Option<Estimate<Ratio>> {
        let share = poisson(self.count(regions)).over(Estimate::<Count>::exact(self.total()))?;
        Some(share.at_most(1.0))
    }
}

/// Samples of live work, whose period changes as the budget does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Samples {
    count: EnumMap<Region, f64>,
    seconds: EnumMap<Region, f64>,
}

impl Samples {
    pub fn record(&mut self, region: Region, count: f64, seconds: f64) {
        self.count[region] += count;
        self.seconds[region] += seconds;
    }

    pub fn scaled(mut self, factor: f64) -> Self {
        for seconds in self.seconds.values_mut() {
            *seconds *= factor;
        }
        self
    }

    pub fn count(&self) -> f64 {
        self.count.values().sum()
    }

    pub fn seconds(&self) -> f64 {
        self.seconds.values().sum()
    }

    pub fn kernel_seconds(&self) -> f64 {
        self.seconds() - self.seconds[Region::User]
    }

    /// The seconds spent in `regions`, with the error of sampling.
    pub fn time_in(&self, regions: &[Region]) -> Estimate<Count> {
        let count: f64 = regions.iter().map(|&region| self.count[region]).sum();
        let seconds: f64 = regions.iter().map(|&region| self.seconds[region]).sum();
        let each = if count > 0.0 {
            seconds / count
        } else {
            self.seconds() / self.count().max(1.0)
        };
        poisson(count) * each
    }
}

impl Add for Samples {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        for (region, count) in other.count {
            self.record(region, count, other.seconds[region]);
        }
        self
    }
}
