//! Sizes the windows and the sampler so that all of mitax fits its share of the busiest CPU.

use std::collections::BTreeSet;
use std::time::Duration;

use mitax_model::stats::{Count, Ratio, Seconds};

use crate::sources::sample_plan::SamplePlan;

/// Each slot of this many seconds has at most one window, since an attach disturbs every CPU.
pub const SLOT_SECONDS: Seconds = Seconds(1.0);
pub const LONGEST_WINDOW_SECONDS: Seconds = Seconds(0.010);
/// One that is open for so long has lost its daemon to a signal or a CPU limit.
pub const STALLED_WINDOW: Duration = Duration::from_millis(250);
const SHORTEST_WINDOW_SECONDS: Seconds = Seconds(0.000_5);

const SAMPLER_SHARE: f64 = 0.25;
/// For the windows, calibration and the daemon. What is left covers the costs that nobody is charged.
const STEERED_SHARE: f64 = 0.55;
/// A host that does little gets watched less, but never so little that new work goes unseen.
const LEAST_UTILISATION: f64 = 0.15;
/// Debts and savings are spread over this many slots.
const HORIZON_SLOTS: f64 = 30.0;
/// However deep the debt, this share of the income still buys windows: a blind monitor is no bargain.
const LEAST_ALLOWANCE: f64 = 0.2;
const MOST_SAVED_SLOTS: f64 = 10.0;
/// Older debts are outside the average that the budget is kept over.
const MOST_OWED_SLOTS: f64 = 300.0;

/// For pricing every service anew in each interval. It comes out of the steered share.
const PRICING_SHARE: f64 = 0.35;
/// For reading and filing the samples of all the CPUs, which falls to one. It comes out of that too.
const FILING_SHARE: f64 = 0.3;
/// Of what earlier collections say about the cost of that, at each new one.
const FILING_MEMORY: f64 = 0.8;
/// With fewer, the cost of a collection itself would be taken for that of its samples.
const LEAST_FILED_SAMPLES: Count = Count(100.0);
/// A shorter interval asks for fresh figures, whatever they cost.
pub const USUAL_INTERVAL: Duration = Duration::from_secs(5);
/// Prometheus usually scrapes this often.
const LONGEST_STRETCHED_INTERVAL: Seconds = Seconds(15.0);

/// While the mix holds, the default budget buys four windows a minute.
const CALM_WINDOWS_PER_BUDGETED_SECOND: f64 = 4.0 / (60.0 * 0.005);
/// Of the sampler's usual rate, on a busy host. A quiet one gets less still.
const CALM_SAMPLING: f64 = 0.4;
const LONGEST_SAMPLE_PERIOD_SECONDS: Seconds = Seconds(1.0);

const MOST_SAMPLES_PER_CPU_SECOND: f64 = 1000.0;
/// Bounds the ring's size on a host with many CPUs.
const MOST_SAMPLES_PER_SECOND: f64 = 4000.0;
/// Where the cost of a sample is not known: less often than any kernel's own tick.
const UNCALIBRATED_SAMPLE_PERIOD_SECONDS: Seconds = Seconds(0.02);

/// Samples are collected once in each slot, at any time in it, so up to two slots apart.
pub fn most_unread_samples(cpus: usize) -> Count {
    let per_second = (cpus as f64 * MOST_SAMPLES_PER_CPU_SECOND).min(MOST_SAMPLES_PER_SECOND);
    Count(per_second * 2.0 * SLOT_SECONDS.0)
}

#[derive(Clone, Copy, Debug)]
pub struct WindowPlan {
    /// That this slot has a window. Chance, not a fixed rhythm, so that no periodic job can hide.
    pub probability: Ratio,
    pub seconds: Seconds,
}

#[derive(Clone, Debug)]
pub struct Budget {
    ratio: f64,
    utilisation: f64,
    balance_seconds: f64,
    /// What a window costs however short it is.
    attach_seconds: f64,
    /// The share of a window that the probes took on the worst CPU, at its recent peak.
    probe_load: f64,
    /// The daemon's time over recent samples, and their number.
    filing: (Seconds, Count),
}

impl Budget {
    pub fn new(Ratio(ratio): Ratio) -> Self {
        Self {
            ratio,
            utilisation: 1.0,
            balance_seconds: 0.0,
            attach_seconds: 0.0,
            probe_load: 1.0,
            filing: (Seconds::ZERO, Count::ZERO),
        }
    }

    /// `idle_cpus` is `None` unless the host is calm. They are sampled as a quiet host's would be,
    /// which leaves more samples for the others.
    pub fn sample_plan(
        &self,
        sample_seconds: Option<Seconds>,
        cpus: usize,
        idle_cpus: Option<BTreeSet<usize>>,
    ) -> SamplePlan {
        let is_calm = idle_cpus.is_some();
        let period = |cpus| self.sample_period_seconds(sample_seconds, cpus, is_calm);
        let mut plan = SamplePlan {
            idle_cpus: idle_cpus.unwrap_or_default(),
            idle_slowdown: self.utilisation / LEAST_UTILISATION,
            ..SamplePlan::default()
        };
        plan.period_seconds = period(plan.busy_equivalent(cpus));
        let idle_period = plan.period_seconds * plan.idle_slowdown;
        if plan.idle_slowdown > 1.0 && idle_period <= LONGEST_SAMPLE_PERIOD_SECONDS {
            plan
        } else {
            SamplePlan::every(period(cpus as f64))
        }
    }

    fn sample_period_seconds(
        &self,
        sample_seconds: Option<Seconds>,
        cpus: f64,
        is_calm: bool,
    ) -> Seconds {
        let affordable = sample_seconds.map_or(UNCALIBRATED_SAMPLE_PERIOD_SECONDS, |cost| {
            Seconds(cost.0 / (self.ratio * SAMPLER_SHARE))
        });
        let usual = affordable.max(Seconds(1.0 / MOST_SAMPLES_PER_CPU_SECOND));
        let wanted = if is_calm {
            (usual * (CALM_SAMPLING * self.utilisation).recip()).min(LONGEST_SAMPLE_PERIOD_SECONDS)
        } else {
            usual
        };
        // However dear the filing, the host gets as many samples as one with a single CPU.
        let for_filing = self.filing_period_seconds(cpus).min(wanted * cpus);
        (wanted.max(for_filing)).max(Seconds(cpus / MOST_SAMPLES_PER_SECOND))
    }

    /// The shortest at which the daemon can afford to file the samples.
    pub fn filing_period_seconds(&self, cpus: f64) -> Seconds {
        let (seconds, samples) = self.filing;
        if samples < LEAST_FILED_SAMPLES {
            return Seconds::ZERO;
        }
        seconds * (cpus / (samples.0 * self.ratio * FILING_SHARE))
    }

    pub fn learn_filing(&mut self, seconds: Seconds, samples: Count) {
        let (old_seconds, old_samples) = self.filing;
        self.filing = (
            old_seconds * FILING_MEMORY + seconds,
            old_samples * FILING_MEMORY + samples,
        );
    }

    /// Longer than `wanted` where there are too many services to price that often.
    pub fn interval(&self, wanted: Duration, pricing_seconds: Seconds) -> Seconds {
        let affordable = pricing_seconds * (self.ratio * PRICING_SHARE).recip();
        if wanted < USUAL_INTERVAL {
            wanted.into()
        } else {
            Seconds::from(wanted).max(affordable.min(LONGEST_STRETCHED_INTERVAL))
        }
    }

    pub fn calm_probability(&self) -> f64 {
        CALM_WINDOWS_PER_BUDGETED_SECOND * self.ratio * SLOT_SECONDS.0
    }

    /// Never so low that new work goes unseen.
    pub fn utilisation(&self) -> Ratio {
        Ratio(self.utilisation)
    }

    /// `utilisation` is that of the busiest CPU.
    pub fn set_utilisation(&mut self, Ratio(utilisation): Ratio) {
        self.utilisation = utilisation.clamp(LEAST_UTILISATION, 1.0);
    }

    pub fn settle(&mut self, Seconds(elapsed): Seconds, Seconds(spent): Seconds) {
        let balance = self.balance_seconds + self.income() * elapsed - spent;
        let per_slot = self.income() * SLOT_SECONDS.0;
        self.balance_seconds =
            balance.clamp(-per_slot * MOST_OWED_SLOTS, per_slot * MOST_SAVED_SLOTS);
    }

    pub fn learn(&mut self, Seconds(attach_seconds): Seconds, Ratio(probe_load): Ratio) {
        let first = self.attach_seconds == 0.0;
        self.attach_seconds +=
            (attach_seconds - self.attach_seconds) * if first { 1.0 } else { 0.2 };
        // Bursts come back, so the peak is forgotten slowly.
        self.probe_load = probe_load.max(self.probe_load * if first { 0.0 } else { 0.9 });
    }

    pub fn plan(&self) -> WindowPlan {
        let per_slot = self.income() * SLOT_SECONDS.0;
        let allowance =
            (per_slot + self.balance_seconds / HORIZON_SLOTS).max(per_slot * LEAST_ALLOWANCE);
        // A window that costs less than its attach is a poor bargain: have fewer instead.
        let for_probes = (allowance - self.attach_seconds).max(self.attach_seconds / 2.0);
        let seconds = (for_probes / self.probe_load.max(f64::EPSILON))
            .clamp(SHORTEST_WINDOW_SECONDS.0, LONGEST_WINDOW_SECONDS.0);
        let cost = self.attach_seconds + seconds * self.probe_load;
        WindowPlan {
            probability: Ratio((allowance / cost).min(1.0)),
            seconds: Seconds(seconds),
        }
    }

    fn income(&self) -> f64 {
        self.ratio * STEERED_SHARE * self.utilisation
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_minutes_stay_within_the_budget_whatever_a_window_costs() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..200 {
            let (attach, load, daemon) = (random.f64() * 0.02, random.f64(), random.f64() * 0.001);
            let mut budget = Budget::new(Ratio(0.005));
            let (mut spent, mut windows) = (0.0, 0);
            for slot in 0..600 {
                let plan = budget.plan();
                let mut cost = daemon;
                if random.f64() < plan.probability.0 {
                    cost += attach + plan.seconds.0 * load;
                    budget.learn(Seconds(attach), Ratio(load));
                    windows += 1;
                }
                budget.settle(SLOT_SECONDS, Seconds(cost));
                spent += if slot >= 300 { cost } else { 0.0 };
            }
            assert!(
                spent / 300.0 <= 0.005 * (1.0 - SAMPLER_SHARE),
                "{spent} s with {attach} s an attach"
            );
            assert!(
                windows >= 20,
                "only {windows} windows with {attach} s an attach"
            );
        }
    }

    #[test]
    fn dearer_samples_and_more_cpus_both_slow_the_sampler() {
        let period = |cost, cpus| {
            Budget::new(Ratio(0.005))
                .sample_period_seconds(Some(Seconds(cost)), cpus, false)
                .0
        };
        assert!(20e-6 / period(20e-6, 1.0) <= 0.005 * SAMPLER_SHARE + 1e-12);
        assert!(256.0 / period(1e-6, 256.0) <= MOST_SAMPLES_PER_SECOND + 1e-6);
    }

    #[test]
    fn filing_the_samples_of_many_busy_cpus_fits_the_budget() {
        let per_second = |cpus, filing_seconds: f64| {
            let mut budget = Budget::new(Ratio(0.005));
            budget.learn_filing(Seconds(filing_seconds * 4000.0), Count(4000.0));
            let period = budget.sample_period_seconds(Some(Seconds(5e-6)), cpus, false);
            (cpus / period.0).round()
        };
        let found = [
            per_second(1.0, 2.5e-6),
            per_second(64.0, 2.5e-6),
            per_second(512.0, 2.5e-6),
            per_second(512.0, 0.1e-6),
            per_second(1.0, 100e-6),
            per_second(512.0, 100e-6),
        ];
        assert_eq!(found.to_vec(), [250.0, 600.0, 600.0, 4000.0, 250.0, 250.0]);
    }

    #[test]
    fn a_calm_cpu_is_sampled_as_often_beside_63_others_as_alone() {
        let mut budget = Budget::new(Ratio(0.005));
        budget.set_utilisation(Ratio(0.02));
        let period = |cpus| budget.sample_period_seconds(Some(Seconds(5e-6)), cpus, true);
        assert_eq!(period(64.0), period(1.0));
    }

    #[test]
    fn idle_cpus_are_sampled_as_a_quiet_host_is_and_leave_their_samples_to_the_busy_one() {
        let rates = |utilisation, cpus, idle: Option<BTreeSet<usize>>| {
            let mut budget = Budget::new(Ratio(0.005));
            budget.set_utilisation(Ratio(utilisation));
            let plan = budget.sample_plan(Some(Seconds(5e-6)), cpus, idle);
            [0, cpus - 1]
                .map(|cpu| plan.period_on(cpu).0.recip().round())
                .to_vec()
        };
        let all_but_one = |cpus| Some((1..cpus).collect());
        assert_eq!(rates(0.0, 8, all_but_one(8)), [15.0, 15.0]);
        assert_eq!(rates(1.0, 8, all_but_one(8)), [100.0, 15.0]);
        assert_eq!(rates(1.0, 8, None), [250.0, 250.0]);
        assert_eq!(rates(1.0, 256, Some([].into())), [16.0, 16.0]);
        assert_eq!(rates(1.0, 256, all_but_one(256)), [100.0, 15.0]);
    }

    #[test]
    fn dear_pricing_stretches_the_interval_up_to_a_limit_unless_a_short_one_was_asked_for() {
        let interval = |percent: f64, wanted, milliseconds: f64| {
            let (budget, cost) = (Budget::new(Ratio(percent / 100.0)), milliseconds / 1e3);
            (budget
                .interval(Duration::from_secs(wanted), Seconds(cost))
                .0)
                .round()
        };
        let found = [
            interval(0.5, 5, 1.0),
            interval(0.5, 5, 14.0),
            interval(0.5, 5, 500.0),
            interval(2.0, 5, 14.0),
            interval(0.5, 60, 500.0),
            interval(0.5, 1, 500.0),
        ];
        assert_eq!(found.to_vec(), [5.0, 8.0, 15.0, 5.0, 60.0, 1.0]);
    }
}
