//! What the lab uses of the machine that it runs on: its programs, its builds and a cache.

mod arch;
mod browser;
pub(crate) mod cache;
mod compile;
mod release;
mod tool;

pub use arch::Arch;
pub use browser::Browser;
pub use compile::compile;
pub(crate) use compile::digest_of;
pub use release::mitax_binary;
pub(crate) use tool::INSTALL_HINT;
pub use tool::{program, stdout_of};
