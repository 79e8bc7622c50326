//! Keeps a running sum of estimates, as counters that only grow.

use super::{Estimate, Margins, Seconds};

/// A running sum. The increase between any two readings is an estimate with bounds of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Running {
    pub value: f64,
    /// The sums of the parts' bounds. They hold over any stretch, but never narrow.
    pub lower: f64,
    pub upper: f64,
    pub systematic: Margins,
    pub random_squared: Margins,
}

impl Running {
    /// Adds `part`, which is one of `correlated` in a row that share their random error. Such
    /// errors all go the same way, so their squares alone would add up to too little.
    pub fn add(&mut self, part: Estimate<Seconds>, correlated: f64) {
        self.value += part.value;
        self.lower += part.lower;
        self.upper += part.upper;
        self.systematic += part.systematic().margins();
        self.random_squared += part.random().map(|margin| margin * margin) * correlated.max(1.0);
    }

    pub fn since(self, earlier: Self) -> Estimate<Seconds> {
        Estimate::around(
            self.value - earlier.value,
            self.systematic - earlier.systematic,
        )
        .with_random((self.random_squared - earlier.random_squared).map(f64::sqrt))
    }
}
