//! Samples the child's loops, to learn how a known cost shows in samples.

use std::io;

use mitax_ebpf::{SAMPLE_INTERRUPTS_OFF, Sample};
use mitax_model::estimate::{Count, Estimate, Ratio, Seconds};
use mitax_model::measurements::{Experiment, Measurements};
use mitax_model::region::{Breakdown, Region};
use mitax_model::snapshot::Probe;
use mitax_model::statistics::poisson;

use super::child::Child;
use super::logged;
use super::protocol::{Context, Effort, Loop, Request, ThunkTiming};
use crate::instruments::Instruments;
use crate::probes::{Clock, Target};
use crate::symbols;

const GAP_PERIOD_SECONDS: f64 = 0.001;
const GAPS: usize = 25;
/// The kernel throttles a clock that ticks more than 100,000 times a second.
const SHORTEST_PERIOD_SECONDS: f64 = 11e-6;
const PERIOD_OVER_COST: f64 = 3.0;
const FULL_SECONDS: f64 = 0.05;
/// Any one period may favour some part of a steady loop.
const PERIODS: u32 = 5;
const BRIEF_SECONDS: f64 = 0.02;
/// A prime, so that it keeps step with no loop.
const PERIOD_CYCLES: u64 = 100_003;

pub struct Sampling {
    clock: Clock,
}

impl Sampling {
    /// Measures what one sample costs, which says how fast the rest can be taken.
    pub fn start(
        child: &mut Child,
        instruments: &mut Instruments,
        measured: &mut Measurements,
    ) -> Option<Self> {
        instruments.is_up(Probe::Sampler).then_some(())?;
        let request = Request::Gaps {
            seconds: GAP_PERIOD_SECONDS * GAPS as f64,
            count: GAPS,
        };
        let outcome = sampled(
            child,
            instruments,
            Clock::Timer(GAP_PERIOD_SECONDS),
            &request,
        );
        let (_, (cost, _)): (_, (Estimate<Seconds>, _)) = logged(Experiment::Sample, outcome)?;
        measured.timings.insert(Experiment::Sample, cost);
        let period = (cost.value * PERIOD_OVER_COST).max(SHORTEST_PERIOD_SECONDS);
        instruments.symbols.is_some().then_some(Self {
            clock: Clock::Timer(period),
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
            let (share, samples): (f64, _) = sampled(child, instruments, self.clock, &request)?;
            worked += share / f64::from(PERIODS);
            all.extend(samples);
        }
        Ok((worked, all))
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
            (share.and_then(|share| timing.extra.over(timing.whole * share)))
                .ok_or_else(|| io::Error::other("no samples land in the thunk on this CPU"))
        };
        Ok(factor(Context::Tight)?.spanning(factor(Context::AmidWork)?))
    }
}

fn sampled<Answer: serde::de::DeserializeOwned>(
    child: &mut Child,
    instruments: &mut Instruments,
    clock: Clock,
    request: &Request,
) -> io::Result<(Answer, Vec<Sample>)> {
    let down = || io::Error::other("the sampler is down");
    let probes = instruments.probes.as_mut().ok_or_else(down)?;
    let attached = (probes.start_sampler(clock, Target::Process(child.pid()?))).ok_or_else(down)?;
    let answer = child.ask(request);
    drop(attached);
    let samples = probes.take_ticks().samples;
    Ok((answer?, samples))
}

fn by_region(instruments: &mut Instruments, samples: &[Sample]) -> Breakdown {
    let mut breakdown = Breakdown::default();
    for sample in samples {
        breakdown.0[symbols::region(instruments.symbols.as_mut(), sample)] += 1;
    }
    breakdown
}
