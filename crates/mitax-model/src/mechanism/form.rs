//! Describes how one mechanism differs from host to host.

use serde::{Deserialize, Serialize};
use strum::Display;

/// Who pays for a mechanism, from the narrowest reach to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Policy {
    /// Only tasks that ask through `prctl` pay, or those that do the one thing which sets it off.
    OptIn,
    /// Only entries to and exits from this host's virtual machines pay.
    Guests,
    /// Tasks that ask pay, and so does every task under a seccomp filter.
    Seccomp,
    /// Every task pays.
    Always,
}

/// Which instructions run, where one mechanism has several forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Variant {
    /// `retpoline` is a fence before the indirect branch, with no thunk to sample.
    Lfence,
    /// `return_thunk` is Retbleed's untrained return.
    Unret,
    /// `return_thunk` is SRSO's safe return.
    SafeRet,
    /// `bhb_clear` on arm64 is a loop of this many branches.
    BranchLoop(u32),
    /// `bhb_clear` on arm64 is the `CLEARBHB` instruction.
    Instruction,
    /// The mechanism is a call to firmware, on arm64.
    Firmware,
    /// The mechanism runs only on the guest exits that go on to the VMM in user space.
    ExitToUser,
    /// `buffer_clear` runs only for guests that have a device passed through.
    AssignedDevice,
    /// `rsb_fill` does not run on exits from guests, where another mechanism does its work.
    SwitchesOnly,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Architecture {
    #[default]
    X86_64,
    Aarch64,
}
