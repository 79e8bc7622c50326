//! Turns what calibration measured into a price for each mechanism and event.
//!
//! [`Profile::new`] is the way in. `list` prices each mechanism as its row says, `kernel_entry`
//! prices what those leave over, and `basket` gives a second total from a reference.

mod basket;
mod calibration;
mod cores;
mod kernel_entry;
mod list;
mod price;
mod profile;
mod published;
mod reference;
mod switches;
#[cfg(test)]
mod tests;
mod thunks;

pub use self::basket::BasketPrices;
pub use self::calibration::Calibration;
pub use self::price::{Method, PriceList, UnitCost};
pub use self::profile::{Fit, Mismatch, Profile};
