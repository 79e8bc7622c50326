//! The probes, compiled and embedded.
