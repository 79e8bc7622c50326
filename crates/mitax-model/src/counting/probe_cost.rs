//! Estimates the overhead that mitax's own probes add to the events that they count.

use serde::{Deserialize, Serialize};

use super::{Measurements, Region, Tally};
use crate::assumptions::{PROBE_IN_WORK, UNCALIBRATED_PROBE, UNCALIBRATED_PROBE_SHARE};
use crate::mechanism::{Event, Experiment};
use crate::stats::{Count, Estimate, Margins, Ratio, Seconds};

/// The experiments that time one operation with and without the probes.
#[derive(Clone, Copy)]
pub struct ProbeExperiments {
    /// The loop to run. Its samples with no probes are filed under this name.
    pub operation: Experiment,
    pub with: Experiment,
    pub without: Experiment,
}

impl ProbeExperiments {
    pub const ALL: [Self; 3] = [SYSCALL, FAULT, SWITCH];
}

const SYSCALL: ProbeExperiments = ProbeExperiments {
    operation: Experiment::NullSyscall,
    with: Experiment::ProbedSyscall,
    without: Experiment::UnprobedSyscall,
};
const FAULT: ProbeExperiments = ProbeExperiments {
    operation: Experiment::PageFault,
    with: Experiment::ProbedPageFault,
    without: Experiment::UnprobedPageFault,
};
const SWITCH: ProbeExperiments = ProbeExperiments {
    operation: Experiment::ThreadSwitch,
    with: Experiment::ProbedSwitch,
    without: Experiment::UnprobedSwitch,
};

/// The probes' costs. Each array is for a syscall, a fault and a switch, as in [`ProbeExperiments::ALL`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProbeCosts {
    seconds: [Estimate<Seconds>; 3],
    /// The probes take at most this share of any time, which is their share of the cheapest event.
    pub(super) max_share: Estimate<Ratio>,
    /// The time of the probes' speed check in calibration, or `None` if they were not calibrated.
    speed_check: Option<Seconds>,
    /// The part of the cost that is sampled as each event, since the probes run through thunks too.
    sampled: Vec<(Event, [Estimate<Seconds>; 3])>,
    pub sample_seconds: Option<Seconds>,
    /// The part of a syscall that is sampled at its edge.
    pub(crate) edge_per_syscall: Option<Estimate<Seconds>>,
}

impl Default for ProbeCosts {
    fn default() -> Self {
        Self::from(&Measurements::default())
    }
}

impl ProbeCosts {
    pub fn from(measured: &Measurements) -> Self {
        let value = |experiment| Some(Seconds(measured.timing(experiment)?.value));
        let speed_check = value(Experiment::ClockReads);
        // A profile with no speed check timed an older release's probes.
        let timings = |probed: ProbeExperiments| {
            speed_check?;
            measured
                .timing(probed.with)
                .zip(measured.timing(probed.without))
        };
        let mut seconds = ProbeExperiments::ALL
            .map(|it| timings(it).map_or(UNCALIBRATED_PROBE, |(with, without)| with - without));
        // A timed switch comes with a write and a read.
        if timings(SWITCH).is_some() {
            seconds[2] = seconds[2] - seconds[0] * 2.0;
        }
        let shares = ProbeExperiments::ALL
            .into_iter()
            .filter_map(timings)
            .filter_map(|(with, without)| Some(Estimate::exact(1.0) - without.over(with)?));
        let sampled_in = |region, probed: ProbeExperiments| {
            let (with, without) = timings(probed)?;
            let share = |experiment| measured.breakdowns.get(&experiment)?.share(region);
            let with = with * share(probed.with)?;
            let without = without * share(probed.operation)?;
            Some(independent_difference(with, without))
        };
        let sampled = Region::sampled_events().map(|(event, region)| {
            let mut parts =
                ProbeExperiments::ALL.map(|it| sampled_in(region, it).unwrap_or_default());
            if region == Region::InterruptsOff {
                parts[2] = seconds[2];
            }
            (event, parts)
        });
        Self {
            seconds,
            max_share: shares
                .reduce(|one, other| one.each_with(other, f64::max))
                .unwrap_or(Estimate::exact(UNCALIBRATED_PROBE_SHARE.0)),
            speed_check,
            sampled: sampled.collect(),
            sample_seconds: value(Experiment::Sample),
            edge_per_syscall: measured.time_in(Experiment::NullSyscall, Region::SyscallEdge),
        }
    }

    pub fn is_calibrated(&self) -> bool {
        self.speed_check.is_some()
    }

    /// Returns what the probes charge to their token bucket for a syscall and for a switch. Both
    /// have a floor, since noise can time a cost as zero, and the probes would then never be
    /// detached.
    pub fn for_budget(&self) -> [Seconds; 2] {
        let syscall = self.seconds[0].value.max(UNCALIBRATED_PROBE.lower);
        [syscall, self.seconds[2].value.max(syscall)].map(Seconds)
    }

    /// Returns the part of a tally's CPU time that the probes took.
    pub fn within(&self, tally: &Tally) -> Estimate<Seconds> {
        let most = Estimate::from(tally.cpu_seconds()) * self.max_share;
        (self.total(&self.seconds, tally) * PROBE_IN_WORK).each_with(most, f64::min)
    }

    /// Returns the part of [`Self::within`] that samples show as `event`.
    pub(super) fn sampled_as(&self, event: Event, tally: &Tally) -> Estimate<Seconds> {
        let parts = self.sampled.iter().find(|(sampled, _)| *sampled == event);
        parts.map_or(Estimate::default(), |(_, each)| self.total(each, tally))
    }

    pub(super) fn of_samples(&self, Count(samples): Count) -> Seconds {
        self.sample_seconds.unwrap_or_default() * samples
    }

    fn total(&self, each: &[Estimate<Seconds>; 3], tally: &Tally) -> Estimate<Seconds> {
        let counts = &tally.counts;
        let events = [
            counts[Event::Syscall],
            counts[Event::PageFault] + counts[Event::KernelPageFault],
            // The probe at a switch to idle runs after the task's clock has stopped.
            counts[Event::ContextSwitch] - counts[Event::IdleEntry],
        ];
        let costs = each.iter().zip(events).map(|(&cost, count)| cost * count);
        costs.sum::<Estimate<_>>() * self.slowness(tally)
    }

    /// Returns how many times slower the probes ran than in calibration.
    fn slowness(&self, tally: &Tally) -> f64 {
        let (Count(checks), Seconds(seconds)) = tally.speed_checks;
        // A coarse clock may not tick during a check.
        let calibrated = self
            .speed_check
            .filter(|then| then.0 > 0.0 && seconds > 0.0);
        calibrated.map_or(1.0, |then| seconds / checks / then.0)
    }
}

/// Subtracts two estimates whose errors are independent, and so add in quadrature.
fn independent_difference(from: Estimate<Seconds>, taken: Estimate<Seconds>) -> Estimate<Seconds> {
    Estimate::around(
        from.value - taken.value,
        Margins::both(from.margins().hypot(taken.margins()).above),
    )
}
