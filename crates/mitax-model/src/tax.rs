//! The CPU time that the same work would not have needed under `mitigations=off`.

use std::collections::BTreeMap;

use crate::estimate::{Estimate, Seconds};
use crate::mechanism::Mechanism;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tax {
    /// The priced part. Its bounds are not the sum of the mechanisms' bounds.
    pub total: Estimate<Seconds>,
    pub mechanisms: BTreeMap<Mechanism, Estimate<Seconds>>,
    /// Active, and missing in whole or in part from the total.
    pub unpriced: Vec<Mechanism>,
}

impl Tax {
    pub fn main_mechanism(&self) -> Option<Mechanism> {
        let paid = self
            .mechanisms
            .iter()
            .filter(|(_, seconds)| seconds.value > 0.0);
        paid.max_by(|a, b| a.1.value.total_cmp(&b.1.value))
            .map(|(&mechanism, _)| mechanism)
    }
}
