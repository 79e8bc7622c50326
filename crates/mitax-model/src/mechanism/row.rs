//! Defines a row of the table of mechanisms, and each way to price one.

use super::{Event, Experiment, Operation, Thunk};
use crate::assumptions::Factor;
use crate::stats::{Estimate, Seconds};

#[derive(Clone, Copy)]
pub struct Row {
    /// What the mechanism does, in one line.
    pub summary: &'static str,
    /// The kernel's vulnerability files that it can be turned on for.
    pub serves: &'static [&'static str],
    /// The events that pay for it. Only an unpriced mechanism has none.
    pub paid_on: &'static [Event],
    pub pricing: Pricing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pricing {
    /// It takes no CPU time of the same work. It is named beside every total, and is not in it.
    Unpriced,
    /// No experiment on a mitigated boot shows it, so it has a published range.
    Bounded(&'static [Bound]),
    /// The kernel's instructions are timed in user space.
    Replay(Experiment),
    /// It is paid on every indirect call or return, so it can only be sampled.
    Sampled(Sampled),
    /// It is privileged, so it is priced by a null syscall and a fault, against those of a
    /// reference.
    KernelEntry {
        empties_tlb: bool,
        /// The lowest published cost of one entry on x86-64, or zero.
        min_cycles: f64,
        /// The published ranges of what it costs the code between entries.
        beyond: &'static [Bound],
    },
    /// A child process is timed with and without opting in.
    OptIn(OptInPricing),
    /// It is priced by how much longer a switch takes between processes than between threads.
    ProcessSwitch,
    /// It costs at most as much as the IBPB of a task that opts in.
    Barrier,
}

/// The range of what one event costs, from published measurements.
#[derive(Clone, Copy, PartialEq)]
pub struct Bound {
    pub event: Event,
    pub seconds: Estimate<Seconds>,
    /// The basket's operations in user code that it slows. With a reference, they narrow it.
    pub shown_by: &'static [Operation],
    /// Some CPUs have a range of their own. Each is named by the start of its `cpu_id`.
    own_range: Option<(&'static [&'static str], Estimate<Seconds>)>,
}

impl Bound {
    pub const fn on(event: Event, seconds: Estimate<Seconds>) -> Self {
        Self {
            event,
            seconds,
            shown_by: &[],
            own_range: None,
        }
    }

    /// Uses the published figure as an upper bound only.
    pub const fn up_to(event: Event, seconds: Estimate<Seconds>) -> Self {
        Self::on(event, seconds.ceiling())
    }

    pub const fn shown_by(self, shown_by: &'static [Operation]) -> Self {
        Self { shown_by, ..self }
    }

    pub const fn but_on(self, cpus: &'static [&'static str], seconds: Estimate<Seconds>) -> Self {
        Self {
            own_range: Some((cpus, seconds)),
            ..self
        }
    }

    pub fn seconds_on(self, cpu_id: &str) -> Estimate<Seconds> {
        match self.own_range {
            Some((cpus, seconds)) if cpus.iter().any(|it| cpu_id.starts_with(it)) => seconds,
            _ => self.seconds,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Sampled {
    pub thunk: Thunk,
    /// The prefixes of the thunk's kernel symbols.
    pub symbols: &'static [&'static str],
    pub landing: Landing,
    /// The experiment that gives the cost of each second that samples show in the thunk.
    pub replay: Experiment,
    /// The ratio of the cost in real code to the replay's.
    pub in_real_code: Factor,
    /// The cost of each such second as it was measured in kernel code, on a core that overlaps
    /// instructions. There, a replay's figure can double with the code around the thunk.
    pub in_kernel_code: Option<Factor>,
    /// The ratio of all of the thunk's time to the time that its symbols show.
    pub with_unmarked_code: Factor,
    /// The ratio of a workload's density of thunks to calibration's.
    pub density: Factor,
    /// An instruction sequence that comes with the thunk, on each occurrence that it is paid on.
    pub sequence: Option<Experiment>,
}

/// Where a thunk's samples land, besides its symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Landing {
    Nowhere,
    /// They land in pages that are made at boot, and have no symbols.
    UnnamedPages,
    /// This and the next work by a misprediction, whose samples land where the branch really goes.
    BranchTarget,
    ReturnAddress,
}

impl Landing {
    pub fn is_mispredicted(self) -> bool {
        matches!(self, Self::BranchTarget | Self::ReturnAddress)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct OptInPricing {
    /// The CPU time of the tasks that opted in. Mechanisms that one `prctl` chooses share it.
    pub exposure: Event,
    /// Each event, with the experiment that prices it and the ratio of a real program's cost to
    /// that.
    pub timed: &'static [(Event, Experiment, Factor)],
    /// The ranges to use where calibration may not opt in and out, as under seccomp before Linux
    /// 5.16.
    pub untimed: &'static [Bound],
}

impl Pricing {
    /// Returns what calibration must measure, beyond the kernel's basic operations.
    pub(super) fn experiments(self, paid_on: &[Event]) -> Vec<Experiment> {
        use Experiment::{FullRefill, PageWalk, TypicalRefill};
        match self {
            Self::Replay(experiment) => vec![experiment],
            Self::Sampled(sampled) => sampled
                .sequence
                .into_iter()
                .chain([sampled.replay])
                .collect(),
            Self::KernelEntry {
                empties_tlb: true, ..
            } => vec![TypicalRefill, PageWalk, FullRefill],
            Self::OptIn(opt_in) => opt_in
                .timed
                .iter()
                .filter_map(|&(event, experiment, _)| {
                    paid_on.contains(&event).then_some(experiment)
                })
                .collect(),
            Self::Unpriced
            | Self::Bounded(_)
            | Self::KernelEntry { .. }
            | Self::ProcessSwitch
            | Self::Barrier => Vec::new(),
        }
    }
}
