//! What a change of fingerprint or of boot flags did to the cost.
//!
//! Load moves the tax all day, so two taxes are never compared. The baseline's workload is priced
//! twice instead: at its own costs and at the new ones.

mod amounts;
mod baseline;
mod change;
mod effect;
mod lines;
mod repricing;
mod significance;
mod slowdown;
mod verdict;

pub use self::baseline::{History, MOST_ENTRIES};
pub(crate) use self::change::is_judged;
pub use self::change::{Change, Fact};
pub use self::effect::Effect;
pub use self::significance::{MINIMUM_EFFECT, Rise};
pub use self::slowdown::{
    Causes, Lack, LiveCall, OperationChange, ServiceSlowdown, Slowdown, Speed, operation_weights,
};
pub use self::verdict::{State, Update};
