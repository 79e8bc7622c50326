//! A non-negative quantity with a unit and bounds.

use std::iter::Sum;
use std::marker::PhantomData;
use std::ops::{Add, AddAssign, Mul, Sub};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Seconds;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Count;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ratio;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate<Unit> {
    pub value: f64,
    pub lower: f64,
    pub upper: f64,
    #[serde(skip)]
    unit: PhantomData<Unit>,
}

impl<Unit: Copy> Estimate<Unit> {
    /// Nothing here can be negative, and the bounds always hold the value.
    pub fn new(lower: f64, value: f64, upper: f64) -> Self {
        let value = value.max(0.0);
        Self {
            value,
            lower: lower.max(0.0).min(value),
            upper: upper.max(value),
            unit: PhantomData,
        }
    }

    pub fn exact(value: f64) -> Self {
        Self::new(value, value, value)
    }

    pub fn around(value: f64, margin: f64) -> Self {
        Self::new(value - margin, value, value + margin)
    }

    /// The same value, with bounds that also hold for a model that is wrong by `factor`.
    pub fn widened(self, factor: f64) -> Self {
        Self::new(self.lower / factor, self.value, self.upper * factor)
    }

    /// For two measurements that bracket the truth from either side.
    pub fn spanning(self, other: Self) -> Self {
        let value = self.value.midpoint(other.value);
        let margin =
            |own: f64, others: f64| (self.value - other.value).hypot(own.hypot(others)) / 2.0;
        Self::new(
            value - margin(self.value - self.lower, other.value - other.lower),
            value,
            value + margin(self.upper - self.value, other.upper - other.value),
        )
    }

    /// For a measurement that can only be too low, and a noisier one that is not.
    pub fn up_to(self, higher: Self) -> Self {
        Self::new(
            self.lower,
            self.value.midpoint(higher.value).max(self.value),
            self.upper.max(higher.upper),
        )
    }

    pub fn at_most(self, limit: f64) -> Self {
        Self::new(self.lower, self.value.min(limit), self.upper.min(limit))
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

    /// `None` if the divisor may be zero.
    pub fn over<Divisor: Copy, Quotient: Copy>(
        self,
        divisor: Estimate<Divisor>,
    ) -> Option<Estimate<Quotient>> {
        (divisor.lower > 0.0).then(|| {
            Estimate::new(
                self.lower / divisor.upper,
                self.value / divisor.value,
                self.upper / divisor.lower,
            )
        })
    }

    fn product<Factor: Copy, Product: Copy>(self, other: Estimate<Factor>) -> Estimate<Product> {
        Estimate::new(
            self.lower * other.lower,
            self.value * other.value,
            self.upper * other.upper,
        )
    }
}

impl<Unit: Copy> Add for Estimate<Unit> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(
            self.lower + other.lower,
            self.value + other.value,
            self.upper + other.upper,
        )
    }
}

impl<Unit: Copy> AddAssign for Estimate<Unit> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<Unit: Copy> Sub for Estimate<Unit> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(
            self.lower - other.upper,
            self.value - other.value,
            self.upper - other.lower,
        )
    }
}

impl<Unit: Copy> Sum for Estimate<Unit> {
    fn sum<Parts: Iterator<Item = Self>>(parts: Parts) -> Self {
        parts.fold(Self::exact(0.0), Add::add)
    }
}

impl<Unit: Copy> Mul<f64> for Estimate<Unit> {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self::new(
            self.lower * factor,
            self.value * factor,
            self.upper * factor,
        )
    }
}

impl<Unit: Copy> Mul<Estimate<Ratio>> for Estimate<Unit> {
    type Output = Self;

    fn mul(self, ratio: Estimate<Ratio>) -> Self {
        self.product(ratio)
    }
}

/// Events times the cost of one.
impl Mul<Estimate<Seconds>> for Estimate<Count> {
    type Output = Estimate<Seconds>;

    fn mul(self, each: Estimate<Seconds>) -> Estimate<Seconds> {
        self.product(each)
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
                let estimate = Estimate::<Ratio>::around(random.f64() * 10.0, random.f64() * 3.0);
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
                assert!(
                    (result.lower..=result.upper).contains(&truth),
                    "{result:?} lost {truth}"
                );
            }
        }
    }
}
