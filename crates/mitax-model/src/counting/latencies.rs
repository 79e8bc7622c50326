//! Holds the timing probes' histograms, which are not scaled up to the time between their rounds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

use crate::stats::Histogram;

/// The on-CPU durations of syscalls and switches, less what the probes time for an empty syscall.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Latencies {
    pub syscalls: BTreeMap<SyscallClass, Histogram>,
    pub context_switches: BTreeMap<SwitchKind, Histogram>,
}

impl Latencies {
    pub fn merge(&mut self, other: &Self) {
        for (&class, more) in &other.syscalls {
            self.syscalls.entry(class).or_default().merge(more);
        }
        for (&kind, more) in &other.context_switches {
            self.context_switches.entry(kind).or_default().merge(more);
        }
    }

    pub fn is_plausible(&self) -> bool {
        let mut all = self.syscalls.values().chain(self.context_switches.values());
        all.all(Histogram::is_plausible)
    }

    pub(crate) fn decay(&mut self, factor: f64) {
        let all = self
            .syscalls
            .values_mut()
            .chain(self.context_switches.values_mut());
        all.for_each(|it| it.decay(factor));
    }

    pub(crate) fn since(&self, earlier: &Self) -> Self {
        Self {
            syscalls: gains(&self.syscalls, &earlier.syscalls),
            context_switches: gains(&self.context_switches, &earlier.context_switches),
        }
    }
}

fn gains<Key: Copy + Ord>(
    now: &BTreeMap<Key, Histogram>,
    earlier: &BTreeMap<Key, Histogram>,
) -> BTreeMap<Key, Histogram> {
    let gain = |(&key, now): (&Key, &Histogram)| {
        let before = earlier.get(&key);
        (key, before.map_or_else(|| now.clone(), |it| now.since(it)))
    };
    now.iter().map(gain).collect()
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumIter, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SyscallClass {
    Other,
    Io,
    File,
    Network,
    Memory,
    Process,
    Wait,
    Signal,
}

impl SyscallClass {
    pub fn examples(self) -> &'static str {
        match self {
            Self::Other => "all the rest",
            Self::Io => "read, write, fsync",
            Self::File => "open, close, stat",
            Self::Network => "send, recv, accept",
            Self::Memory => "mmap, munmap, brk",
            Self::Process => "fork, exec, getpid",
            Self::Wait => "epoll, poll, futex",
            Self::Signal => "kill, sigaction",
        }
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumIter, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SwitchKind {
    SameAddressSpace,
    OtherAddressSpace,
}
