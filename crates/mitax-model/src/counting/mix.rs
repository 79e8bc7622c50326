//! Divides an owner's CPU time among user code, kinds of call and thunks, in proportion to samples.

use super::{Observation, Region, Samples, Tally};
use crate::assumptions::REMEMBERED_SAMPLES;
use crate::mechanism::{Call, Event, Events};
use crate::stats::{Estimate, Ratio, Seconds, wilson};

#[derive(Clone, Default)]
pub struct Mix {
    samples: Samples,
    /// The effective sample size behind the bounds. It is zero for a mix that is only a guess.
    evidence: f64,
    /// This many intervals in a row rest on the same samples, and so share their error.
    pub correlated_intervals: f64,
}

impl Mix {
    pub fn update(&mut self, latest: &Samples) {
        let count = latest.effective_count();
        if count > 0.0 {
            let limit = latest.seconds().0 / count * REMEMBERED_SAMPLES;
            self.samples = self
                .samples
                .scaled((limit / self.samples.seconds().0).min(1.0));
            self.samples += latest;
            self.evidence = self.samples.effective_count();
        }
        self.correlated_intervals = (self.evidence / count.max(1.0)).max(1.0);
    }

    /// Returns this mix, or the proportions of `other` if this one has no sample yet.
    pub fn or_fallback(&self, other: &Self) -> Self {
        if self.evidence > 0.0 {
            return self.clone();
        }
        Self {
            samples: other.samples.clone(),
            ..self.clone()
        }
    }

    /// Builds a mix from the kernel's tick accounting, which tells only user code from the kernel.
    pub fn by_ticks(Ratio(user_share): Ratio) -> Self {
        let mut samples = Samples::default();
        samples.record(Region::User, None, Seconds(user_share));
        samples.record(Region::Kernel, Some(Call::Other), Seconds(1.0 - user_share));
        Self {
            samples,
            ..Self::default()
        }
    }

    /// Divides `gross`, the owner's CPU time with the probes' overhead for the `counted` events in
    /// it.
    pub fn divide(&self, gross: Seconds, counted: &Tally, observation: &Observation) -> Events {
        let probes = observation.costs.within(counted);
        let net = (gross.0 - probes.value).max(0.0);
        let time = |seconds| self.part_of(gross, seconds);
        let in_region = |region| time(self.samples.seconds_where(|other| other == region));
        let in_kernel = (time(self.samples.seconds_where(Region::is_kernel)) - probes).at_most(net);

        // The probes run inside the calls that they count.
        let in_calls = time(Call::all().map(|call| self.samples.seconds_in(call)).sum());
        let unprobed = probes
            .over::<Seconds, Ratio>(Estimate::exact(in_calls.value))
            .map_or(Estimate::exact(1.0), |share| Estimate::exact(1.0) - share);
        let sampled = observation.sampled.iter().filter_map(|&event| {
            let seconds = match event {
                // `Call::Other` alone carries the margin for the kinds that no sample hit.
                Event::CallSecond(call) => Some(self.samples.seconds_in(call))
                    .filter(|&seconds| seconds > Seconds::ZERO || call == Call::Other)
                    .map_or(Estimate::default(), |seconds| time(seconds) * unprobed),
                Event::GatherSecond => in_region(Region::Gather),
                Event::RandomNumberSecond => in_region(Region::RandomNumber),
                _ => {
                    let (_, region) = Region::sampled_events().find(|(it, _)| *it == event)?;
                    in_region(region) - observation.costs.sampled_as(event, counted)
                }
            };
            Some((event, seconds))
        });
        let whole = [
            (Event::CpuSecond, Estimate::exact(net)),
            (Event::KernelSecond, in_kernel),
            (Event::UserSecond, Estimate::exact(net) - in_kernel),
        ];
        sampled
            .chain(whole)
            .map(|(event, seconds)| (event, seconds.retyped()))
            .collect()
    }

    pub fn time_where(&self, is_wanted: fn(Region) -> bool, whole: Seconds) -> Estimate<Seconds> {
        self.part_of(whole, self.samples.seconds_where(is_wanted))
    }

    fn part_of(&self, Seconds(whole): Seconds, sampled: Seconds) -> Estimate<Seconds> {
        let share = sampled / self.samples.seconds().max(Seconds(f64::MIN_POSITIVE));
        Estimate::around(share * whole, wilson(share, self.evidence) * whole).all_random()
    }
}
