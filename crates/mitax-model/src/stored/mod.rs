//! Defines the files that users keep. They have types of their own, so that the working types are
//! free to change.
//!
//! A file of a released format opens in every later release. So a field is only ever added, with a
//! default, and whatever is keyed by a mechanism, an event or a region lists only those that it
//! has.

mod history;
mod parts;
mod prediction;
mod profile;
mod recording;

pub use self::history::{HistoryFile, PeriodFields};
pub use self::prediction::PredictionFile;
pub use self::profile::{MeasuredFields, ProfileFile};
pub use self::recording::{EventSummary, RecordingFile, RunFields, TaxFields};
