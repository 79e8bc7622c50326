//! Extrapolates the recent windows' event rates to the gaps between them.
//!
//! This is a ratio estimator. Events are scaled by CPU time, which is known exactly. Where the
//! samples show another mix of calls than the windows had, each kind of call is scaled by the time
//! sampled in it instead.

use enum_map::EnumMap;

use super::{ProbeCosts, Samples, Tally};
use crate::assumptions::{
    BETWEEN_WINDOWS, MAX_CLOCK_RATIO, MIN_WINDOWS, MIX_IN_WINDOWS, SECONDS_PER_LOOK,
    SIGNIFICANT_ERRORS, WINDOW_DECAY,
};
use crate::mechanism::{Call, Event};
use crate::stats::{Count, Estimate, Margins, Seconds, Z_95, poisson, student_95, wilson};

/// One owner's time between the windows of an interval.
pub struct Gap<'a> {
    cpu_seconds: Estimate<Seconds>,
    samples: &'a Samples,
    has_other_mix: bool,
    /// The host's syscalls for each second that is sampled in them.
    usual_call_rate: f64,
}

/// Decaying sums over some windows, each weighted by the time that it represents.
#[derive(Clone, Default)]
struct WindowSums {
    tally: Tally,
    /// The CPU time without mitax's part. Its bounds are those of the probes' cost.
    cpu: Estimate<Seconds>,
    probes: f64,
}

impl WindowSums {
    fn add(&mut self, tally: &Tally, cpu: Estimate<Seconds>, probes: f64) {
        self.tally += tally;
        self.cpu += cpu;
        self.probes += probes;
    }

    fn decay(&mut self, factor: f64) {
        self.tally = self.tally.scaled(factor);
        (self.cpu, self.probes) = (self.cpu * factor, self.probes * factor);
    }

    /// Returns the events in a second of the windows' CPU time.
    fn rate(&self, event: Event) -> f64 {
        let seconds = if event.is_occurrence() {
            self.cpu.value
        } else {
            self.tally.cpu_seconds().0
        };
        self.tally.counts[event] / seconds
    }
}

/// What one owner did in its recent windows.
#[derive(Clone, Default)]
pub struct Rates {
    all: WindowSums,
    /// Only the windows in which a sample landed.
    with_samples: WindowSums,
    /// The probes take at most this share of any call's time.
    max_probe_share: f64,
    /// These sums of products give the variance between the windows.
    count_by_count: EnumMap<Event, f64>,
    count_by_cpu: EnumMap<Event, f64>,
    cpu_by_cpu: f64,
    weight_by_cpu: f64,
    /// The latest interval with windows had this many, and was `age` intervals ago.
    latest_windows: f64,
    age: f64,
}

impl Rates {
    /// Adds one interval's tallies, each with its weight.
    pub fn update(&mut self, windows: &[(&Tally, f64)], costs: &ProbeCosts) {
        self.age += 1.0;
        self.max_probe_share = costs.max_share.value;
        if !windows.is_empty() {
            (self.latest_windows, self.age) = (windows.len() as f64, 0.0);
            self.decay(WINDOW_DECAY.powf(self.latest_windows));
        }
        for &(tally, weight) in windows {
            let gross = tally.cpu_seconds() - costs.of_samples(tally.samples.count);
            let probes = costs.within(tally);
            let cpu = (Estimate::from(gross) - probes) * weight;
            let weighted = tally.scaled(weight);
            for (event, &count) in &weighted.counts {
                self.count_by_count[event] += count * count;
                self.count_by_cpu[event] += count * cpu.value;
            }
            self.all.add(&weighted, cpu, probes.value * weight);
            if tally.samples.count > Count::ZERO {
                self.with_samples.add(&weighted, cpu, probes.value * weight);
            }
            self.cpu_by_cpu += cpu.value * cpu.value;
            self.weight_by_cpu += weight * cpu.value;
        }
    }

    fn decay(&mut self, factor: f64) {
        let squared = factor * factor;
        self.all.decay(factor);
        self.with_samples.decay(factor);
        self.count_by_count = self.count_by_count.map(|_, sum| sum * squared);
        self.count_by_cpu = self.count_by_cpu.map(|_, sum| sum * squared);
        self.cpu_by_cpu *= squared;
        self.weight_by_cpu *= squared;
    }

    pub fn is_known(&self) -> bool {
        self.all.cpu.lower > 0.0
    }

    /// Returns the CPU time that the scheduler charges for each second that samples would show.
    pub fn charged_per_sampled_second(&self) -> f64 {
        let (charged, run) = (self.all.tally.cpu_seconds(), self.all.tally.run_seconds);
        if run > Seconds::ZERO {
            (charged / run).clamp(MAX_CLOCK_RATIO.recip(), MAX_CLOCK_RATIO)
        } else {
            1.0
        }
    }

    /// Compares an owner's gap with these rates. `host` supplies a rate for kinds of call not yet
    /// seen.
    pub fn gap<'a>(
        &self,
        seconds: Estimate<Seconds>,
        samples: &'a Samples,
        host: &Self,
    ) -> Gap<'a> {
        let share: f64 = syscall_kinds().map(|kind| host.share_of(kind)).sum();
        Gap {
            cpu_seconds: seconds,
            samples,
            has_other_mix: self.has_other_mix(samples),
            usual_call_rate: host.sampled().rate(Event::Syscall) / (share + host.one_sample()),
        }
    }

    pub fn extrapolate(&self, event: Event, gap: &Gap) -> Estimate<Count> {
        let of_kind = |kind| self.rate_of_kind(kind, gap);
        let (rate, sampling) = match event {
            Event::Call(kind) => of_kind(kind),
            Event::PageFault => of_kind(Call::Exception),
            Event::Syscall => syscall_kinds()
                .map(of_kind)
                .fold((0.0, 0.0_f64), |sum, it| (sum.0 + it.0, sum.1.hypot(it.1))),
            _ => (self.all.rate(event), 0.0),
        };
        let mut scatter_margin = self.scatter_margin(event);
        if event == Event::Syscall && self.effective_windows() < MIN_WINDOWS {
            scatter_margin = scatter_margin.min(self.difference_in_samples(gap.samples));
        }
        let random = Margins::both(sampling.hypot(rate * scatter_margin));
        let by_probes = |cpu: f64| rate * self.all.cpu.value / cpu;
        let rate = Estimate::<Count>::new(
            by_probes(self.all.cpu.upper),
            rate,
            by_probes(self.all.cpu.lower),
        );
        let rate = (rate * BETWEEN_WINDOWS).with_random(random.hypot(self.count_margins(event)));
        (rate * gap.cpu_seconds.value).with_random(gap.cpu_seconds.random() * rate.value)
    }

    /// Returns the windows whose counts can be divided by their sampled time. A brief window may
    /// have many calls and no sample, and its calls over the others' samples would be far too many.
    fn sampled(&self) -> &WindowSums {
        if self.with_samples.cpu.value > 0.0 {
            &self.with_samples
        } else {
            &self.all
        }
    }

    /// Tests whether any kind of call has another share of the gap's time than of the windows'.
    fn has_other_mix(&self, in_gap: &Samples) -> bool {
        let in_windows = self.all.tally.samples.effective_count();
        let between = in_gap.effective_count();
        // An owner that no window has seen need not be like the others.
        if !self.is_known() {
            return between > 0.0;
        }
        // This is a z-test of two proportions. Its error is at least one sample, however rare a kind.
        let resolution = in_windows.recip() + between.recip();
        let differs = |kind| {
            let (then, now) = (self.imputed_share_of(kind), in_gap.share_behind(kind));
            let pooled = (then * in_windows + now * between) / (in_windows + between);
            let variance = pooled * (1.0 - pooled) * resolution;
            let with_probes = pooled.max(self.all.tally.samples.share_behind(kind));
            let error = variance.sqrt().hypot(with_probes * MIX_IN_WINDOWS.0);
            (now - then).abs() > SIGNIFICANT_ERRORS * error.max(resolution)
        };
        in_windows > 0.0 && between > 0.0 && Call::counted().any(differs)
    }

    /// Returns the calls per CPU second in the gap, and their margin of sampling error.
    fn rate_of_kind(&self, kind: Call, gap: &Gap) -> (f64, f64) {
        let rate = self.all.rate(kind.counted_by());
        let (then, now) = (self.share_of(kind), gap.samples.share_behind(kind));
        let between = gap.samples.effective_count().max(1.0);
        // A pseudo-count of one sample at the host's rate gives a rate to a kind that is new.
        let one = self.one_sample();
        let sampled_rate = self.sampled().rate(kind.counted_by());
        let per_second = (sampled_rate + gap.usual_call_rate * one) / (then + one);
        if gap.has_other_mix {
            let of_samples = (then / one + 1.0).recip() + (now * between + 1.0).recip();
            // Samples cannot show a fall in a kind of call that had none in the windows.
            let is_unseen = self.all.tally.samples.share_behind(kind) == 0.0;
            let scaled = (per_second * now).max(if is_unseen { rate } else { 0.0 });
            (scaled, Z_95 * scaled * of_samples.sqrt())
        } else {
            let error = (then * (1.0 - then) / between).sqrt();
            (rate, (Z_95 * per_second * error).min(rate))
        }
    }

    /// Returns the share of the windows' time that was sampled in one kind of call, less the
    /// probes'.
    fn share_of(&self, kind: Call) -> f64 {
        let windows = self.sampled();
        let (counts, samples) = (&windows.tally.counts, &windows.tally.samples);
        let entries = (counts[Event::Syscall] + counts[Event::PageFault]).max(f64::MIN_POSITIVE);
        let probes = windows.probes / (windows.cpu.value + windows.probes);
        let share = samples.share_behind(kind);
        // Rates are divided by what is left, so the calls keep at least an empty one's time.
        let in_kind = probes * counts[kind.counted_by()] / entries;
        ((share - in_kind.min(share * self.max_probe_share)) / (1.0 - probes)).clamp(0.0, 1.0)
    }

    /// Extends [`Self::share_of`] to the windows with no sample, by ratio imputation from their calls.
    fn imputed_share_of(&self, kind: Call) -> f64 {
        let [all, sampled] = [&self.all, self.sampled()].map(|it| it.rate(kind.counted_by()));
        let ratio = if sampled > 0.0 { all / sampled } else { 1.0 };
        (self.share_of(kind) * ratio).min(1.0)
    }

    /// Returns the share of the windows' time that one of their samples represents.
    fn one_sample(&self) -> f64 {
        self.all.tally.samples.effective_count().max(1.0).recip()
    }

    fn effective_windows(&self) -> f64 {
        self.all.cpu.value.powi(2) / self.cpu_by_cpu
    }

    /// Returns a bound on the relative difference between the gap's and the windows' time in
    /// syscalls.
    fn difference_in_samples(&self, in_gap: &Samples) -> f64 {
        let then: f64 = syscall_kinds().map(|it| self.imputed_share_of(it)).sum();
        let now: f64 = syscall_kinds().map(|kind| in_gap.share_behind(kind)).sum();
        let variance = self.one_sample() / then + (now * in_gap.effective_count()).recip();
        (now / then - 1.0).abs() + Z_95 * variance.sqrt().hypot(MIX_IN_WINDOWS.0)
    }

    /// Returns the relative margin of an interval's rate, from the variance between the windows.
    /// Each window has one interval's worth of influence in all, so these margins add in
    /// quadrature.
    fn scatter_margin(&self, event: Event) -> f64 {
        let (count, cpu) = (self.all.tally.counts[event], self.all.cpu.value);
        let windows = self.effective_windows();
        if count == 0.0 || windows < 2.0 {
            return 1.0;
        }
        let rate = count / cpu;
        let residuals = self.count_by_count[event] - 2.0 * rate * self.count_by_cpu[event]
            + rate * rate * self.cpu_by_cpu;
        let of_one = (residuals.max(0.0) / (windows - 1.0)).sqrt() * windows / count;
        // n intervals that reuse one window have n² times its variance, and odd numbers sum to n².
        let reuse = (2.0 * self.age + 1.0) / self.latest_windows.min(windows);
        (student_95(windows - 1.0) * of_one * reuse.sqrt()).min(1.0)
    }

    /// Returns the Poisson or Wilson margins of a rate, which matter if the windows seldom saw the
    /// event.
    fn count_margins(&self, event: Event) -> Margins {
        let seconds = self.all.cpu.value.powi(2) / self.weight_by_cpu;
        if event.is_occurrence() {
            poisson(Count(self.all.rate(event) * seconds)).margins() * seconds.recip()
        } else {
            wilson(self.all.rate(event), seconds / SECONDS_PER_LOOK)
        }
    }
}

fn syscall_kinds() -> impl Iterator<Item = Call> {
    Call::counted().filter(|&kind| kind != Call::Exception)
}
