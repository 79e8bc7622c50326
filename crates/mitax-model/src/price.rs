//! What one event costs because of one mechanism.

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::estimate::{Estimate, Seconds};
use crate::event::Event;
use crate::mechanism::Mechanism;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Method {
    /// The kernel's sequence, run in user space.
    Replay,
    /// The same operation on a `mitigations=off` boot, subtracted.
    Reference,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnitCost {
    pub mechanism: Mechanism,
    pub event: Event,
    pub method: Method,
    pub seconds: Estimate<Seconds>,
}
