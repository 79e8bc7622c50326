//! The probes, on each kernel and over many windows.

mod counts;
mod leaks;
