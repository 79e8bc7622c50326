//! What mechanisms are paid on.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

/// One occurrence, or for those named `…Second`, one second of CPU time.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, EnumIter,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Event {
    Syscall,
    /// From user mode.
    PageFault,
    /// From user mode.
    Interrupt,
    ContextSwitch,
    /// A context switch to another address space.
    ProcessSwitch,
    /// A load of another address space: those switches, and `exec`.
    AddressSpaceSwitch,
}
