//! What each command prints.

pub mod advice;
pub mod calibration;
mod caveats;
pub mod comparison;
pub mod history;
pub mod live;
pub mod prediction;
pub mod recording;
mod rises;
pub mod status;
pub mod trial;
