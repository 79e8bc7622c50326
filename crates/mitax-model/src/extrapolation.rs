//! From the events in a few short windows to those of the time between them.
//!
//! This is a ratio estimator. Its yardstick is sampled *activity*: kernel time, plus a little of all
//! CPU time. A burst of syscalls that no window met still shows in the samples.

use enum_map::EnumMap;

use crate::estimate::{Count, Estimate};
use crate::event::Event;
use crate::evidence::Sighting;
use crate::probe_cost::ProbeCosts;
use crate::statistics::{Z_95, poisson, student_95};

/// Keeps the yardstick steady for work that has hardly any kernel samples. Any value is unbiased.
const CPU_WEIGHT: f64 = 0.1;

/// The time between the windows, for one owner.
pub struct Unseen {
    pub cpu_seconds: f64,
    pub kernel_share: f64,
    pub samples: f64,
}

/// The errors are kept apart, since only the random ones cancel between owners.
#[derive(Clone, Copy, Default)]
pub struct Extrapolated {
    /// With the bounds that the uncertain cost of the probes gives.
    pub systematic: Estimate<Count>,
    pub random_below: f64,
    pub random_above: f64,
}

impl Extrapolated {
    pub fn exact(count: f64) -> Self {
        Estimate::exact(count).into()
    }

    /// For an estimate whose whole error is that of sampling.
    pub fn random(estimate: Estimate<Count>) -> Self {
        Self {
            systematic: Estimate::exact(estimate.value),
            random_below: estimate.value - estimate.lower,
            random_above: estimate.upper - estimate.value,
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            systematic: self.systematic + other.systematic,
            random_below: self.random_below.hypot(other.random_below),
            random_above: self.random_above.hypot(other.random_above),
        }
    }

    pub fn estimate(self) -> Estimate<Count> {
        let Estimate {
            lower,
            value,
            upper,
            ..
        } = self.systematic;
        Estimate::new(lower - self.random_below, value, upper + self.random_above)
    }
}

impl From<Estimate<Count>> for Extrapolated {
    fn from(systematic: Estimate<Count>) -> Self {
        Self {
            systematic,
            ..Self::default()
        }
    }
}

/// The kernel share at each sighting. The few samples near it are believed only as far as they
/// stray from the usual share by more than chance, or a steady load would seem to vary.
pub fn with_kernel_shares(
    sightings: &[Sighting],
    usual: f64,
) -> impl Iterator<Item = (&Sighting, f64)> {
    let chance = usual * (1.0 - usual);
    let (mut excess, mut pairs) = (0.0, 0.0);
    for sighting in sightings {
        let samples = sighting.nearby_samples;
        excess += (sighting.nearby_kernel_samples - samples * usual).powi(2) - samples * chance;
        pairs += samples * (samples - 1.0);
    }
    let variance = (excess / f64::max(pairs, 1.0)).max(f64::EPSILON);
    let prior_samples = (chance / variance).max(1.0);
    sightings.iter().map(move |sighting| {
        let in_kernel = sighting.nearby_kernel_samples + usual * prior_samples;
        (
            sighting,
            in_kernel / (sighting.nearby_samples + prior_samples),
        )
    })
}

struct Row<'a> {
    counts: &'a EnumMap<Event, f64>,
    /// More than the sighting's own, since the probes left less of the window for the work.
    weight: f64,
    activity: Estimate<Count>,
}

/// Sightings, each with the activity that it stands for.
pub struct Rates<'a> {
    rows: Vec<Row<'a>>,
    activity: Estimate<Count>,
    /// How many equal windows would say as much as these unequal ones.
    effective_windows: f64,
    student: f64,
}

impl<'a> Rates<'a> {
    /// Each sighting comes with the kernel share of its owner at that time.
    pub fn new(
        sightings: impl Iterator<Item = (&'a Sighting, f64)>,
        costs: &ProbeCosts,
    ) -> Option<Self> {
        let with_activity = |(sighting, share): (&'a Sighting, f64)| {
            let own = Estimate::exact(sighting.cpu_seconds)
                - costs.within(&sighting.probe_load, sighting.cpu_seconds);
            let weight = sighting.weight * sighting.cpu_seconds / own.value.max(f64::MIN_POSITIVE);
            Row {
                counts: &sighting.counts,
                weight,
                activity: Estimate::new(own.lower, own.value, own.upper)
                    * ((share + CPU_WEIGHT) * weight),
            }
        };
        let rows: Vec<_> = sightings.map(with_activity).collect();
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

    pub fn extrapolate(&self, event: Event, unseen: &Unseen) -> Extrapolated {
        let unseen_activity = unseen.cpu_seconds * (unseen.kernel_share + CPU_WEIGHT);
        let weighted = |row: &Row| row.counts[event] * row.weight;
        let count: f64 = self.rows.iter().map(weighted).sum();
        let scale = unseen_activity / self.activity.value;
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
            / (unseen.samples * (unseen.kernel_share + CPU_WEIGHT))
                .max(1.0)
                .sqrt();
        let margin = spread.hypot(yardstick);
        let missed = if event.is_occurrence() {
            poisson(0.0).upper * self.mean_weight() * scale
        } else {
            0.0
        };

        let total = count * unseen_activity;
        Extrapolated {
            systematic: Estimate::new(
                total / self.activity.upper,
                value,
                total / self.activity.lower,
            ),
            random_below: margin.min(value),
            random_above: margin.hypot(missed),
        }
    }

    fn mean_weight(&self) -> f64 {
        let weighted = self.rows.iter().map(|row| row.weight * row.activity.value);
        weighted.sum::<f64>() / self.activity.value
    }
}
