//! Where a sample landed.

use std::ops::Add;

use enum_map::{Enum, EnumMap};
use strum::Display;

use crate::mechanism::{Call, Event, Thunk};
use crate::stats::{Count, Estimate, Ratio, Seconds, poisson};

/// Of a mix, as a share of all the samples.
const LEAST_SHIFT: f64 = 0.1;
/// The logarithm of a likelihood ratio. Chance gives it about once in ten million times, and a host
/// tests 30 kinds of work in each of hundreds of services.
const LEAST_SURPRISE: f64 = 15.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Enum)]
#[strum(serialize_all = "snake_case")]
pub enum Region {
    /// With the code of this host's guests.
    User,
    /// These two are user code too. They are told apart only where microcode slows them.
    Gather,
    RandomNumber,
    /// Kernel code that a timer can interrupt.
    Kernel,
    /// Modules and compiled BPF, seccomp filters among it.
    Loaded,
    /// The kernel's loops that copy or clear memory, which take few branches however long they run.
    Copy,
    /// Where the samples that fell due in a syscall's entry and exit code pile up.
    SyscallEdge,
    /// The same for a fault's entry code.
    FaultEdge,
    /// Where they pile up after other code that runs with interrupts off.
    InterruptsOff,
    /// Each thunk, with its target's first two instructions if it works by a misprediction.
    #[strum(to_string = "{0}")]
    Thunk(Thunk),
}

impl Region {
    /// The events that are counted by sampling, each with its region.
    pub fn sampled_events() -> impl Iterator<Item = (Event, Self)> {
        let thunks = (0..Thunk::LENGTH).map(Thunk::from_usize);
        (thunks.map(|thunk| (Event::ThunkSecond(thunk), Self::Thunk(thunk))))
            .chain([(Event::InterruptsOffSecond, Self::InterruptsOff)])
    }

    pub fn is_kernel(self) -> bool {
        !matches!(self, Self::User | Self::Gather | Self::RandomNumber)
    }

    fn is_interruptible_kernel(self) -> bool {
        matches!(
            self,
            Self::Kernel | Self::Loaded | Self::Copy | Self::Thunk(_)
        )
    }

    /// Whether its time is part of [`Event::CallSecond`]. The basket's fork copies memory too.
    pub fn is_part_of(self, call: Call) -> bool {
        match self {
            Self::SyscallEdge | Self::FaultEdge => false,
            Self::Copy => call == Call::Process,
            _ => self.is_kernel(),
        }
    }
}

/// How many samples of one steady loop landed in each region.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Breakdown(pub EnumMap<Region, u32>);

impl Breakdown {
    pub fn count(&self, region: Region) -> Count {
        Count(self.0[region].into())
    }

    pub fn total(&self) -> Count {
        self.0.values().map(|&count| Count(count.into())).sum()
    }

    pub fn in_interruptible_kernel(&self) -> Count {
        let regions = self
            .0
            .iter()
            .filter(|(region, _)| region.is_interruptible_kernel());
        regions.map(|(region, _)| self.count(region)).sum()
    }

    pub fn share(&self, region: Region) -> Option<Estimate<Ratio>> {
        self.share_where(|other| other == region)
    }

    pub fn share_where(&self, is_wanted: impl Fn(Region) -> bool) -> Option<Estimate<Ratio>> {
        let regions = self.0.iter().filter(|&(region, _)| is_wanted(region));
        let count = regions.map(|(region, _)| self.count(region)).sum();
        let share = poisson(count).over(Estimate::<Count>::exact(self.total().0))?;
        Some(share.at_most(1.0))
    }
}

/// Samples of live work, whose period changes as the budget does.
#[derive(Clone, Copy, Debug, Default)]
pub struct Samples {
    count: EnumMap<Region, Count>,
    seconds: EnumMap<Region, Seconds>,
    /// Some of the same samples again, by what the kernel was doing.
    calls: EnumMap<Call, (Count, Seconds)>,
    /// Of each sample's seconds.
    squares: f64,
}

impl Samples {
    pub fn record(&mut self, region: Region, count: Count, seconds: Seconds) {
        self.count[region] += count;
        self.seconds[region] += seconds;
        self.squares += seconds.0.powi(2) / count.0.max(f64::MIN_POSITIVE);
    }

    /// One sample, taken while its task was in `call`, or last had been.
    pub fn record_in(&mut self, region: Region, call: Call, seconds: Seconds) {
        self.record(region, Count(1.0), seconds);
        if region.is_part_of(call) {
            self.calls[call].0 += Count(1.0);
            self.calls[call].1 += seconds;
        }
    }

    pub fn scaled(mut self, factor: f64) -> Self {
        self.seconds = self.seconds.map(|_, seconds| seconds * factor);
        self.calls = (self.calls).map(|_, (count, seconds)| (count, seconds * factor));
        self.squares *= factor.powi(2);
        self
    }

    pub fn count(&self) -> Count {
        self.count.values().copied().sum()
    }

    pub fn seconds(&self) -> Seconds {
        self.seconds.values().copied().sum()
    }

    pub fn kernel_seconds(&self) -> Seconds {
        Seconds(self.time_where(Region::is_kernel).value)
    }

    /// The share of the time that was in the kernel. With no samples it may be any.
    pub fn kernel_share(&self) -> Estimate<Ratio> {
        if self.seconds().0 > 0.0 {
            (self.of_known_whole(self.time_where(Region::is_kernel)) * self.seconds().0.recip())
                .retyped()
        } else {
            Estimate::new(0.0, 0.5, 1.0).all_random()
        }
    }

    pub fn time_in_call(&self, call: Call) -> Estimate<Seconds> {
        let (count, seconds) = self.calls[call];
        self.of_known_whole(self.estimate(count, seconds))
    }

    /// Whether some kind of work has a clearly other share of the two.
    pub fn has_another_mix_than(&self, other: &Self) -> bool {
        // CPUs may be sampled at different rates. So many equal samples would say as much.
        let [ours, theirs] = [self, other].map(|it| it.seconds().0.powi(2) / it.squares);
        let (per_our_second, per_their_second) =
            (ours / self.seconds().0, theirs / other.seconds().0);
        let has_moved = |(here, there): (&Seconds, &Seconds)| {
            let (here, there) = (here.0 * per_our_second, there.0 * per_their_second);
            let pooled = (here + there) / (ours + theirs);
            let surprise = |count: f64, of: f64| {
                let part = |seen: f64, expected: f64| {
                    if seen > 0.0 {
                        seen * (seen / expected).ln()
                    } else {
                        0.0
                    }
                };
                part(count, of * pooled) + part(of - count, of * (1.0 - pooled))
            };
            (here / ours - there / theirs).abs() > LEAST_SHIFT
                && surprise(here, ours) + surprise(there, theirs) > LEAST_SURPRISE
        };
        let regions = self.seconds.values().zip(other.seconds.values());
        let calls = (self.calls.values().zip(other.calls.values()))
            .map(|(here, there)| (&here.1, &there.1));
        regions.chain(calls).any(has_moved)
    }

    /// A part that is nearly all of the samples is surer than its count alone would say.
    fn of_known_whole(&self, part: Estimate<Seconds>) -> Estimate<Seconds> {
        let rest = 1.0 - part.value / self.seconds().0.max(f64::MIN_POSITIVE);
        let sureness = rest.max(self.count().0.max(1.0).recip()).sqrt();
        Estimate::around(part.value, part.margins() * sureness).all_random()
    }

    /// The time in all regions, with the error of sampling.
    pub fn time(&self) -> Estimate<Seconds> {
        self.time_where(|_| true)
    }

    pub fn time_in(&self, region: Region) -> Estimate<Seconds> {
        self.time_where(|other| other == region)
    }

    pub fn time_in_interruptible_kernel(&self) -> Estimate<Seconds> {
        self.time_where(Region::is_interruptible_kernel)
    }

    fn time_where(&self, is_wanted: impl Fn(Region) -> bool) -> Estimate<Seconds> {
        let (mut count, mut seconds) = (Count::ZERO, Seconds::ZERO);
        for (region, &more) in self.count.iter().filter(|&(region, _)| is_wanted(region)) {
            count += more;
            seconds += self.seconds[region];
        }
        self.estimate(count, seconds)
    }

    fn estimate(&self, count: Count, seconds: Seconds) -> Estimate<Seconds> {
        let each = if count.0 > 0.0 {
            seconds.0 / count.0
        } else {
            self.seconds().0 / self.count().0.max(1.0)
        };
        (poisson(count) * each).all_random().retyped()
    }
}

impl Add for Samples {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        for (region, count) in other.count {
            self.count[region] += count;
            self.seconds[region] += other.seconds[region];
        }
        self.squares += other.squares;
        for (call, (count, seconds)) in other.calls {
            self.calls[call].0 += count;
            self.calls[call].1 += seconds;
        }
        self
    }
}
