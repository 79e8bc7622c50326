//! What follows from several taxes: a host's past, the effect of an update, comparisons,
//! predictions and trials.

pub mod comparison;
pub mod history;
pub mod prediction;
pub mod trial;
pub mod update;
