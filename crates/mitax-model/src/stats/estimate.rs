//! Defines [`Estimate`], a value with a unit and with bounds that two kinds of error make up.
//!
//! Systematic error is the same in every measurement, so it adds linearly in a sum. Random error is
//! new each time, so it adds in quadrature (the root of the sum of squares). The two kinds are
//! independent, so they also combine in quadrature to give each bound.

use std::iter::Sum;
use std::marker::PhantomData;
use std::ops::{Add, AddAssign, Mul, Sub};

use serde::{Deserialize, Serialize};

use super::{Count, Margins, Ratio, Seconds, Signed, Unit};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate<Of> {
    pub value: f64,
    pub lower: f64,
    pub upper: f64,
    #[serde(skip)]
    random: Margins,
    #[serde(skip)]
    unit: PhantomData<Of>,
}

impl<Of: Unit> Estimate<Of> {
    /// Returns an estimate with systematic error alone. The bounds are widened to hold the value.
    pub const fn new(lower: f64, value: f64, upper: f64) -> Self {
        let value = value.max(Of::MIN);
        Self {
            value,
            lower: lower.max(Of::MIN).min(value),
            upper: upper.max(value),
            random: Margins::NONE,
            unit: PhantomData,
        }
    }

    pub const fn exact(value: f64) -> Self {
        Self::new(value, value, value)
    }

    /// Keeps only the upper bound, for a cost that is known only to be at most this one.
    pub const fn ceiling(self) -> Self {
        Self::new(0.0, 0.0, self.upper)
    }

    pub fn around(value: f64, margins: Margins) -> Self {
        Self::new(value - margins.below, value, value + margins.above)
    }

    /// Widens the bounds by one more random error.
    pub fn with_random(self, more: Margins) -> Self {
        if more == Margins::NONE {
            return self;
        }
        Self::around(self.value, self.margins().hypot(more)).beyond(self.systematic())
    }

    /// Widens the bounds by an independent error, given as a share of the value. All of the error
    /// then counts as systematic.
    pub(crate) fn with_relative_error(self, error: Margins) -> Self {
        let error = if self.value < 0.0 {
            error.mirrored()
        } else {
            error
        };
        Self::around(self.value, self.margins().hypot(error * self.value.abs()))
    }

    /// Marks this much of the error as random, and keeps the bounds.
    pub fn of_which_random(self, random: Margins) -> Self {
        let whole = self.margins();
        let random = Margins::new(random.below.min(whole.below), random.above.min(whole.above));
        Self { random, ..self }
    }

    pub fn all_random(self) -> Self {
        self.of_which_random(self.margins())
    }

    pub fn margins(self) -> Margins {
        Margins::new(self.value - self.lower, self.upper - self.value)
    }

    /// Whether its bounds are so far apart that the value says less than they do.
    pub fn is_a_range(self) -> bool {
        self.lower >= 0.0 && self.upper > 4.0 * self.lower
    }

    /// Whether `figure` lies within the bounds.
    pub(crate) fn holds(self, figure: f64) -> bool {
        (self.lower..=self.upper).contains(&figure)
    }

    pub fn excludes_zero(self) -> bool {
        self.lower > 0.0 || self.upper < 0.0
    }

    pub fn random(self) -> Margins {
        self.random
    }

    /// Returns the estimate without its random error, as endless measuring would leave it.
    pub fn systematic(self) -> Self {
        if self.random == Margins::NONE {
            return self;
        }
        Self::around(self.value, self.margins().without(self.random))
    }

    /// Returns the same figures in another unit, or as a signed change.
    pub fn retyped<Other: Unit>(self) -> Estimate<Other> {
        Estimate::new(self.lower, self.value, self.upper).of_which_random(self.random)
    }

    /// Returns the change from `before`. Unlike a subtraction, it can be negative.
    pub fn change_from(self, before: Self) -> Estimate<Signed<Of>> {
        self.retyped() - before.retyped()
    }

    /// Adds a part whose systematic error has another cause, so that all errors add in quadrature.
    pub fn plus_independent(self, other: Self) -> Self {
        let margins = self.margins().hypot(other.margins());
        Self::around(self.value + other.value, margins)
            .of_which_random(self.random.hypot(other.random))
    }

    /// Adds up parts whose errors all have different causes.
    pub(crate) fn independent_sum(parts: impl IntoIterator<Item = Self>) -> Self {
        parts
            .into_iter()
            .fold(Self::exact(0.0), Self::plus_independent)
    }

    /// Moves the value within the same bounds. The shift may be the same each time, so it is
    /// systematic.
    pub fn with_value(self, value: f64) -> Self {
        Self::new(self.lower, value, self.upper).of_which_random(self.random)
    }

    /// Returns the midpoint of two measurements that lie on either side of the truth.
    pub fn spanning(self, other: Self) -> Self {
        let gap = Margins::both(self.value - other.value);
        let margins = gap.hypot(self.margins().hypot(other.margins())) * 0.5;
        Self::around(self.value.midpoint(other.value), margins)
    }

    /// Combines a measurement that can only be too low with a noisier one that has no such bias.
    pub fn up_to(self, higher: Self) -> Self {
        Self::new(
            self.lower,
            self.value.midpoint(higher.value).max(self.value),
            self.upper.max(higher.upper),
        )
    }

    /// Applies a non-decreasing function to the value and to both bounds.
    pub fn map(self, change: impl Fn(f64) -> f64) -> Self {
        let changed = |it: Self| Self::new(change(it.lower), change(it.value), change(it.upper));
        changed(self).beyond(changed(self.systematic()))
    }

    pub fn at_least(self, limit: f64) -> Self {
        self.map(|figure| figure.max(limit))
    }

    pub fn at_most(self, limit: f64) -> Self {
        self.map(|figure| figure.min(limit))
    }

    /// Lowers the upper bound alone, and not below the value.
    pub fn upper_at_most(self, limit: f64) -> Self {
        self.at_most(limit.max(self.value))
    }

    /// Combines the two values, the two lower bounds and the two upper ones.
    pub fn each_with(self, other: Self, combine: fn(f64, f64) -> f64) -> Self {
        Self::new(
            combine(self.lower, other.lower),
            combine(self.value, other.value),
            combine(self.upper, other.upper),
        )
    }

    /// Divides, or returns `None` if the divisor may be zero. All of its error counts as
    /// systematic.
    pub fn over<Divisor: Unit, Quotient: Unit>(
        self,
        divisor: Estimate<Divisor>,
    ) -> Option<Estimate<Quotient>> {
        let quotient = |it: Self| {
            let (lower, upper) = (it.lower / divisor.upper, it.upper / divisor.lower);
            Estimate::new(lower, it.value / divisor.value, upper)
        };
        (divisor.lower > 0.0).then(|| quotient(self).beyond(quotient(self.systematic())))
    }

    /// Multiplies. All of the factor's error counts as systematic.
    fn product<Factor: Unit, Product: Unit>(self, factor: Estimate<Factor>) -> Estimate<Product> {
        let systematic = self.systematic().each_with(factor.retyped(), f64::mul);
        let random = self.random.times(factor.lower, factor.upper);
        systematic.with_random(random).retyped()
    }

    /// Marks all of the error that `systematic` does not explain as random.
    fn beyond(self, systematic: Self) -> Self {
        self.of_which_random(self.margins().without(systematic.margins()))
    }
}

impl<Of: Unit> Estimate<Signed<Of>> {
    /// Widens the bounds by an independent systematic error, which reaches this far either way.
    pub(crate) fn with_doubt(self, margin: f64) -> Self {
        self.plus_independent(Self::around(0.0, Margins::both(margin)))
    }
}

/// Adds parts that share their systematic error, such as two stretches of time at one price.
impl<Of: Unit> Add for Estimate<Of> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let systematic = self.systematic().each_with(other.systematic(), f64::add);
        systematic.with_random(self.random.hypot(other.random))
    }
}

impl<Of: Unit> AddAssign for Estimate<Of> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<Of: Unit> Sub for Estimate<Of> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        let (from, taken) = (self.systematic(), other.systematic());
        let (lower, upper) = (from.lower - taken.upper, from.upper - taken.lower);
        let mirrored = other.random.mirrored();
        Self::new(lower, from.value - taken.value, upper).with_random(self.random.hypot(mirrored))
    }
}

impl<Of: Unit> Sum for Estimate<Of> {
    fn sum<Parts: Iterator<Item = Self>>(parts: Parts) -> Self {
        parts.fold(Self::exact(0.0), Add::add)
    }
}

impl<Of: Unit> Mul<f64> for Estimate<Of> {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self.map(|figure| figure * factor)
    }
}

impl<Of: Unit> Mul<Estimate<Ratio>> for Estimate<Of> {
    type Output = Self;

    fn mul(self, ratio: Estimate<Ratio>) -> Self {
        self.product(ratio)
    }
}

/// Multiplies a count of events by the cost of one.
impl Mul<Estimate<Seconds>> for Estimate<Count> {
    type Output = Estimate<Seconds>;

    fn mul(self, each: Estimate<Seconds>) -> Estimate<Seconds> {
        self.product(each)
    }
}

impl From<Seconds> for Estimate<Seconds> {
    fn from(seconds: Seconds) -> Self {
        Self::exact(seconds.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arithmetic_keeps_any_truth_that_the_operands_held() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut draw = || {
                let margins = Margins::both(random.f64() * 3.0);
                let estimate = Estimate::<Ratio>::around(random.f64() * 10.0, margins);
                (
                    estimate,
                    estimate.lower + random.f64() * (estimate.upper - estimate.lower),
                )
            };
            let ((a, true_a), (b, true_b)) = (draw(), draw());
            let mut results = vec![
                (a + b, true_a + true_b),
                (a - b, (true_a - true_b).max(0.0)),
                (a * b, true_a * true_b),
            ];
            results.extend(a.over(b).map(|quotient| (quotient, true_a / true_b)));
            for (result, truth) in results {
                assert!(result.holds(truth), "{result:?} lost {truth}");
            }
            assert!(a.change_from(b).holds(true_a - true_b));
        }
    }

    #[test]
    fn in_a_long_sum_the_random_error_shrinks_and_the_systematic_one_stays() {
        let part = Estimate::<Seconds>::new(9.7, 10.0, 10.3).with_random(Margins::both(4.0));
        let mean = std::iter::repeat_n(part, 100).sum::<Estimate<_>>() * 0.01;
        assert!((mean.random().above - 0.4).abs() < 1e-6, "{mean:?}");
        assert!((mean.systematic().upper - 10.3).abs() < 1e-6, "{mean:?}");
        assert!((mean.lower - 9.5).abs() < 1e-6, "{mean:?}");
    }

    #[test]
    fn a_sum_of_noisy_parts_holds_the_truth_19_times_in_20() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut normal = || (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        let held = (0..1000).filter(|_| {
            let bias = normal() * 0.2;
            let part = |_| {
                Estimate::<Seconds>::around(10.0 + bias + normal(), Margins::both(1.96 * 0.2))
                    .with_random(Margins::both(1.96))
            };
            (0..30).map(part).sum::<Estimate<_>>().holds(300.0)
        });
        let held = held.count();
        assert!((930..=970).contains(&held), "{held}");
    }

    #[test]
    fn a_range_that_reaches_nothing_still_does_however_many_are_added() {
        let range = Estimate::<Seconds>::new(0.0, 1.0, 2.0).with_random(Margins::both(0.5));
        let sum: Estimate<_> = std::iter::repeat_n(range, 1000).sum();
        assert!(sum.lower < 1e-9, "{sum:?}");
    }
}
