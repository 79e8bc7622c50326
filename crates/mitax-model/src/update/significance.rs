//! Whether two sets of calibrations differ by more than calibrations do anyway.
//!
//! The sample is the calibration: every period between two of them is priced alike.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::MINIMUM_EFFECT;
use crate::estimate::{Estimate, Seconds};
use crate::statistics::median;

/// One-sided, for a 95% interval.
const INTERVAL_TAIL: f64 = 0.025;
/// One-sided, for a price that had no reason to change. Each host tests about ten of them at each
/// calibration, and a fleet has thousands of hosts.
const SURPRISE_TAIL: f64 = 1e-4;
/// How far one calibration is taken to be from the next, until the host has shown better.
const ASSUMED_SPREAD: f64 = 0.25;

/// Of the counts, and between a tight loop and real work. Calibrations all share it.
const MODEL_ERROR: f64 = 0.2;

/// A change that may go either way, with a 95% interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rise {
    pub value: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Rise {
    pub(super) fn around(value: f64, margin: f64) -> Self {
        Self {
            value,
            lower: value - margin,
            upper: value + margin,
        }
    }

    pub(super) fn is_regression(self) -> bool {
        self.value >= MINIMUM_EFFECT && self.lower > 0.0
    }

    /// The errors are independent.
    pub(super) fn plus(self, other: Self) -> Self {
        let value = self.value + other.value;
        Self {
            value,
            lower: value - (self.value - self.lower).hypot(other.value - other.lower),
            upper: value + (self.upper - self.value).hypot(other.upper - other.value),
        }
    }

    pub(super) fn clamp(self, least: f64, most: f64) -> Self {
        let [value, lower, upper] =
            [self.value, self.lower, self.upper].map(|end| end.clamp(least, most));
        Self {
            value,
            lower,
            upper,
        }
    }
}

/// What one line costs by each calibration. With none, the line is not there and costs nothing.
#[derive(Clone, Debug, Default)]
pub struct Costs(pub Vec<Estimate<Seconds>>);

impl Costs {
    /// With the median bounds: those of one disturbed calibration can be a thousand times as wide.
    pub fn mean(&self) -> Estimate<Seconds> {
        let typical = |end: fn(&Estimate<Seconds>) -> f64| {
            median::<Seconds>(self.0.iter().map(end).collect()).map_or(0.0, |median| median.value)
        };
        let value = self.0.iter().map(|cost| cost.value).sum::<f64>() * self.weight();
        Estimate::new(
            typical(|cost| cost.lower),
            value,
            typical(|cost| cost.upper),
        )
    }

    pub fn rise_to(&self, after: &Self) -> Rise {
        let assumed = [self.assumed_spread(), after.assumed_spread()];
        let margin = self.margin(after, assumed, INTERVAL_TAIL);
        let value = after.mean().value - self.mean().value;
        let rise = Rise::around(value, margin.hypot(MODEL_ERROR * value));
        // However noisy it is, a new cost is no saving, and one that is gone is no expense.
        match (self.0.is_empty(), after.0.is_empty()) {
            (true, _) => rise.clamp(0.0, f64::INFINITY),
            (_, true) => rise.clamp(f64::NEG_INFINITY, 0.0),
            _ => rise,
        }
    }

    /// For a mechanism that runs as before: whether its price has moved all the same.
    pub fn has_moved_to(&self, after: &Self) -> bool {
        let (old, new) = (self.mean(), after.mean());
        // Calibrations of one boot share errors, such as the layout of memory, that their spread
        // does not show. A price's bounds allow for them.
        if (old.lower..=old.upper).contains(&new.value)
            || (new.lower..=new.upper).contains(&old.value)
        {
            return false;
        }
        let assumed = [self.assumed_spread(); 2];
        (new.value - old.value).abs() > self.margin(after, assumed, SURPRISE_TAIL)
    }

    /// Student's test with a pooled variance, since the new side starts with one calibration.
    /// With few in all, a spread that is assumed says more than one that is estimated.
    fn margin(&self, after: &Self, assumed: [f64; 2], tail: f64) -> f64 {
        let error =
            |[old, new]: [f64; 2]| (old * old * self.weight() + new * new * after.weight()).sqrt();
        let freedom = (self.0.len().saturating_sub(1) + after.0.len().saturating_sub(1)) as f64;
        let spread = ((self.squares() + after.squares()) / freedom.max(1.0)).sqrt();
        let by_assumption = Normal::standard().inverse_cdf(1.0 - tail)
            * error(assumed.map(|assumed| assumed.max(spread)));
        StudentsT::new(0.0, 1.0, freedom).map_or(by_assumption, |t| {
            by_assumption.min(t.inverse_cdf(1.0 - tail) * error([spread; 2]))
        })
    }

    fn assumed_spread(&self) -> f64 {
        let mean = self.mean();
        // Bounds are about two standard deviations to each side.
        (ASSUMED_SPREAD * mean.value).max((mean.upper - mean.lower) / 4.0)
    }

    fn squares(&self) -> f64 {
        let mean = self.mean().value;
        self.0.iter().map(|cost| (cost.value - mean).powi(2)).sum()
    }

    fn weight(&self) -> f64 {
        if self.0.is_empty() {
            0.0
        } else {
            1.0 / self.0.len() as f64
        }
    }
}
