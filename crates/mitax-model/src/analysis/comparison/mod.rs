//! Finds what changed between two sets of measurements, and whether it is more than noise.
//!
//! Each input becomes a [`Side`] of named series, and each pair of series becomes a [`Metric`].

mod boots;
mod explained;
mod metric;
mod result;
mod sample;
mod side;
mod warnings;

pub use self::explained::{Explained, MechanismShare};
pub use self::metric::{Finding, Incomparable, Metric};
pub use self::result::{Comparison, FORMAT, KIND};
pub use self::side::{Better, Gate, MeasuredSeries, Side, Source, folded};
pub use self::warnings::about_recording;
