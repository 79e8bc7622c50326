//! Holds the `mitax` command line and the daemon.
//!
//! `commands` reads the command line and starts the `daemon`, or does the work itself. Both read
//! and write files through `storage` and show results through `render`, which know nothing of each
//! other.

mod commands;
mod daemon;
#[cfg(test)]
mod example;
mod render;
mod storage;

#[doc(hidden)]
pub use commands::main;
