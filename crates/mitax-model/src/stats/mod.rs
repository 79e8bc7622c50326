//! Holds the statistics that the rest builds on: units, [`Estimate`] for every uncertain quantity,
//! confidence intervals, t-tests and histograms.

mod estimate;
mod histogram;
mod intervals;
mod margins;
mod mean;
mod running;
mod units;

pub use self::estimate::Estimate;
pub use self::histogram::Histogram;
pub use self::intervals::{
    Z_95, median, medians, poisson, quartiles, reaching, spread, student_95, wilson,
};
pub use self::margins::Margins;
pub use self::mean::{Mean, TTest};
pub use self::running::Running;
pub use self::units::{Count, Ratio, Seconds, Signed, Unit};
