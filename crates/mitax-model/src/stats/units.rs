//! Defines the units that keep a duration, a count and a share apart.

use std::ops::Div;
use std::time::Duration;

use derive_more::{Add, AddAssign, Mul, Sub, Sum};
use serde::{Deserialize, Serialize};

/// The unit of an estimate.
pub trait Unit: Copy {
    /// No value or bound is below this.
    const MIN: f64 = 0.0;
}

/// A change in some unit, which may go either way.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Signed<Of>(Of);

impl<Of: Unit> Unit for Signed<Of> {
    const MIN: f64 = f64::NEG_INFINITY;
}

macro_rules! units {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
        #[derive(Add, AddAssign, Sub, Mul, Sum)]
        pub struct $name(pub f64);

        impl Unit for $name {}

        impl $name {
            pub const ZERO: Self = Self(0.0);

            pub fn min(self, other: Self) -> Self {
                Self(self.0.min(other.0))
            }

            pub fn max(self, other: Self) -> Self {
                Self(self.0.max(other.0))
            }
        }

        /// Dividing two amounts of one unit gives a plain factor.
        impl Div for $name {
            type Output = f64;

            fn div(self, divisor: Self) -> f64 {
                self.0 / divisor.0
            }
        }
    )*};
}

units!(Seconds, Count, Ratio);

impl From<Duration> for Seconds {
    fn from(duration: Duration) -> Self {
        Self(duration.as_secs_f64())
    }
}
