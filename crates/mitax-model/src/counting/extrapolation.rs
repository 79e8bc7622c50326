//! From the events in a few short windows to those of the time between them.
//!
//! This is a ratio estimator. Its yardstick is sampled *activity*: kernel time, plus a little of all
//! CPU time. A burst of syscalls that no window met still shows in the samples.

use enum_map::EnumMap;
use statrs::function::beta::ln_beta;

use super::{ProbeCosts, WindowCounts};
use crate::mechanism::Event;
use crate::stats::{Count, Estimate, Margins, Ratio, Seconds, Z_95, poisson, student_95};

/// Keeps the yardstick steady for work that has hardly any kernel samples. Any value is unbiased.
const CPU_WEIGHT: f64 = 0.1;
/// The logarithm of how much likelier a varying load must make the samples than a steady one does.
/// Where windows are few, one that is wrongly taken for a lull can double the count.
const LEAST_SURPRISE: f64 = 5.0;
/// Between the scheduler's clock and the windows'. More comes of a clock that is too coarse.
const MOST_CLOCK_RATIO: f64 = 2.0;

/// The time between the windows, for one owner.
pub struct BetweenWindows {
    pub cpu_seconds: Seconds,
    pub kernel_share: f64,
    pub samples: Count,
}

/// The kernel share at each window. The few samples near it are believed only as far as they
/// stray from the usual share by more than chance, or a steady load would seem to vary.
pub fn with_kernel_shares(
    windows: &[WindowCounts],
    usual: f64,
) -> impl Iterator<Item = (&WindowCounts, f64)> {
    let prior_samples = prior_samples(windows, usual);
    windows.iter().map(move |window| {
        let share = prior_samples.map_or(usual, |prior| {
            (window.nearby_kernel_samples.0 + usual * prior) / (window.nearby_samples.0 + prior)
        });
        (window, share)
    })
}

/// How many nearby samples weigh as much as the usual share. `None` for a load that may be steady.
fn prior_samples(windows: &[WindowCounts], usual: f64) -> Option<f64> {
    let rest = 1.0 - usual;
    let nearby = || {
        (windows.iter())
            .map(|it| {
                (
                    it.nearby_kernel_samples.0,
                    (it.nearby_samples - it.nearby_kernel_samples).0,
                )
            })
            // It takes two samples to show that they go together.
            .filter(|(kernel, user)| kernel + user > 1.0)
    };
    let (mut agreement, mut pairs) = (0.0, 0.0);
    for (kernel, user) in nearby() {
        agreement +=
            (kernel * rest - user * usual).powi(2) - (kernel * rest.powi(2) + user * usual.powi(2));
        pairs += (kernel + user) * (kernel + user - 1.0);
    }
    if agreement <= 0.0 || usual * rest <= 0.0 {
        return None;
    }
    let prior = (usual * rest * pairs / agreement).max(1.0);
    let (for_kernel, for_user) = (usual * prior, rest * prior);
    let of_prior = ln_beta(for_kernel, for_user);
    let surprise = |(kernel, user): (f64, f64)| {
        let if_varying = ln_beta(for_kernel + kernel, for_user + user) - of_prior;
        if_varying - (kernel * usual.ln() + user * rest.ln())
    };
    (nearby().map(surprise).sum::<f64>() > LEAST_SURPRISE).then_some(prior)
}

/// How long an owner ran between its windows, as they time it, for each second of `between` that
/// the scheduler charged.
pub fn run_per_charged_second(
    windows: &[WindowCounts],
    between: Seconds,
    costs: &ProbeCosts,
) -> Estimate<Ratio> {
    let (mut ran, mut surcharge) = (0.0, 0.0);
    for window in windows {
        let probes = costs.within(&window.probe_load, window.cpu_seconds).value;
        ran += (window.cpu_seconds.0 - probes) * window.weight;
        surcharge += window.surcharge_seconds.0 * window.weight;
    }
    let charged = 1.0 + surcharge / f64::max(ran, f64::MIN_POSITIVE);
    let ratio = charged
        .clamp(MOST_CLOCK_RATIO.recip(), MOST_CLOCK_RATIO)
        .recip();
    // All of the difference may come from one slow wake-up.
    let doubt = (1.0 - ratio).abs() / (windows.len().max(1) as f64).sqrt();
    let for_windows: Seconds = windows.iter().map(|it| it.surcharge_seconds).sum();
    let rest = (1.0 - for_windows / between.max(Seconds(f64::MIN_POSITIVE))).clamp(0.0, 1.0);
    Estimate::around(ratio, Margins::both(doubt)).all_random() * rest
}

struct Row<'a> {
    counts: &'a EnumMap<Event, f64>,
    /// More than the window's own, since the probes left less of the window for the work.
    weight: f64,
    activity: Estimate<Count>,
}

/// Windows, each with the activity that it stands for.
pub struct Rates<'a> {
    rows: Vec<Row<'a>>,
    activity: Estimate<Count>,
    /// How many equal windows would say as much as these unequal ones.
    effective_windows: f64,
    student: f64,
}

impl<'a> Rates<'a> {
    /// Each window comes with the kernel share of its owner at that time.
    pub fn new(
        windows: impl Iterator<Item = (&'a WindowCounts, f64)>,
        costs: &ProbeCosts,
    ) -> Option<Self> {
        let with_activity = |(window, share): (&'a WindowCounts, f64)| {
            let own = Estimate::from(window.cpu_seconds)
                - costs.within(&window.probe_load, window.cpu_seconds);
            let weight = window.weight * window.cpu_seconds.0 / own.value.max(f64::MIN_POSITIVE);
            Row {
                counts: &window.counts,
                weight,
                activity: own.retyped() * ((share + CPU_WEIGHT) * weight),
            }
        };
        let rows: Vec<_> = windows.map(with_activity).collect();
        let activity: Estimate<Count> = rows.iter().map(|row| row.activity).sum();
        let squares: f64 = rows.iter().map(|row| row.activity.value.powi(2)).sum();
        let effective_windows = activity.value.powi(2) / squares;
        (activity.lower > 0.0).then(|| Self {
            rows,
            activity,
            effective_windows,
            student: student_95(effective_windows - 1.0),
        })
    }

    pub fn extrapolate(&self, event: Event, between: &BetweenWindows) -> Estimate<Count> {
        let activity_between = between.cpu_seconds.0 * (between.kernel_share + CPU_WEIGHT);
        let weighted = |row: &Row| row.counts[event] * row.weight;
        let count: f64 = self.rows.iter().map(weighted).sum();
        let scale = activity_between / self.activity.value;
        let value = count * scale;

        let spread = if self.effective_windows < 2.0 {
            value
        } else {
            let rate = count / self.activity.value;
            let residual = |row| weighted(row) - rate * row.activity.value;
            let squares: f64 = self.rows.iter().map(|row| residual(row).powi(2)).sum();
            self.student
                * scale
                * (squares * self.effective_windows / (self.effective_windows - 1.0)).sqrt()
        };
        let yardstick = Z_95 * value
            / (between.samples.0 * (between.kernel_share + CPU_WEIGHT))
                .max(1.0)
                .sqrt();
        let margin = spread.hypot(yardstick);
        let missed = if event.is_occurrence() {
            poisson(Count::ZERO).upper * self.mean_weight() * scale
        } else {
            0.0
        };

        // The uncertain cost of the probes is the systematic part.
        let total = count * activity_between;
        Estimate::new(
            total / self.activity.upper,
            value,
            total / self.activity.lower,
        )
        .with_random(Margins::new(margin, margin.hypot(missed)))
    }

    fn mean_weight(&self) -> f64 {
        let weighted = self.rows.iter().map(|row| row.weight * row.activity.value);
        weighted.sum::<f64>() / self.activity.value
    }
}
