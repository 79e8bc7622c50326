//! Turns each interval's observation into event counts. The windows' counts are exact, and only the
//! gaps between the windows are estimated.

use std::collections::{BTreeMap, BTreeSet};

use super::mix::Mix;
use super::rates::Rates;
use super::{KernelTotals, Observation, Region, Samples, Tally, Window, anchors, coldness};
use crate::assumptions::SYSCALL_EDGE;
use crate::mechanism::{Event, Events};
use crate::stats::{Count, Estimate, Seconds, poisson};

/// The estimated events of one interval, before they are priced.
#[derive(Clone, Debug, Default)]
pub struct IntervalEvents {
    /// The host's values are the sums of the owners'. Its bounds are estimated apart, and narrower.
    pub total: EstimatedEvents,
    pub owners: BTreeMap<String, EstimatedEvents>,
}

#[derive(Clone, Debug, Default)]
pub struct EstimatedEvents {
    pub events: Events,
    /// This many intervals in a row rest on the same samples, and so share one random error.
    pub correlated_intervals: f64,
    /// The probes and the sampler added this much CPU time, which the events leave out.
    pub overhead_seconds: Seconds,
    /// The time in kernel code that a timer can interrupt, if the kernel's symbols are readable.
    pub interruptible_seconds: Option<Estimate<Seconds>>,
}

#[derive(Default)]
pub struct Estimator {
    host: MovingAverages,
    owners: BTreeMap<String, MovingAverages>,
}

/// The moving averages of one owner, or of the host, over the earlier intervals.
#[derive(Default)]
struct MovingAverages {
    mix: Mix,
    rates: Rates,
}

/// One owner's part of an observation, or the sum of them all.
#[derive(Default)]
struct OwnerObservation {
    counted: Tally,
    gap_samples: Samples,
    /// The CPU time in the gaps, less the sampler's.
    gap_seconds: Estimate<Seconds>,
}

impl Estimator {
    pub fn estimate(&mut self, observation: &Observation) -> IntervalEvents {
        let (whole, parts) = self.update_averages(observation);
        let host_mix = self
            .host
            .mix
            .or_fallback(&Mix::by_ticks(observation.totals.user_share));

        let gap_events = |(name, part): (&&str, &OwnerObservation)| {
            let events = self.estimate_gap_events(&self.owners[*name].rates, part, observation);
            ((*name).to_owned(), events)
        };
        let mut gaps: BTreeMap<_, _> = parts.iter().map(gap_events).collect();
        let mut all_gaps = recentred_on_owners(
            self.estimate_gap_events(&self.host.rates, &whole, observation),
            gaps.values(),
        );
        if observation.has_gaps {
            anchors::apply(
                &mut all_gaps,
                &mut gaps,
                &whole.counted,
                &observation.totals,
            );
        }

        let interrupt_rate = interrupt_rate(&observation.totals, whole.cpu_seconds());
        let with_interrupts = |part: &OwnerObservation, mix: &Mix, in_gaps| {
            let mut estimated = part.estimated_events(mix, in_gaps, observation);
            add_interrupts(&mut estimated.events, interrupt_rate);
            estimated
        };
        let of_owner = |(name, in_gaps): (String, Events)| {
            let mix = self.owners[&name].mix.or_fallback(&host_mix);
            let estimated = with_interrupts(&parts[name.as_str()], &mix, in_gaps);
            (name, estimated)
        };
        let owners: BTreeMap<_, _> = gaps.into_iter().map(of_owner).collect();
        let mut total = with_interrupts(&whole, &host_mix, all_gaps);
        total.events = recentred_on_owners(total.events, owners.values().map(|it| &it.events));
        let mut work = IntervalEvents { total, owners };
        work.add_interrupts_on_idle(observation, whole.cpu_seconds());
        work
    }

    /// Forgets the owners that are gone.
    pub fn retain(&mut self, is_live: impl Fn(&str) -> bool) {
        self.owners.retain(|name, _| is_live(name));
    }

    /// Updates the moving averages, and returns the host's part of the observation and each
    /// owner's.
    fn update_averages<'a>(
        &mut self,
        observation: &'a Observation,
    ) -> (OwnerObservation, BTreeMap<&'a str, OwnerObservation>) {
        let weight = |window: &Window| window.represented_seconds / window.seconds;
        let in_windows = observation.windows.iter().flat_map(|it| it.tallies.keys());
        let unwatched = observation.sampled.is_empty()
            && observation.has_gaps
            && observation.totals.is_whole_host;
        let names: BTreeSet<_> = in_windows
            .chain(observation.samples.keys())
            .chain(observation.accounts.keys())
            .chain([&observation.default_owner])
            .collect();

        let (mut whole, mut parts) = (OwnerObservation::default(), BTreeMap::new());
        for name in names {
            let averages = self.owners.entry(name.clone()).or_default();
            let of_owner = |window: &'a Window| Some((window.tallies.get(name)?, weight(window)));
            let tallies: Vec<_> = observation.windows.iter().filter_map(of_owner).collect();
            averages.rates.update(&tallies, &observation.costs);
            let part = OwnerObservation::of_owner(name, &tallies, &averages.rates, observation);
            averages.mix.update(&part.samples());
            whole.counted += &part.counted;
            whole.gap_samples += &part.gap_samples;
            whole.gap_seconds += part.gap_seconds;
            parts.insert(name.as_str(), part);
        }
        // With no sampler, only the kernel's tick measures the owners whose CPU time is not
        // accounted.
        if let Some(part) = parts
            .get_mut(&*observation.default_owner)
            .filter(|_| unwatched)
        {
            let rest = Estimate::from(observation.totals.busy_seconds - whole.cpu_seconds());
            part.gap_seconds += rest;
            whole.gap_seconds += rest;
        }

        let totals: Vec<_> = observation.windows.iter().map(Window::total).collect();
        let weighted: Vec<_> = totals
            .iter()
            .zip(observation.windows.iter().map(weight))
            .collect();
        self.host.rates.update(&weighted, &observation.costs);
        self.host.mix.update(&whole.samples());
        (whole, parts)
    }

    /// Estimates the events that the probes would have counted in the gaps.
    fn estimate_gap_events(
        &self,
        own: &Rates,
        part: &OwnerObservation,
        observation: &Observation,
    ) -> Events {
        let host = &self.host.rates;
        let gap = own.gap(part.gap_seconds, &part.gap_samples, host);
        let estimate = |&event: &Event| {
            let count = if !observation.has_gaps {
                Estimate::default()
            } else if own.is_known() {
                own.extrapolate(event, &gap)
            } else if host.is_known() {
                guess(event, host.extrapolate(event, &gap))
            } else if event.is_occurrence() {
                // The kernel's count of switches bounds these later.
                Event::SWITCHES.contains(&event).then(Estimate::default)?
            } else {
                part.gap_seconds.ceiling().retyped()
            };
            Some((event, count))
        };
        let mut events: Events = observation.probed.iter().filter_map(estimate).collect();
        events.insert(Event::CpuSecond, part.gap_seconds.retyped());
        events
    }
}

impl OwnerObservation {
    fn of_owner(
        name: &str,
        tallies: &[(&Tally, f64)],
        rates: &Rates,
        observation: &Observation,
    ) -> Self {
        let mut counted = Tally::default();
        for (tally, _) in tallies {
            counted += tally;
        }
        let gap_samples = observation.samples.get(name).cloned().unwrap_or_default();
        let sampler = observation.costs.of_samples(gap_samples.count);
        let gap_seconds = match observation.accounts.get(name) {
            _ if !observation.has_gaps => Estimate::default(),
            Some(&account) => (account - counted.cpu_seconds() - sampler).into(),
            None => {
                let count = gap_samples.effective_count();
                let seconds = gap_samples.seconds() * rates.charged_per_sampled_second() - sampler;
                // An owner with no sample may still have run between two of them.
                let each = if count > 0.0 {
                    seconds.0 / count
                } else {
                    observation.mean_sample_period().0
                };
                (poisson(Count(count)) * each).all_random().retyped()
            }
        };
        Self {
            counted,
            gap_samples,
            gap_seconds,
        }
    }

    fn samples(&self) -> Samples {
        let mut samples = self.gap_samples.clone();
        samples += &self.counted.samples;
        samples
    }

    fn cpu_seconds(&self) -> Seconds {
        self.counted.cpu_seconds() + Seconds(self.gap_seconds.value)
    }

    fn estimated_events(
        &self,
        mix: &Mix,
        in_gaps: Events,
        observation: &Observation,
    ) -> EstimatedEvents {
        let (costs, counted) = (&observation.costs, &self.counted);
        let gross =
            (self.cpu_seconds() - costs.of_samples(counted.samples.count)).max(Seconds::ZERO);
        let probes = costs.within(counted);
        let mut events = mix.divide(gross, counted, observation);
        if gross > Seconds::ZERO {
            let doubt = self.gap_seconds.random() * gross.0.recip();
            for time in events.values_mut() {
                *time = time.with_random(doubt * time.value);
            }
        }

        let unslowed = 1.0 - probes.value / counted.cpu_seconds().0.max(f64::MIN_POSITIVE);
        for (event, in_gaps) in in_gaps.into_iter().filter(|it| it.0 != Event::CpuSecond) {
            let exact = counted.counts[event] * if event.is_occurrence() { 1.0 } else { unslowed };
            let count = in_gaps + Estimate::exact(exact);
            // Most work makes only a few kinds of call.
            if count.value > 0.0 || !matches!(event, Event::Call(_)) {
                events.insert(event, count);
            }
        }
        let has_symbols = observation.sampled.contains(&Event::InterruptsOffSecond);
        if let Some(syscalls) = events.get_mut(&Event::Syscall) {
            let missed: Count = observation
                .windows
                .iter()
                .map(|it| it.missed_syscalls)
                .sum();
            let of_all: f64 = observation
                .windows
                .iter()
                .flat_map(|it| it.tallies.values())
                .filter(|_| missed > Count::ZERO)
                .map(|it| it.counts[Event::Syscall])
                .sum();
            let share = counted.counts[Event::Syscall] / of_all.max(1.0);
            *syscalls += Estimate::new(0.0, missed.0 * share, missed.0);
        } else if let Some(each) = costs.edge_per_syscall.filter(|_| has_symbols) {
            // With no window, the samples at the syscalls' edge give a rough count of them.
            let at_edge = mix.time_where(|region| region == Region::SyscallEdge, gross);
            let count: Option<Estimate<Count>> = at_edge.over(each);
            events.extend(count.map(|count| (Event::Syscall, count * SYSCALL_EDGE)));
        }
        let discount = coldness::discount(&events, observation.totals.wall_seconds);
        for &thunk in &observation.mispredicted {
            events
                .entry(Event::ThunkSecond(thunk))
                .and_modify(|time| *time = *time * discount);
        }
        let interruptible = mix.time_where(Region::is_interruptible_kernel, gross) - probes;
        EstimatedEvents {
            events,
            correlated_intervals: mix.correlated_intervals,
            overhead_seconds: costs.of_samples(self.samples().count) + Seconds(probes.value),
            interruptible_seconds: has_symbols.then_some(interruptible),
        }
    }
}

impl IntervalEvents {
    /// Adds the interrupts on idle CPUs. No task is charged for them, so their time is the kernel's
    /// busy time less the tasks'.
    fn add_interrupts_on_idle(&mut self, observation: &Observation, in_tasks: Seconds) {
        let totals = &observation.totals;
        let seconds = (totals.busy_seconds - in_tasks).min(totals.interrupt_seconds);
        let owner = self.owners.get_mut(&observation.default_owner);
        let Some(owner) = owner.filter(|_| totals.is_whole_host && seconds > Seconds::ZERO) else {
            return;
        };
        let mut mix = Mix::default();
        mix.update(&observation.on_idle.without_idle_loop(seconds));
        for (event, time) in mix.divide(seconds, &Tally::default(), observation) {
            for usage in [&mut *owner, &mut self.total] {
                *usage.events.entry(event).or_default() += time;
            }
        }
    }
}

/// Moves each of the host's estimates to the sum of the owners' values, with the same margins.
fn recentred_on_owners<'a>(mut host: Events, owners: impl Iterator<Item = &'a Events>) -> Events {
    let mut sums = BTreeMap::<Event, f64>::new();
    for (&event, amount) in owners.flatten() {
        *sums.entry(event).or_default() += amount.value;
    }
    for (event, sum) in sums {
        let amount = host.entry(event).or_default();
        *amount = Estimate::around(sum, amount.margins()).of_which_random(amount.random());
    }
    host
}

/// Guesses a count from the host's rate, with wide bounds, for an owner that no window has seen.
fn guess(event: Event, like_others: Estimate<Count>) -> Estimate<Count> {
    // Other owners say nothing about which mitigations this one opted in to.
    let is_choice =
        !event.is_occurrence() || matches!(event, Event::OptedInSwitch | Event::SsbdToggle);
    let value = if is_choice { 0.0 } else { like_others.value };
    Estimate::new(0.0, value, like_others.upper + like_others.value)
}

/// Returns the interrupts per busy second. The bounds allow for all or none going to busy CPUs.
fn interrupt_rate(totals: &KernelTotals, in_tasks: Seconds) -> Estimate<Count> {
    let all = totals.capacity_seconds.0.max(f64::EPSILON);
    let busy = in_tasks.max(totals.busy_seconds).0.clamp(f64::EPSILON, all);
    let (evenly, most) = (totals.interrupts.0 / all, totals.interrupts.0 / busy);
    Estimate::new(
        0.0,
        (evenly * most).sqrt() * (1.0 - totals.unseen_share.0),
        most,
    )
}

fn add_interrupts(events: &mut Events, rate: Estimate<Count>) {
    let [user, all] = [Event::UserSecond, Event::CpuSecond].map(|it| it.value_in(events));
    // An interrupt that falls due in a syscall's exit code arrives in user mode.
    let interrupts = Estimate::new(rate.lower * user, rate.value * user, rate.upper * all);
    events.insert(Event::Interrupt, interrupts);
}
