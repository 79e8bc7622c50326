//! Samples the child's loops, to learn how a known cost shows in samples.

use std::io::{self, ErrorKind};
use std::ops::Range;

use mitax_ebpf::Sample;
use mitax_model::counting::{Breakdown, Region};
use mitax_model::mechanism::Experiment;
use mitax_model::stats::{Estimate, Ratio, Seconds, median};
use serde::de::DeserializeOwned;
use tracing::warn;

use super::child::Child;
use super::protocol::{Effort, Loop, Request};
use crate::sources::clocks::seconds;
use crate::sources::instruments::Instruments;
use crate::sources::probes::MAX_TICKS;
use crate::sources::symbols;

const GAP_PERIOD_SECONDS: Seconds = Seconds(0.001);
const GAP_PERIODS: f64 = 25.0;
/// The child reports this many gaps, which leaves room for other interrupts.
const GAPS: usize = 100;
const MIN_GAPS: usize = 15;
const GAP_TRIES: usize = 8;
/// The kernel throttles a clock that ticks more than 100,000 times a second.
const MIN_PERIOD_SECONDS: Seconds = Seconds(11e-6);
const PERIOD_OVER_COST: f64 = 3.0;
const FULL_SECONDS: Seconds = Seconds(0.05);
/// A loop is sampled in this many separate runs, since any one period may favour some part of it.
const PERIODS: u32 = 5;
const BRIEF_SECONDS: Seconds = Seconds(0.02);

pub struct SampledChild<'a> {
    pub process: Child,
    pub instruments: &'a mut Instruments,
    period_seconds: Seconds,
}

impl<'a> SampledChild<'a> {
    pub fn new(process: Child, instruments: &'a mut Instruments) -> Self {
        Self {
            process,
            instruments,
            period_seconds: GAP_PERIOD_SECONDS,
        }
    }

    /// Measures what one sample costs. It must come first, since it sets the sampling period.
    ///
    /// Only a gap with a sample in it counts. On a crowded CPU the others can be the majority, and
    /// a cost read from them would be far too low, and lead to periods that swamp the CPU.
    pub fn measure_sample_cost(&mut self) -> io::Result<Estimate<Seconds>> {
        let request = Request::Gaps {
            seconds: GAP_PERIOD_SECONDS * GAP_PERIODS,
            count: GAPS,
        };
        let mut costs = Vec::new();
        for _ in 0..GAP_TRIES {
            let (gaps, samples): (Vec<Range<Seconds>>, _) = self.sampled(&request)?;
            let times = samples.iter().map(|sample| seconds(sample.time_ns));
            let hit = times.filter_map(|time| gaps.iter().find(|gap| gap.contains(&time)));
            costs.extend(hit.map(|gap| (gap.end - gap.start).0));
            if costs.len() >= MIN_GAPS {
                break;
            }
        }
        let cost =
            median(costs).ok_or_else(|| io::Error::other("every tick came with a preemption"))?;
        self.period_seconds = Seconds(cost.value * PERIOD_OVER_COST).max(MIN_PERIOD_SECONDS);
        Ok(cost)
    }

    pub fn breakdown(&mut self, experiment: Experiment, effort: Effort) -> io::Result<Breakdown> {
        let (worked, samples) = self.sample_loop(Loop::Kernel(experiment), effort)?;
        let mut breakdown = Breakdown::default();
        for sample in &samples {
            breakdown.0[symbols::region(self.instruments.symbols.as_mut(), sample)] += 1;
        }
        #[expect(
            clippy::cast_possible_truncation,
            clippy::cast_sign_loss,
            reason = "a part of a small count"
        )]
        let in_pauses = (breakdown.total().0 * (1.0 - worked.0)) as u32;
        breakdown.0[Region::User] = breakdown.0[Region::User].saturating_sub(in_pauses);
        Ok(breakdown)
    }

    /// Returns the share of the loop's time that was not pauses, and its samples.
    pub fn sample_loop(&mut self, kind: Loop, effort: Effort) -> io::Result<(Ratio, Vec<Sample>)> {
        let seconds = match effort {
            Effort::Full => FULL_SECONDS,
            Effort::Brief => BRIEF_SECONDS,
        };
        let request = Request::RunLoop(kind, Seconds(seconds.0 / f64::from(PERIODS)));
        let (mut worked, mut all) = (0.0, Vec::new());
        for _ in 0..PERIODS {
            let (share, samples) = self.sampled_fast(&request)?;
            worked += share / f64::from(PERIODS);
            all.extend(samples);
        }
        Ok((Ratio(worked), all))
    }

    /// Samples at the short period, and doubles it whenever the sampler swamps the CPU. A tick can
    /// grow more expensive than it was measured to be, as when a hypervisor gets busy.
    fn sampled_fast(&mut self, request: &Request) -> io::Result<(f64, Vec<Sample>)> {
        loop {
            let period = self.period_seconds;
            match self.sampled(request) {
                Err(error)
                    if error.kind() == ErrorKind::ResourceBusy && period < GAP_PERIOD_SECONDS =>
                {
                    warn!(period = period.0, "{error}: slowing it down");
                    self.period_seconds = period * 2.0;
                }
                outcome => return outcome,
            }
        }
    }

    fn sampled<Answer: DeserializeOwned>(
        &mut self,
        request: &Request,
    ) -> io::Result<(Answer, Vec<Sample>)> {
        let down = || io::Error::other("the sampler is down");
        let probes = self.instruments.probes.as_mut().ok_or_else(down)?;
        let pid = self.process.pid()?;
        let attached = probes
            .sample_process(pid, self.period_seconds)
            .ok_or_else(down)?;
        let answer = self.process.ask(request);
        drop(attached);
        let ticks = probes.take_ticks();
        if ticks.count >= MAX_TICKS.into() {
            return Err(io::Error::new(
                ErrorKind::ResourceBusy,
                "the sampler swamped the CPU",
            ));
        }
        Ok((answer?, ticks.samples))
    }
}
