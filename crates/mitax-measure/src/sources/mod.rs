//! Reads the raw figures from the kernel: the probes, its symbols and counters, and clocks.
//!
//! Nothing here decides when to measure or keeps a budget, which is the session's job.

pub mod clocks;
pub mod counters;
pub mod cpus;
pub mod guests;
pub mod instruments;
pub mod probes;
pub mod process;
pub mod speculation;
pub mod symbols;
pub mod used;
