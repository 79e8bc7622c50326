//! Computes the tax: the CPU time that the same work would not have needed under `mitigations=off`.
//!
//! A [`Bill`] is events times prices for one stretch of time. The daemon's [`Ledger`] adds each
//! interval's bill to its counters, and a [`Recording`] keeps one bill for each run.

mod activity;
mod bill;
mod charge;
mod counters;
mod identity;
mod interleaved;
mod ledger;
mod occurrence;
mod reconcile;
mod recording;
pub mod snapshot;
mod split;
mod subject;
mod sum;

pub use self::activity::{Activity, ClassFigures, Figures};
pub use self::bill::{Bill, Share, largest};
pub(crate) use self::charge::refills;
pub use self::counters::TaxCounters;
pub use self::identity::Identity;
pub use self::ledger::{GuestEvents, Ledger};
pub use self::occurrence::Occurrence;
pub(crate) use self::reconcile::Reconciler;
pub use self::recording::{Interleaved, RecordedRun, RecordedService, Recording};
pub use self::split::{Part, Split, Why};
pub(crate) use self::subject::WHOLE_HOST;
pub use self::subject::{safe_subject, without_arguments};
