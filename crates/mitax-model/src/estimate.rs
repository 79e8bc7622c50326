//! A non-negative quantity with a unit and bounds.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Seconds;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Count;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate<Unit> {
    pub value: f64,
    pub lower: f64,
    pub upper: f64,
    #[serde(skip)]
    unit: PhantomData<Unit>,
}

impl<Unit> Estimate<Unit> {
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
}
