//! Lists what calibration can measure.

use serde::{Deserialize, Serialize};

/// A measurement whose result is the time of one operation. One that is named after a mechanism
/// gives the extra time over the same loop without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Experiment {
    NullSyscall,
    /// A null syscall under a seccomp filter that allows everything.
    FilteredNullSyscall,
    /// A read of a fresh page, the cheapest fault there is.
    PageFault,
    /// A write to a fresh page. It is only sampled, to learn how much of it is clearing the page.
    PageAllocation,
    /// A switch between two threads, with the pipe write and read that cause it.
    ThreadSwitch,
    /// The extra time of such a switch between two processes.
    ProcessSwitch,
    /// A round of everyday syscalls. It is only sampled.
    SyscallMix,

    BufferClear,
    BhbClear,
    RsbFill,
    Untraining,
    L1dFlush,

    IbpbOptIn,
    SsbdToggle,
    /// `SsbdSpread` and `StibpSpread` are the cost of each second with the mechanism on, over
    /// several kinds of code.
    SsbdSpread,
    StibpSpread,
    /// Older files have these two, from one kind of code. That says too little to give a price.
    SsbdSlowdown,
    StibpSlowdown,

    /// The time that a kernel entry adds to a microsecond of ordinary code after it.
    TypicalRefill,
    /// A walk over about as many pages as a TLB holds.
    PageWalk,
    /// The time that a kernel entry adds to that walk.
    FullRefill,

    /// This and the next two are the cost of each second that samples show in the thunk.
    Retpoline,
    /// A jump to a plain return: Retbleed's thunk, and those of ITS.
    JumpReturn,
    SafeReturn,

    /// A null syscall, a fault and a switch between threads, with mitax's probes attached.
    ProbedSyscall,
    ProbedPageFault,
    ProbedSwitch,
    /// The same three just before the probes and just after, since the CPU's speed changes.
    UnprobedSyscall,
    UnprobedPageFault,
    UnprobedSwitch,
    /// The probes' own speed check, which says how fast the CPU ran under them.
    ClockReads,
    /// The speed check of the probes that older files timed.
    Pace,
    /// One tick of the sampler.
    Sample,
}
