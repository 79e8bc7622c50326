//! Answers the questions that take several taxes: a host's past, the effect of an update,
//! comparisons, predictions, trials, a fleet's total and advice.

pub mod advice;
pub mod comparison;
pub mod fleet;
pub mod history;
pub mod prediction;
pub mod trial;
pub mod update;
