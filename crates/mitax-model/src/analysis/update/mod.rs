//! Judges what a change of fingerprint or of boot flags did to the cost.
//!
//! Load moves the tax all day, so two taxes are never compared. The baseline's work is compared
//! with itself instead, on the old boot and on the new one.

mod baseline;
mod causes;
mod compared;
mod difference;
mod effect;
mod entries;
mod live_calls;
mod slowdown;
mod state;

pub use self::causes::Causes;
pub(crate) use self::compared::Compared;
pub use self::difference::{Difference, Fact};
pub use self::effect::Effect;
pub use self::entries::{History, MAX_ENTRIES};
pub use self::live_calls::LiveCall;
pub use self::slowdown::{ServiceSlowdown, Slowdown};
pub use self::state::{Update, UpdateState};
