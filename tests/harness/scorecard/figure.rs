//! A measured figure, its target, and how much it may move between runs.

use std::fmt::Display;

/// By default, a figure may exceed the accepted one by this share of it.
const DEFAULT_NOISE: f64 = 0.25;

/// A result for which less is better, such as an error, a cost or a number of failed cases.
#[derive(Clone, Debug)]
pub struct Figure {
    pub text: String,
    pub(super) value: f64,
    limit: f64,
    noise: Noise,
}

#[derive(Clone, Copy, Debug)]
enum Noise {
    Relative(f64),
    /// The value counts failures among this many cases.
    Poisson(f64),
}

impl Figure {
    /// Give `value` in the unit that `text` uses, since the baseline shows the two together.
    pub fn at_most(value: f64, limit: f64, text: impl Display) -> Self {
        Self {
            text: text.to_string(),
            value,
            limit,
            noise: Noise::Relative(DEFAULT_NOISE),
        }
    }

    /// Makes the figure for a relative error of either sign.
    pub fn error_within(error: f64, limit_percent: f64) -> Self {
        let percent = error * 100.0;
        Self::at_most(percent.abs(), limit_percent, format!("{percent:+.1}%"))
    }

    /// The target is met when at least `percent` of the cases are good.
    pub fn cases(good: usize, all: usize, percent: usize) -> Self {
        Self {
            text: format!("{good} of {all}"),
            value: (all - good) as f64,
            limit: (all * (100 - percent)) as f64 / 100.0,
            noise: Noise::Poisson(all as f64),
        }
    }

    /// Makes a figure for a target that is either met or not, and has no size.
    pub fn yes_or_no(met: bool, text: impl Display) -> Self {
        Self::at_most(f64::from(!met), 0.0, text)
    }

    /// Replaces the default allowance for noise, as a share of the accepted figure.
    pub fn with_noise(self, share: f64) -> Self {
        let noise = Noise::Relative(share);
        Self { noise, ..self }
    }

    pub(super) fn is_met(&self) -> bool {
        self.value <= self.limit
    }

    pub(super) fn is_within_noise_of(&self, accepted: f64) -> bool {
        let allowance = match self.noise {
            Noise::Relative(share) => accepted.abs() * share,
            // With few cases, the square root alone would excuse losing all of them.
            Noise::Poisson(all) => accepted.sqrt().min(all - 1.0 - accepted).max(0.0),
        };
        self.value <= accepted + allowance
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_of_cases_is_met_at_its_limit_and_not_below() {
        assert!(Figure::cases(45, 50, 90).is_met());
        assert!(!Figure::cases(44, 50, 90).is_met());
    }

    #[test]
    fn failed_cases_may_grow_by_their_square_root_but_not_to_all() {
        let is_noise = |good, all, failed| Figure::cases(good, all, 100).is_within_noise_of(failed);
        assert!(is_noise(42, 48, 4.0));
        assert!(!is_noise(41, 48, 4.0));
        assert!(!is_noise(86, 87, 0.0));
        assert!(!is_noise(0, 2, 1.0));
        assert!(is_noise(0, 2, 2.0));
    }
}
