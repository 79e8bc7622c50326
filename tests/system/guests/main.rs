//! mitax on real kernels. The tests are one program, so that a core never waits for a guest.
//!
//! Each `NAME.sh` runs in one guest, and `NAME.rs` checks what it left.

mod commands;
mod daemon;
mod fleet;
mod probes;
mod quiet;
mod services;
mod shared_boot;
mod trials;
mod updates;
