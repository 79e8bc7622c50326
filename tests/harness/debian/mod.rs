//! Kernels and programs from Debian's archive, fetched and unpacked without root.

mod apt;
mod kernel;
mod program;
mod user_mode;

pub use kernel::Kernel;
pub use program::GuestProgram;
pub(crate) use program::{base_system, unpacked};
pub use user_mode::user_mode_linux;
