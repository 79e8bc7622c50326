//! Kernels and programs from Debian's archive, fetched and unpacked without root.

mod apt;
mod kernel;
mod program;

pub use kernel::Kernel;
pub use program::Program;
pub(crate) use program::{base_system, unpacked};
