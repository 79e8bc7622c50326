//! Holds how far an error reaches below and above a value.

use derive_more::{Add, AddAssign, Mul, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq, Add, AddAssign, Sub, Mul)]
pub struct Margins {
    pub below: f64,
    pub above: f64,
}

impl Margins {
    pub const NONE: Self = Self::both(0.0);

    pub const fn new(below: f64, above: f64) -> Self {
        Self { below, above }
    }

    pub const fn both(margin: f64) -> Self {
        Self::new(margin, margin)
    }

    pub fn map(self, change: fn(f64) -> f64) -> Self {
        Self::new(change(self.below), change(self.above))
    }

    pub fn times(self, below: f64, above: f64) -> Self {
        Self::new(self.below * below, self.above * above)
    }

    /// Returns the margins of the negated value.
    pub(crate) fn mirrored(self) -> Self {
        Self::new(self.above, self.below)
    }

    /// Adds two independent errors in quadrature.
    pub fn hypot(self, other: Self) -> Self {
        Self::new(self.below.hypot(other.below), self.above.hypot(other.above))
    }

    /// Undoes [`Self::hypot`].
    pub(super) fn without(self, part: Self) -> Self {
        let squared = |margins: Self| margins.map(|margin| margin * margin);
        (squared(self) - squared(part)).map(|square| square.max(0.0).sqrt())
    }
}
