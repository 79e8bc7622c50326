//! Holds each architecture's assembly: copies of the kernel's sequences and thunks that run in user
//! space, and the basket's loops in user code.

#[cfg(target_arch = "aarch64")]
mod arm64;
mod routines;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "aarch64")]
pub use self::arm64::{patched_out, sequence, thunk, user_code};
pub use self::routines::{Caller, Routine, Sequence};
#[cfg(target_arch = "x86_64")]
pub use self::x86_64::{patched_out, sequence, thunk, user_code};
