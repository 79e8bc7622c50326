//! What calibration found, before any of it is turned into prices.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::estimate::{Estimate, Seconds};
use crate::region::Breakdown;

/// Each result is for one operation. Where a name is a mechanism's, it is the extra time over the
/// same loop without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Experiment {
    NullSyscall,
    /// The same, under a seccomp filter that allows everything.
    FilteredNullSyscall,
    /// A read of a fresh page, the cheapest fault there is.
    PageFault,
    /// A switch between two threads, with the pipe write and read that cause it.
    ThreadSwitch,
    /// What the same costs more between two processes.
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
    /// These two are for each second that a task runs with the mechanism on.
    SsbdSlowdown,
    StibpSlowdown,

    /// What an entry adds to a microsecond of ordinary code that follows it.
    TypicalRefill,
    /// A walk over about as many pages as a TLB holds.
    PageWalk,
    /// What an entry adds to that walk.
    FullRefill,

    /// These three are for each second that samples show in the thunk.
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
    /// A fixed piece of work, which says how fast the CPU ran under the probes.
    Pace,
    /// One tick of the sampler.
    Sample,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measurements {
    /// An experiment that could not run is absent.
    pub timings: BTreeMap<Experiment, Estimate<Seconds>>,
    pub breakdowns: BTreeMap<Experiment, Breakdown>,
    /// The samples that a PMU took with interrupts off, which a timer cannot take.
    pub interrupts_off: Option<Breakdown>,
    /// Whether calibration inherited a seccomp filter, which is in its syscalls but is not tax.
    pub filtered: bool,
}

impl Measurements {
    pub fn timing(&self, experiment: Experiment) -> Option<Estimate<Seconds>> {
        self.timings.get(&experiment).copied()
    }

    /// Keeps the old result of an experiment that failed this time.
    pub fn update(&mut self, newer: Self) {
        self.timings.extend(newer.timings);
        self.breakdowns.extend(newer.breakdowns);
        self.interrupts_off = newer.interrupts_off.or(self.interrupts_off);
        self.filtered |= newer.filtered;
    }

    /// The seconds of one operation that are spent in `regions`.
    pub(crate) fn time_in(
        &self,
        experiment: Experiment,
        regions: &[crate::region::Region],
    ) -> Option<Estimate<Seconds>> {
        Some(self.timing(experiment)? * self.breakdowns.get(&experiment)?.share(regions)?)
    }
}
