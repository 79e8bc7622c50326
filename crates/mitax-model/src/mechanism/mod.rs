//! Defines the mechanisms: what a kernel really does, as opposed to the vulnerabilities it serves.
//!
//! `table` has a row for each, which names the events that pay for it and how it is priced.
//! `defence` says how each is turned off.

mod active;
mod defence;
mod event;
mod experiment;
mod form;
mod operation;
mod row;
mod table;

pub use self::active::ActiveMechanism;
pub use self::defence::{Defence, Vector};
pub use self::event::{Event, Events, FlushReason, Thunk};
pub use self::experiment::Experiment;
pub use self::form::{Architecture, Policy, Variant};
pub use self::operation::{Call, Operation};
pub use self::row::{Bound, Landing, OptInPricing, Pricing, Row, Sampled};
pub use self::table::Mechanism;
