//! Counts samples by the kind of code that they landed in.

use std::ops::AddAssign;

use enum_map::{Enum, EnumMap};
use serde::{Deserialize, Serialize};
use strum::Display;

use super::sparse;
use crate::mechanism::{Call, Event, Thunk};
use crate::stats::{Count, Estimate, Ratio, Seconds, poisson};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Enum, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Region {
    /// User code, which includes the code of this host's guests.
    User,
    /// Gathers and RDRAND are user code too, and are told apart only where microcode slows them.
    Gather,
    RandomNumber,
    /// Kernel code that a timer can interrupt.
    Kernel,
    /// Modules and JIT-compiled BPF, which includes seccomp filters.
    Loaded,
    /// The kernel's loops that copy or clear memory, which take few branches however long they run.
    Copy,
    /// The place where samples land that fell due in a syscall's entry or exit code.
    SyscallEdge,
    /// The place where samples land that fell due in a fault's entry code.
    FaultEdge,
    /// The places where samples land that fell due in other code with interrupts off.
    InterruptsOff,
    /// A thunk, with its target's first two instructions if it works by a misprediction.
    #[strum(to_string = "{0}")]
    Thunk(Thunk),
}

impl Region {
    /// Returns the events that are measured by sampling, each with its region.
    pub fn sampled_events() -> impl Iterator<Item = (Event, Self)> {
        let thunks = (0..Thunk::LENGTH).map(Thunk::from_usize);
        thunks
            .map(|thunk| (Event::ThunkSecond(thunk), Self::Thunk(thunk)))
            .chain([(Event::InterruptsOffSecond, Self::InterruptsOff)])
    }

    pub fn is_kernel(self) -> bool {
        !matches!(self, Self::User | Self::Gather | Self::RandomNumber)
    }

    pub(crate) fn is_interruptible_kernel(self) -> bool {
        matches!(
            self,
            Self::Kernel | Self::Loaded | Self::Copy | Self::Thunk(_)
        )
    }

    /// Returns whether this region's time counts towards [`Event::CallSecond`]. Copying does only
    /// for process calls, since the basket's fork copies memory too.
    pub fn is_part_of(self, call: Call) -> bool {
        match self {
            Self::SyscallEdge | Self::FaultEdge => false,
            Self::Copy => call == Call::Process,
            _ => self.is_kernel(),
        }
    }
}

/// The number of one steady loop's samples in each region.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Breakdown(pub EnumMap<Region, u32>);

impl Breakdown {
    pub fn count(&self, region: Region) -> Count {
        Count(self.0[region].into())
    }

    pub fn total(&self) -> Count {
        self.count_where(|_| true)
    }

    pub fn in_interruptible_kernel(&self) -> Count {
        self.count_where(Region::is_interruptible_kernel)
    }

    fn count_where(&self, is_wanted: impl Fn(Region) -> bool) -> Count {
        let regions = self.0.iter().filter(|&(region, _)| is_wanted(region));
        regions.map(|(region, _)| self.count(region)).sum()
    }

    pub fn share(&self, region: Region) -> Option<Estimate<Ratio>> {
        self.share_where(|other| other == region)
    }

    pub fn share_where(&self, is_wanted: impl Fn(Region) -> bool) -> Option<Estimate<Ratio>> {
        let count = self.count_where(is_wanted);
        let share = poisson(count).over(Estimate::<Count>::exact(self.total().0))?;
        Some(share.at_most(1.0))
    }
}

/// Samples of live work. Each is weighted by its period, since the sampler's rate varies.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Samples {
    pub count: Count,
    #[serde(with = "sparse")]
    regions: EnumMap<Region, f64>,
    /// The kernel's part of the same time, by kind of call.
    #[serde(with = "sparse")]
    calls: EnumMap<Call, f64>,
    /// The time on the way into each kind of call, which is not in `calls`.
    #[serde(with = "sparse")]
    entries: EnumMap<Call, f64>,
    sum_squared_weights: f64,
}

impl Samples {
    /// Adds one sample. `call` is what its task was in the kernel for, if it was there.
    pub fn record(&mut self, region: Region, call: Option<Call>, Seconds(weight): Seconds) {
        self.count += Count(1.0);
        self.regions[region] += weight;
        self.sum_squared_weights += weight * weight;
        match (call, region) {
            (Some(call), Region::SyscallEdge | Region::FaultEdge) => self.entries[call] += weight,
            (Some(call), _) if region.is_part_of(call) => self.calls[call] += weight,
            _ => {}
        }
    }

    pub(super) fn scaled(&self, factor: f64) -> Self {
        Self {
            count: self.count,
            regions: self.regions.map(|_, seconds| seconds * factor),
            calls: self.calls.map(|_, seconds| seconds * factor),
            entries: self.entries.map(|_, seconds| seconds * factor),
            sum_squared_weights: self.sum_squared_weights * factor * factor,
        }
    }

    /// Keeps the `work` seconds of idle CPUs' samples that went to interrupts. Plain kernel code
    /// cannot be told from the idle loop, so it gets the time that the other regions leave.
    pub(super) fn without_idle_loop(&self, work: Seconds) -> Self {
        let mut rest = Self {
            regions: self.regions,
            ..Self::default()
        };
        rest.regions[Region::Kernel] = 0.0;
        rest.regions[Region::Kernel] = (work - rest.seconds()).0.max(0.0);
        rest.calls[Call::Other] = rest.seconds().0;
        let weight = self.seconds().0 / self.effective_count().max(1.0);
        rest.sum_squared_weights = rest.seconds().0 * weight.max(f64::EPSILON);
        rest
    }

    pub fn seconds(&self) -> Seconds {
        self.seconds_where(|_| true)
    }

    pub fn seconds_where(&self, is_wanted: impl Fn(Region) -> bool) -> Seconds {
        let wanted = self.regions.iter().filter(|&(region, _)| is_wanted(region));
        Seconds(wanted.map(|(_, seconds)| seconds).sum())
    }

    pub(super) fn seconds_in(&self, call: Call) -> Seconds {
        Seconds(self.calls[call])
    }

    /// Returns the share of the time that is spent in, or entering, the calls counted as this kind.
    pub(super) fn share_behind(&self, counted: Call) -> f64 {
        let behind = |call: Call| self.calls[call] + self.entries[call];
        let seconds: f64 = counted.parts().map(behind).sum();
        seconds / self.seconds().0.max(f64::EPSILON)
    }

    /// Returns Kish's effective sample size.
    pub(super) fn effective_count(&self) -> f64 {
        self.seconds().0.powi(2) / self.sum_squared_weights.max(f64::MIN_POSITIVE)
    }
}

impl AddAssign<&Self> for Samples {
    fn add_assign(&mut self, other: &Self) {
        self.count += other.count;
        self.sum_squared_weights += other.sum_squared_weights;
        for (region, seconds) in other.regions {
            self.regions[region] += seconds;
        }
        for call in Call::all() {
            self.calls[call] += other.calls[call];
            self.entries[call] += other.entries[call];
        }
    }
}
