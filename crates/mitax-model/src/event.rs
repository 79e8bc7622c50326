//! What mechanisms are paid on.

use std::collections::BTreeMap;

use enum_map::Enum;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

use crate::estimate::{Count, Estimate};

/// One occurrence, or for those named `…Second`, one second of CPU time.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    EnumIter,
    Enum,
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
    /// A process switch to or from a task that opted in to IBPB.
    OptedInSwitch,
    /// A context switch between a task with SSBD and one without.
    SsbdToggle,
    /// A context switch to the idle task.
    IdleEntry,
    KernelPageFault,
    /// The pages that a microsecond of work touches after an entry.
    TlbRefill,
    VmExit,
    GuestFlush,
    CpuSecond,
    /// The part of those that is spent in the kernel.
    KernelSecond,
    SsbdSecond,
    /// Run by a task that opted in to IBPB, and with it to STIBP.
    OptedInSecond,
    RetpolineSecond,
    ReturnThunkSecond,
    ItsThunkSecond,
    CallDepthSecond,
    InterruptsOffSecond,
}

/// An event that could not be counted is absent.
pub type Events = BTreeMap<Event, Estimate<Count>>;

impl Event {
    pub const ENTRIES: [Self; 3] = [Self::Syscall, Self::PageFault, Self::Interrupt];
    pub const SWITCHES: [Self; 6] = [
        Self::ContextSwitch,
        Self::ProcessSwitch,
        Self::AddressSpaceSwitch,
        Self::OptedInSwitch,
        Self::SsbdToggle,
        Self::IdleEntry,
    ];

    /// Whether it is something that happens, rather than an amount of time or work.
    pub fn is_occurrence(self) -> bool {
        self <= Self::KernelPageFault || matches!(self, Self::VmExit | Self::GuestFlush)
    }
}
