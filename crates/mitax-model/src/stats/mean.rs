//! Computes the means of repeated runs, and t-tests of them.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use super::student_95;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mean {
    pub value: f64,
    pub count: usize,
    /// The square of the standard error, which one value does not have.
    variance: Option<f64>,
}

/// The result of a two-sided t-test.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TTest {
    /// The t statistic, or `None` where it is infinite because the values have no spread.
    pub t: Option<f64>,
    pub degrees_of_freedom: f64,
    pub p_value: f64,
}

impl TTest {
    fn new(difference: f64, variance: f64, degrees_of_freedom: f64) -> Option<Self> {
        let t = if difference == 0.0 {
            0.0
        } else {
            difference / variance.sqrt()
        };
        let student = StudentsT::new(0.0, 1.0, degrees_of_freedom).ok()?;
        (!t.is_nan()).then(|| Self {
            t: t.is_finite().then_some(t),
            degrees_of_freedom,
            p_value: 2.0 * student.sf(t.abs()),
        })
    }
}

impl Mean {
    pub fn of(values: &[f64]) -> Option<Self> {
        // Work with offsets from the first value, so that rounding gives equal values no spread.
        let first = values.first()?;
        let offsets = || values.iter().map(|value| value - first);
        let count = values.len();
        Some(Self {
            value: first + offsets().mean(),
            count,
            variance: (count > 1).then(|| offsets().variance() / count as f64),
        })
    }

    /// Returns half of the width of the 95% Student's t interval.
    pub fn margin(self) -> Option<f64> {
        Some(student_95(self.freedom()) * self.variance?.sqrt())
    }

    /// Runs a one-sample t-test against zero. For a mean of differences, this is the paired t-test.
    pub fn against_zero(self) -> Option<TTest> {
        TTest::new(self.value, self.variance?, self.freedom())
    }

    /// Runs Welch's t-test of `self` minus `before`.
    pub fn against(self, before: Self) -> Option<TTest> {
        let (own, other) = (self.variance?, before.variance?);
        let variance = own + other;
        let freedom = if variance > 0.0 {
            let part = |mean: Self, part: f64| (part / variance).powi(2) / mean.freedom();
            (part(self, own) + part(before, other)).recip()
        } else {
            self.freedom() + before.freedom()
        };
        TTest::new(self.value - before.value, variance, freedom)
    }

    /// Returns the change as a fraction of `before`. A rise is positive.
    pub fn change_from(self, before: Self) -> Option<f64> {
        let change = (self.value - before.value) / before.value.abs();
        change.is_finite().then_some(change)
    }

    /// Returns Fieller's interval of that change, which allows for the noise in the divisor. It
    /// holds zero exactly when Welch's test finds nothing, and is `None` if `before` may be zero.
    pub fn change_interval(self, before: Self) -> Option<[f64; 2]> {
        let reach = student_95(self.against(before)?.degrees_of_freedom).powi(2);
        let ratio = self.value / before.value;
        let relative = |mean: Self| Some(reach * mean.variance? / before.value.powi(2));
        let (own, divisor) = (relative(self)?, relative(before)?);
        (divisor < 1.0).then(|| {
            let root = (own * (1.0 - divisor) + ratio * ratio * divisor).sqrt();
            let [a, b] = [ratio - root, ratio + root]
                .map(|end| (end / (1.0 - divisor) - 1.0) * before.value.signum());
            [a.min(b), a.max(b)]
        })
    }

    fn freedom(self) -> f64 {
        (self.count - 1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mean(values: &[f64]) -> Mean {
        Mean::of(values).unwrap()
    }

    #[test]
    fn welchs_test_agrees_with_scipy() {
        let before = mean(&[10.1, 9.8, 10.4, 10.0, 9.7]);
        let test = mean(&[10.9, 12.3, 10.2, 11.6]).against(before).unwrap();
        let found = [test.t.unwrap(), test.degrees_of_freedom, test.p_value];
        for (found, expected) in found.into_iter().zip([2.670_071, 3.443_071, 0.065_362]) {
            assert!((found - expected).abs() < 1e-6, "{test:?}");
        }
    }

    #[test]
    fn one_value_has_no_test_and_equal_values_have_no_doubt() {
        let (one, same, more) = (mean(&[0.1]), mean(&[0.1; 3]), mean(&[0.2; 7]));
        assert_eq!((more.against(one), one.margin()), (None, None));
        let p_value = |after: Mean| after.against(same).map(|test| test.p_value);
        assert_eq!(p_value(mean(&[0.1; 7])), Some(1.0));
        assert_eq!(p_value(more), Some(0.0));
        assert_eq!(more.change_from(mean(&[0.0, 0.0])), None);
        assert_eq!(more.change_interval(mean(&[0.0, 0.0])), None);
    }

    #[test]
    fn the_interval_holds_the_true_change_19_times_in_20_and_agrees_with_the_test() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut draw = |count, middle: f64, spread: f64| {
            let mut normal = || (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
            let values: Vec<_> = (0..count).map(|_| middle + spread * normal()).collect();
            mean(&values)
        };
        for (from, to, truth) in [(100.0, 130.0, 0.3), (-100.0, -130.0, -0.3)] {
            let held = (0..1000).filter(|_| {
                let (before, after) = (draw(5, from, 20.0), draw(8, to, 8.0));
                let [lower, upper] = after.change_interval(before).unwrap();
                let is_significant = after.against(before).unwrap().p_value < 0.05;
                assert_eq!(is_significant, !(lower..=upper).contains(&0.0));
                (lower..=upper).contains(&truth)
            });
            let held = held.count();
            assert!((925..=975).contains(&held), "{held}");
        }
    }
}
