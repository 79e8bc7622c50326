//! From what calibration measured to a price for each mechanism and event.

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
