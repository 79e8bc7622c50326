//! The probes, compiled and embedded.

mod records;

pub use records::*;

pub static OBJECT: &[u8] = aya::include_bytes_aligned!(concat!(env!("OUT_DIR"), "/probes.o"));
