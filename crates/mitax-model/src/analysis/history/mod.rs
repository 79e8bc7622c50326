//! Keeps what each fingerprint of a host has cost, as one [`Entry`] for each.
//!
//! The wall clock is only ever shown. Order comes from a sequence number, and age from measured
//! time.

mod as_workload;
mod entry;
mod lost_bounds;
mod period;

pub use self::entry::{Entry, MIN_PERIOD};
pub use self::period::{Period, Usage};
