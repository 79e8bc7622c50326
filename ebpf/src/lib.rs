//! Embeds the eBPF probes, which the build script compiles from the C in `probes/`.
//!
//! The probes add each event to a per-CPU counter, and move the counts to the owner's tally at each
//! context switch, and whenever a window is read or closed. `mitax-measure` loads them, and reads
//! the records that are defined here.

mod records;

pub use records::*;

pub static OBJECT: &[u8] = aya::include_bytes_aligned!(concat!(env!("OUT_DIR"), "/probes.o"));
