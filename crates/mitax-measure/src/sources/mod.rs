//! Where the raw figures come from: the probes, the kernel's symbols and counters, and clocks.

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
