//! Tests whether two sets of calibrations differ by more than calibrations do anyway.
//!
//! Each calibration is one sample, since every period between two of them is priced alike.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::Rise;
use crate::assumptions::{CALIBRATION_SPREAD, INTERVAL_TAIL, REPRICING_ERROR, SIGNIFICANCE_LEVEL};
use crate::stats::{Estimate, Margins, Seconds, medians};

/// What one line costs by each calibration. With none, the line is not there and costs nothing.
#[derive(Clone, Debug, Default)]
pub struct Costs(pub Vec<Estimate<Seconds>>);

impl Costs {
    /// Returns the mean, with the median bounds: a disturbed calibration's can be a thousand times
    /// as wide.
    pub fn mean(&self) -> Estimate<Seconds> {
        medians(self.0.iter().copied()).with_value(mean(&self.values()))
    }

    pub fn rise_to(&self, after: &Self) -> Rise {
        let assumed = [self.assumed_spread(), after.assumed_spread()];
        let margin = self.margin(after, assumed, INTERVAL_TAIL);
        let value = after.mean().value - self.mean().value;
        let rise = Rise::around(value, Margins::both(REPRICING_ERROR.0 * value.abs()))
            .with_random(Margins::both(margin));
        // However noisy it is, a new cost is no saving, and one that is gone is no expense.
        match (self.0.is_empty(), after.0.is_empty()) {
            (true, _) => rise.at_least(0.0),
            (_, true) => rise.at_most(0.0),
            _ => rise,
        }
    }

    /// Whether the price of a mechanism that runs as before has moved significantly.
    pub fn has_moved_to(&self, after: &Self) -> bool {
        let (old, new) = (self.mean(), after.mean());
        // Calibrations of one boot share errors, such as the layout of memory, that their spread
        // does not show. A price's bounds allow for them.
        if old.holds(new.value) || new.holds(old.value) {
            return false;
        }
        let assumed = [self.assumed_spread(); 2];
        (new.value - old.value).abs() > self.margin(after, assumed, SIGNIFICANCE_LEVEL)
    }

    fn margin(&self, after: &Self, assumed: [f64; 2], tail: f64) -> f64 {
        margin([&self.values(), &after.values()], assumed, tail)
    }

    fn values(&self) -> Vec<f64> {
        self.0.iter().map(|cost| cost.value).collect()
    }

    fn assumed_spread(&self) -> f64 {
        let mean = self.mean();
        // Bounds are about two standard deviations to each side.
        (CALIBRATION_SPREAD.0 * mean.value).max((mean.upper - mean.lower) / 4.0)
    }
}

/// Returns the margin of a difference of two means, by Student's t-test with a pooled variance,
/// since one side may have a single value. With few values, a z-test on the assumed spread may be
/// narrower.
pub fn margin(sides: [&[f64]; 2], assumed: [f64; 2], tail: f64) -> f64 {
    let [old, new] = sides.map(weight);
    let error = |[from, to]: [f64; 2]| (from * from * old + to * to * new).sqrt();
    let freedom: f64 = sides
        .iter()
        .map(|side| side.len().saturating_sub(1) as f64)
        .sum();
    let squares = sides.iter().flat_map(|side| {
        let mean = mean(side);
        side.iter().map(move |value| (value - mean).powi(2))
    });
    let spread = (squares.sum::<f64>() / freedom.max(1.0)).sqrt();
    let by_assumption = Normal::standard().inverse_cdf(1.0 - tail)
        * error(assumed.map(|assumed| assumed.max(spread)));
    StudentsT::new(0.0, 1.0, freedom).map_or(by_assumption, |t| {
        by_assumption.min(t.inverse_cdf(1.0 - tail) * error([spread; 2]))
    })
}

/// Returns the mean, or zero if there are no values.
pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() * weight(values)
}

fn weight(values: &[f64]) -> f64 {
    if values.is_empty() {
        0.0
    } else {
        1.0 / values.len() as f64
    }
}
