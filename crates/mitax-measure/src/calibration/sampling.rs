//! Samples the child's loops, to learn how a known cost shows in samples.

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::ops::Range;

use mitax_ebpf::{SAMPLE_INTERRUPTS_OFF, Sample};
use mitax_model::estimate::{Count, Estimate, Ratio, Seconds};
use mitax_model::measurements::{Experiment, Measurements};
use mitax_model::region::{Breakdown, Region};
use mitax_model::snapshot::Probe;
use mitax_model::statistics::{median, poisson};
use tracing::warn;

use super::child::Child;
use super::logged;
use super::protocol::{Context, Effort, Loop, Request, ThunkTiming};
use crate::instruments::Instruments;
use crate::probes::{Clock, MOST_TICKS};
use crate::symbols;
use crate::system::seconds;

const GAP_PERIOD_SECONDS: f64 = 0.001;
const GAP_PERIODS: f64 = 25.0;
/// With room for other interrupts.
const GAPS: usize = 100;
const ENOUGH_GAPS: usize = 15;
const GAP_TRIES: usize = 8;
/// The kernel throttles a clock that ticks more than 100,000 times a second.
const SHORTEST_PERIOD_SECONDS: f64 = 11e-6;
const PERIOD_OVER_COST: f64 = 3.0;
const FULL_SECONDS: f64 = 0.05;
/// Any one period may favour some part of a steady loop.
const PERIODS: u32 = 5;
const BRIEF_SECONDS: f64 = 0.02;
/// How far the cost of a jump through a thunk may be from the time sampled in it.
const JUMP_MODEL_ERROR: f64 = 4.0;
/// A prime, so that it keeps step with no loop.
const PERIOD_CYCLES: u64 = 100_003;

pub struct Sampling {
    period_seconds: Cell<f64>,
}

impl Sampling {
    /// Measures what one sample costs, which says how fast the rest can be taken.
    pub fn start(
        child: &mut Child,
        instruments: &mut Instruments,
        measured: &mut Measurements,
    ) -> Option<Self> {
        instruments.is_up(Probe::Sampler).then_some(())?;
        let (_, cost) = logged(Experiment::Sample, sample_cost(child, instruments))?;
        measured.timings.insert(Experiment::Sample, cost);
        let period = (cost.value * PERIOD_OVER_COST).max(SHORTEST_PERIOD_SECONDS);
        instruments.symbols.is_some().then_some(Self {
            period_seconds: Cell::new(period),
        })
    }

    pub fn measure_kernel(
        &self,
        child: &mut Child,
        instruments: &mut Instruments,
        has_thunks: bool,
        measured: &mut Measurements,
    ) {
        let loops = [
            Experiment::NullSyscall,
            Experiment::PageFault,
            Experiment::SyscallMix,
        ];
        for &experiment in if has_thunks { &loops } else { &loops[..1] } {
            let outcome = self.breakdown(child, instruments, experiment, Effort::Full);
            measured.breakdowns.extend(logged(experiment, outcome));
        }
        let request = Request::KeepUp(Loop::Kernel(Experiment::SyscallMix), FULL_SECONDS);
        if has_thunks
            && let Ok((_, mut samples)) =
                sampled::<f64>(child, instruments, Clock::Cycles(PERIOD_CYCLES), &request)
        {
            samples.retain(|sample| sample.flags & SAMPLE_INTERRUPTS_OFF != 0);
            measured.interrupts_off = Some(by_region(instruments, &samples));
        }
    }

    pub fn breakdown(
        &self,
        child: &mut Child,
        instruments: &mut Instruments,
        experiment: Experiment,
        effort: Effort,
    ) -> io::Result<Breakdown> {
        let seconds = match effort {
            Effort::Full => FULL_SECONDS,
            Effort::Brief => BRIEF_SECONDS,
        };
        let (worked, samples) =
            self.sample_loop(child, instruments, Loop::Kernel(experiment), seconds)?;
        let mut breakdown = by_region(instruments, &samples);
        #[expect(
            clippy::cast_possible_truncation,
            clippy::cast_sign_loss,
            reason = "a part of a small count"
        )]
        let in_pauses = (breakdown.total() * (1.0 - worked)) as u32;
        breakdown.0[Region::User] = breakdown.0[Region::User].saturating_sub(in_pauses);
        Ok(breakdown)
    }

    /// The samples, and the share of their time that was not pauses.
    fn sample_loop(
        &self,
        child: &mut Child,
        instruments: &mut Instruments,
        kind: Loop,
        seconds: f64,
    ) -> io::Result<(f64, Vec<Sample>)> {
        let request = Request::KeepUp(kind, seconds / f64::from(PERIODS));
        let (mut worked, mut all) = (0.0, Vec::new());
        for _ in 0..PERIODS {
            let (share, samples): (f64, _) = self.sampled_fast(child, instruments, &request)?;
            worked += share / f64::from(PERIODS);
            all.extend(samples);
        }
        Ok((worked, all))
    }

    /// A tick can grow dearer than it was measured to be, as when a hypervisor gets busy.
    fn sampled_fast(
        &self,
        child: &mut Child,
        instruments: &mut Instruments,
        request: &Request,
    ) -> io::Result<(f64, Vec<Sample>)> {
        loop {
            let period = self.period_seconds.get();
            match sampled(child, instruments, Clock::Timer(period), request) {
                Err(error)
                    if error.kind() == ErrorKind::ResourceBusy && period < GAP_PERIOD_SECONDS =>
                {
                    warn!(period, "{error}: slowing it down");
                    self.period_seconds.set(2.0 * period);
                }
                outcome => return outcome,
            }
        }
    }

    /// What a thunk costs for each second sampled in it. That is not one second: the plain branch
    /// was not free, and a misprediction's samples land after the thunk.
    pub fn thunk_factor(
        &self,
        child: &mut Child,
        instruments: &mut Instruments,
        experiment: Experiment,
    ) -> io::Result<Estimate<Seconds>> {
        if experiment != Experiment::JumpReturn
            && !instruments
                .probes
                .as_ref()
                .is_some_and(|probes| probes.reads_code)
        {
            return Err(io::Error::other(
                "the sampler may not read the kernel's code, as under lockdown",
            ));
        }
        let mut factor = |context| {
            let timing: ThunkTiming = child.ask(&Request::TimeThunk(experiment, context))?;
            let (worked, samples) = self.sample_loop(
                child,
                instruments,
                Loop::Thunk(experiment, context),
                FULL_SECONDS,
            )?;
            let inside = samples.iter().filter(|sample| {
                timing
                    .addresses
                    .iter()
                    .any(|range| range.contains(&sample.address))
            });
            let all = Estimate::<Count>::exact(samples.len() as f64 * worked);
            let share: Option<Estimate<Ratio>> = poisson(inside.count() as f64).over(all);
            (share.and_then(|share| timing.extra.over(timing.whole * share))).ok_or_else(|| {
                io::Error::new(
                    ErrorKind::NotFound,
                    "no samples land in the thunk on this CPU",
                )
            })
        };
        let [tight, amid_work] = [Context::Tight, Context::AmidWork].map(&mut factor);
        if experiment == Experiment::JumpReturn {
            return jump_factor([tight, amid_work]);
        }
        Ok(tight?.spanning(amid_work?))
    }
}

/// A jump is predicted, so time sampled in its thunk is about what it costs. A replay that is
/// far from that says nothing: in a hot loop, some CPUs hide the thunk's samples or its cost.
fn jump_factor(replays: [io::Result<Estimate<Seconds>>; 2]) -> io::Result<Estimate<Seconds>> {
    let plain = Estimate::exact(1.0).widened(JUMP_MODEL_ERROR);
    let mut telling = Vec::new();
    for replay in replays {
        match replay {
            Ok(factor) if plain.lower <= factor.value && factor.upper <= plain.upper => {
                telling.push(factor);
            }
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    let measured = telling.into_iter().reduce(Estimate::spanning);
    Ok(measured.unwrap_or(plain))
}

/// Only a gap with a sample in it counts. On a crowded CPU the others can be the most, and a cost
/// read from them would be far too low, and lead to periods that swamp the CPU.
fn sample_cost(child: &mut Child, instruments: &mut Instruments) -> io::Result<Estimate<Seconds>> {
    let request = Request::Gaps {
        seconds: GAP_PERIOD_SECONDS * GAP_PERIODS,
        count: GAPS,
    };
    let mut costs = Vec::new();
    for _ in 0..GAP_TRIES {
        let (gaps, samples): (Vec<Range<f64>>, _) = sampled(
            child,
            instruments,
            Clock::Timer(GAP_PERIOD_SECONDS),
            &request,
        )?;
        let gap_of = |sample: &Sample| {
            gaps.iter()
                .find(|gap| gap.contains(&seconds(sample.time_ns)))
        };
        costs.extend(
            samples
                .iter()
                .filter_map(gap_of)
                .map(|gap| gap.end - gap.start),
        );
        if costs.len() >= ENOUGH_GAPS {
            break;
        }
    }
    median(costs).ok_or_else(|| io::Error::other("every tick came with a preemption"))
}

fn sampled<Answer: serde::de::DeserializeOwned>(
    child: &mut Child,
    instruments: &mut Instruments,
    clock: Clock,
    request: &Request,
) -> io::Result<(Answer, Vec<Sample>)> {
    let down = || io::Error::other("the sampler is down");
    let probes = instruments.probes.as_mut().ok_or_else(down)?;
    let attached = (probes.sample_process(clock, child.pid()?)).ok_or_else(down)?;
    let answer = child.ask(request);
    drop(attached);
    let ticks = probes.take_ticks();
    if ticks.count >= MOST_TICKS.into() {
        return Err(io::Error::new(
            ErrorKind::ResourceBusy,
            "the sampler swamped the CPU",
        ));
    }
    Ok((answer?, ticks.samples))
}

fn by_region(instruments: &mut Instruments, samples: &[Sample]) -> Breakdown {
    let mut breakdown = Breakdown::default();
    for sample in samples {
        breakdown.0[symbols::region(instruments.symbols.as_mut(), sample)] += 1;
    }
    breakdown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replay_that_samples_barely_see_does_not_price_a_jump() {
        let unseen = || Ok(Estimate::new(0.0, 57.0, 290.0));
        let none = || Err(ErrorKind::NotFound.into());
        let seen = Estimate::new(1.1, 1.6, 2.4);
        assert_eq!(jump_factor([unseen(), Ok(seen)]).unwrap(), seen);
        let plain = Estimate::new(0.25, 1.0, 4.0);
        assert_eq!(jump_factor([unseen(), none()]).unwrap(), plain);
        assert_eq!(
            jump_factor([Ok(Estimate::exact(0.0)), none()]).unwrap(),
            plain
        );
        assert!(jump_factor([Ok(seen), Err(io::Error::other("it died"))]).is_err());
    }
}
