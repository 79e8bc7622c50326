//! Lists the kinds of event that are shown with a rate, a duration and a tax, and counts each.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

use crate::host::Host;
use crate::mechanism::{ActiveMechanism, Event, Events, FlushReason, Mechanism};
use crate::stats::{Count, Estimate};

/// A kind of event in the views. Kinds overlap: a buffer clear is a part of a syscall, and all of
/// them are parts of a wake-up.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumIter, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Occurrence {
    Syscall,
    ContextSwitch,
    PageTableSwitch,
    Ibpb,
    BufferClear,
    #[serde(rename = "l1d_flush")]
    #[strum(serialize = "l1d_flush")]
    L1dFlush,
    TlbFlush,
    WakeUp,
}

impl Occurrence {
    pub fn title(self) -> &'static str {
        match self {
            Self::Syscall => "Syscalls",
            Self::ContextSwitch => "Context switches",
            Self::PageTableSwitch => "Page-table (CR3) switches",
            Self::Ibpb => "Branch predictor flushes (IBPB)",
            Self::BufferClear => "CPU buffer clears (VERW)",
            Self::L1dFlush => "L1 cache flushes",
            Self::TlbFlush => "TLB flushes",
            Self::WakeUp => "Wake-ups",
        }
    }

    /// Says what its duration includes.
    pub fn includes(self) -> &'static str {
        match self {
            Self::Syscall => "Time on a CPU, with the entry and the exit and without any sleep.",
            Self::ContextSwitch => "From the switch to the return of the syscall that it wakes.",
            Self::PageTableSwitch => {
                "Timed in calibration. Only KPTI taxes them, and its tax includes the TLB misses that follow."
            }
            Self::Ibpb | Self::BufferClear | Self::L1dFlush => {
                "Timed in calibration. All of it is tax."
            }
            Self::TlbFlush => "Counted, but not timed. Only KPTI taxes them.",
            Self::WakeUp => {
                "All CPU time from one sleep to the next: one request, or several on a busy server."
            }
        }
    }

    /// Returns the mechanisms that cause this event. A barrier between virtual CPUs or on loading a
    /// filter has no count, and is left out.
    pub(super) fn mechanisms(self) -> &'static [Mechanism] {
        use Mechanism::{BufferClear, Ibpb, IbpbAlways, IbpbEntry, IbpbVmexit, L1dFlush};
        match self {
            Self::Ibpb => &[Ibpb, IbpbAlways, IbpbEntry, IbpbVmexit],
            Self::BufferClear => &[BufferClear],
            Self::L1dFlush => &[L1dFlush],
            _ => &[],
        }
    }

    pub(super) fn active(self, host: &Host) -> impl Iterator<Item = ActiveMechanism> {
        self.mechanisms()
            .iter()
            .filter_map(|&name| host.mitigations.active(name))
    }

    /// Returns how often this happened, or `None` if a part of it was not counted.
    pub fn count(self, events: &Events, host: &Host) -> Option<Estimate<Count>> {
        let count = |event: Event| events.get(&event).copied();
        match self {
            Self::Syscall => count(Event::Syscall),
            Self::ContextSwitch => count(Event::ContextSwitch),
            Self::WakeUp => count(Event::WakeUp),
            Self::PageTableSwitch => {
                let by_kpti = host.mitigations.kpti_switches(|it| Some(count(it)?.value));
                Some(count(Event::AddressSpaceSwitch)? + Estimate::exact(by_kpti?))
            }
            // An IPI that asks another CPU to flush is not itself a flush.
            Self::TlbFlush => FlushReason::all()
                .filter(|&reason| reason != FlushReason::RemoteSendIpi)
                .map(|reason| count(Event::TlbFlush(reason)))
                .sum(),
            Self::Ibpb | Self::BufferClear | Self::L1dFlush => {
                let runs = |active: ActiveMechanism| {
                    let paid_on = active.paid_on(host.architecture).iter();
                    let all: Estimate<_> = paid_on.map(|&it| count(it)).sum::<Option<_>>()?;
                    Some(active.ceiling_if_uncounted(all))
                };
                self.active(host).map(runs).sum()
            }
        }
    }
}
