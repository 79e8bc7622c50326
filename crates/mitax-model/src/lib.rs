//! Pure arithmetic: events times costs give the tax and its bounds. No I/O.

pub mod budget;
pub mod comparison;
pub mod estimate;
pub mod event;
pub mod evidence;
mod extrapolation;
pub mod histogram;
pub mod history;
pub mod host;
pub mod landing;
pub mod ledger;
pub mod measurements;
pub mod mechanism;
mod payment;
pub mod prediction;
pub mod price;
mod pricing;
pub mod probe_cost;
pub mod profile;
pub mod recording;
pub mod region;
pub mod snapshot;
pub mod statistics;
pub mod tax;
pub mod update;
pub mod usage;
