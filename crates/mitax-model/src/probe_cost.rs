//! What mitax's own probes add to the events that they count.

use enum_map::EnumMap;

use crate::estimate::{Count, Estimate, Seconds};
use crate::event::Event;
use crate::measurements::{Experiment, Measurements};
use crate::region::Region;

/// Without calibration, the probes are taken to slow a window eightfold at most.
const UNCALIBRATED_SHARE: f64 = 0.875;

/// Each probed event, with its timing under the probes and without.
const PROBED: [(Event, Experiment, Experiment); 4] = [
    (
        Event::Syscall,
        Experiment::ProbedSyscall,
        Experiment::NullSyscall,
    ),
    (
        Event::PageFault,
        Experiment::ProbedPageFault,
        Experiment::PageFault,
    ),
    (
        Event::KernelPageFault,
        Experiment::ProbedPageFault,
        Experiment::PageFault,
    ),
    (
        Event::ContextSwitch,
        Experiment::ProbedSwitch,
        Experiment::ThreadSwitch,
    ),
];

#[derive(Clone, Debug, Default)]
pub struct ProbeCosts {
    /// `None` without calibration.
    seconds: Option<EnumMap<Event, Estimate<Seconds>>>,
    /// The most of any time that the probes can take: their share of the cheapest event. Unlike a cost
    /// in seconds, it still holds when the CPU runs faster than it did in calibration.
    most_share: f64,
    /// By sampled event, then by probed event: the probes run through thunks too.
    sampled: EnumMap<Event, EnumMap<Event, Estimate<Count>>>,
    pub sample_seconds: Option<f64>,
    /// The part of a syscall that is sampled at its edge.
    pub(crate) edge_per_syscall: Option<Estimate<Seconds>>,
}

impl ProbeCosts {
    pub fn from(measured: &Measurements) -> Self {
        let mut seconds = EnumMap::<Event, Estimate<Seconds>>::default();
        let mut sampled = EnumMap::<Event, EnumMap<Event, Estimate<Count>>>::default();
        let mut most_share = 0.0_f64;
        for (event, probed, plain) in PROBED {
            if let (Some(probed), Some(plain)) = (measured.timing(probed), measured.timing(plain)) {
                seconds[event] = probed - plain;
                most_share = most_share.max(1.0 - plain.value / probed.value);
            }
            for (sampled_event, regions) in Region::SAMPLED_EVENTS {
                if let (Some(probed), Some(plain)) = (
                    measured.time_in(probed, regions),
                    measured.time_in(plain, regions),
                ) {
                    sampled[sampled_event][event] = independent_difference(probed, plain);
                }
            }
        }
        // A timed switch comes with a write and a read, and its probe runs with interrupts off.
        let switch = seconds[Event::ContextSwitch] - seconds[Event::Syscall] * 2.0;
        seconds[Event::ContextSwitch] = switch;
        sampled[Event::InterruptsOffSecond][Event::ContextSwitch] =
            Estimate::new(switch.lower, switch.value, switch.upper);
        Self {
            seconds: measured.timing(Experiment::ProbedSyscall).map(|_| seconds),
            most_share,
            sampled,
            sample_seconds: measured
                .timing(Experiment::Sample)
                .map(|sample| sample.value),
            edge_per_syscall: measured.time_in(Experiment::NullSyscall, &[Region::SyscallEdge]),
        }
    }

    /// The part of `cpu_seconds` that the probes took to count `counts`.
    pub fn within(&self, counts: &EnumMap<Event, f64>, cpu_seconds: f64) -> Estimate<Seconds> {
        let Some(each) = &self.seconds else {
            return Estimate::new(0.0, 0.0, cpu_seconds * UNCALIBRATED_SHARE);
        };
        let cost: Estimate<Seconds> = PROBED
            .iter()
            .map(|&(event, ..)| each[event] * counts[event])
            .sum();
        cost.at_most(cpu_seconds * self.most_share)
    }

    pub fn is_calibrated(&self) -> bool {
        self.seconds.is_some()
    }

    /// How much of a sampled event the probes themselves caused.
    pub(crate) fn sampled(&self, event: Event, counts: &EnumMap<Event, f64>) -> Estimate<Count> {
        PROBED
            .iter()
            .map(|&(probed, ..)| self.sampled[event][probed] * counts[probed])
            .sum()
    }
}

/// Two sampling errors do not both go the same way.
fn independent_difference(from: Estimate<Seconds>, taken: Estimate<Seconds>) -> Estimate<Count> {
    Estimate::around(
        from.value - taken.value,
        (from.upper - from.value).hypot(taken.upper - taken.value),
    )
}
