//! Lists the events on which mechanisms are paid.

use std::collections::BTreeMap;

use enum_map::Enum;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::Call;
use crate::stats::{Count, Estimate, Seconds};

/// A kind of thunk in the kernel, whose samples are counted apart. The table gives its symbols.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Enum, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Thunk {
    Retpoline,
    ReturnThunk,
    ItsThunk,
    CallDepth,
}

/// Why a TLB was flushed, in the order of the kernel's `enum tlb_flush_reason`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Enum, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FlushReason {
    TaskSwitch,
    RemoteShootdown,
    LocalShootdown,
    LocalMmShootdown,
    RemoteSendIpi,
    RemoteWrongCpu,
}

impl FlushReason {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::LENGTH).map(Self::from_usize)
    }
}

/// A unit of work that can be taxed: one occurrence, or one second of CPU time for a `…Second`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Enum, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Event {
    Syscall,
    /// A page fault from user mode.
    PageFault,
    /// An interrupt from user mode.
    Interrupt,
    ContextSwitch,
    /// A context switch to another address space.
    ProcessSwitch,
    /// A load of another address space, by a process switch or by `exec`.
    AddressSpaceSwitch,
    /// A process switch to or from a task that opted in to IBPB.
    OptedInSwitch,
    /// A context switch between a task with SSBD and one without.
    SsbdToggle,
    /// A context switch to the idle task.
    IdleEntry,
    /// A wake-up. It is counted as the task goes to sleep, which the kernel calls a voluntary
    /// switch.
    WakeUp,
    KernelPageFault,
    VmExit,
    GuestFlush,
    /// A switch from one virtual CPU to another. Only an upper bound of their count is known.
    VcpuSwitch,
    #[strum(to_string = "{0}_flush")]
    TlbFlush(FlushReason),
    /// A syscall of one kind.
    #[strum(to_string = "{0}_call")]
    Call(Call),
    /// The pages that a microsecond of work touches after an entry.
    TlbRefill,
    CpuSecond,
    /// CPU time in the kernel.
    KernelSecond,
    /// CPU time in user mode.
    UserSecond,
    /// CPU time in this host's virtual machines.
    GuestSecond,
    /// Kernel time in one kind of call, without the entry code and the copying of memory.
    #[strum(to_string = "{0}_call_second")]
    CallSecond(Call),
    /// CPU time on a vector gather instruction.
    GatherSecond,
    /// CPU time on `RDRAND` or `RDSEED`.
    RandomNumberSecond,
    SsbdSecond,
    /// The CPU time of tasks that opted in to IBPB, and with it to STIBP.
    OptedInSecond,
    #[strum(to_string = "{0}_second")]
    ThunkSecond(Thunk),
    InterruptsOffSecond,
}

/// The amount of each event. One that could not be counted is absent.
pub type Events = BTreeMap<Event, Estimate<Count>>;

impl Call {
    /// Returns the event that counts this kind of call.
    pub(crate) fn counted_by(self) -> Event {
        match self.counted_as() {
            Self::Exception => Event::PageFault,
            call => Event::Call(call),
        }
    }

    /// Returns the total time and count of this kind, and of the kinds that are counted with it.
    pub(crate) fn seconds_and_count(self, events: &Events) -> (f64, f64) {
        let parts = self.counted_as().parts();
        let seconds = parts.map(|it| Event::CallSecond(it).value_in(events)).sum();
        (seconds, self.counted_by().value_in(events))
    }
}

impl Event {
    pub const ENTRIES: [Self; 3] = [Self::Syscall, Self::PageFault, Self::Interrupt];
    pub const SWITCHES: [Self; 7] = [
        Self::ContextSwitch,
        Self::ProcessSwitch,
        Self::AddressSpaceSwitch,
        Self::OptedInSwitch,
        Self::SsbdToggle,
        Self::IdleEntry,
        Self::WakeUp,
    ];

    /// Whether it is something that happens, rather than an amount of time or work.
    pub fn is_occurrence(self) -> bool {
        !self.is_time() && self != Self::TlbRefill
    }

    /// Whether its amount is in seconds.
    fn is_time(self) -> bool {
        matches!(
            self,
            Self::CpuSecond
                | Self::KernelSecond
                | Self::UserSecond
                | Self::GuestSecond
                | Self::CallSecond(_)
                | Self::GatherSecond
                | Self::RandomNumberSecond
                | Self::SsbdSecond
                | Self::OptedInSecond
                | Self::ThunkSecond(_)
                | Self::InterruptsOffSecond
        )
    }

    /// Returns the time in `events`, or `None` if it was not sampled or this event is no time.
    pub fn seconds_in(self, events: &Events) -> Option<Estimate<Seconds>> {
        Some(events.get(&self).filter(|_| self.is_time())?.retyped())
    }

    /// Whether the basket's operations pay for it too, so that their total has its cost in it.
    pub(crate) fn is_in_basket(self) -> bool {
        Self::ENTRIES.contains(&self)
            || matches!(
                self,
                Self::ContextSwitch
                    | Self::ProcessSwitch
                    | Self::KernelSecond
                    | Self::ThunkSecond(_)
                    | Self::InterruptsOffSecond
            )
    }

    /// Returns a whole count as `getrusage` would give it, where going idle and back is one switch.
    pub fn as_tasks_count(self, events: &Events) -> Option<f64> {
        let to_idle = if self == Self::ContextSwitch {
            Self::IdleEntry.value_in(events)
        } else {
            0.0
        };
        Some((events.get(&self)?.value - to_idle).round())
    }

    /// Returns the event's amount in `events`, or zero if it was not counted.
    pub fn value_in(self, events: &Events) -> f64 {
        events.get(&self).map_or(0.0, |amount| amount.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_is_a_time_if_its_name_says_so() {
        for event in (0..Event::LENGTH).map(Event::from_usize) {
            assert_eq!(
                event.is_time(),
                event.to_string().ends_with("_second"),
                "{event}"
            );
        }
    }
}
