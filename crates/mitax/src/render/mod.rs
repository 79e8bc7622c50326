//! Results as people and Prometheus read them. `view` turns the model into documents, and
//! `document` and `screen` draw those.

pub mod document;
pub mod figures;
pub mod manual;
pub mod metrics;
pub mod prose;
mod published;
pub mod screen;
pub mod stacks;
pub mod view;

pub use self::published::{HistoryStatus, Published};
