//! The things that a kernel really does to mitigate, as opposed to the vulnerabilities they serve.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, EnumIter,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mechanism {
    Kpti,
    BufferClear,
    BhbClear,
    Ibrs,
    Ibpb,
    IbpbAlways,
    IbpbEntry,
    IbpbVmexit,
    RsbFill,
    Retpoline,
    ReturnThunk,
    ItsThunk,
    CallDepth,
    Stibp,
    Ssbd,
    #[serde(rename = "l1d_flush")]
    #[strum(serialize = "l1d_flush")]
    L1dFlush,
    Eibrs,
    BhiDisS,
    BranchHardening,
    GdsMicrocode,
    SrbdsMicrocode,
    AvxOff,
    SmtOff,
    /// Never active by itself: the part of the entry and exit cost that cannot be split.
    Boundary,
}

impl Mechanism {
    /// What it does, in a line.
    pub fn summary(self) -> &'static str {
        match self {
            Self::Kpti => "switches page tables on each kernel entry and return",
            Self::BufferClear => "clears CPU buffers (VERW) on leaving the kernel",
            Self::BhbClear => "clears the branch history on entering the kernel",
            Self::Ibrs => "restricts branch prediction on each entry, and frees it on return",
            Self::Ibpb => "flushes branch predictors on switches to or from a task",
            Self::IbpbAlways => "flushes branch predictors on each address-space switch",
            Self::IbpbEntry => "flushes branch predictors on each kernel entry",
            Self::IbpbVmexit => "flushes branch predictors after a guest has run",
            Self::RsbFill => "refills the return stack on each context switch",
            Self::Retpoline => "keeps the kernel's indirect calls from being predicted",
            Self::ReturnThunk => "sends the kernel's returns through a thunk",
            Self::ItsThunk => "sends indirect branches and returns through aligned thunks",
            Self::CallDepth => "tracks call depth, and refills the return stack when it runs low",
            Self::Stibp => "keeps SMT siblings from sharing branch predictions",
            Self::Ssbd => "keeps loads from bypassing earlier stores",
            Self::L1dFlush => "flushes the L1 data cache",
            Self::Eibrs => "keeps branch predictions apart by privilege, in hardware",
            Self::BhiDisS => "keeps branch history out of the kernel's predictions, in hardware",
            Self::BranchHardening => "has firmware flush branch predictors on context switches",
            Self::GdsMicrocode => "slows vector gather instructions, in microcode",
            Self::SrbdsMicrocode => "slows RDRAND and RDSEED, in microcode",
            Self::AvxOff => "hides AVX from programs",
            Self::SmtOff => "leaves each core's second thread unused",
            Self::Boundary => "the entry and exit cost that cannot be split",
        }
    }
}

/// Who pays for a mechanism.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Policy {
    /// Every task.
    Always,
    /// Tasks that ask through `prctl`.
    OptIn,
    /// Those, and every task under a seccomp filter.
    Seccomp,
    /// Only entries to and exits from this host's virtual machines.
    Guests,
}

/// Which instructions run, where one mechanism has several forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Variant {
    /// `retpoline`: a fence before the indirect branch, with no thunk to sample.
    Lfence,
    /// `return_thunk`: Retbleed's untrained return.
    Unret,
    /// `return_thunk`: SRSO's safe return.
    SafeRet,
    /// `bhb_clear` on arm64: a loop of this many branches.
    BranchLoop(u32),
    /// `bhb_clear` on arm64: the `CLEARBHB` instruction.
    Instruction,
    /// arm64: a call to firmware.
    Firmware,
    /// For guests: only on the exits that go on to the VMM in user space, not on every exit.
    ExitToUser,
    /// `buffer_clear` for guests: only for those that have a device passed through.
    AssignedDevice,
    /// `rsb_fill`: not on exits from guests, where another mechanism does its work.
    SwitchesOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActiveMechanism {
    pub name: Mechanism,
    pub policy: Policy,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<Variant>,
}
