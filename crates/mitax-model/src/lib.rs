//! Pure arithmetic: events times costs give the tax and its bounds. No I/O.

pub mod estimate;
pub mod event;
pub mod histogram;
pub mod host;
pub mod mechanism;
pub mod price;
pub mod snapshot;
pub mod tax;
