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
    GdsMicrocode,
    SmtOff,
    /// Never active by itself: the part of the entry and exit cost that cannot be split.
    Boundary,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActiveMechanism {
    pub name: Mechanism,
    pub policy: Policy,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<Variant>,
}
