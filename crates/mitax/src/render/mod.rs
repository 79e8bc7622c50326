//! Results as people and Prometheus read them. `view` has the sums and the words that they share.

pub mod figures;
pub mod html;
pub mod metrics;
pub mod prose;
mod published;
pub mod screen;
pub mod stacks;
pub mod table;
pub mod text;
pub mod view;

pub use self::published::{HistoryStatus, Published};
