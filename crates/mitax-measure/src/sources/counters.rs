//! Reads the kernel's own counters for the whole host, and their increase between two readings.

use mitax_host::Roots;
use mitax_host::counters::{self, Counters, CpuTime};
use mitax_host::kvm::{self, KvmCounters};
use mitax_model::stats::{Ratio, Seconds};

use super::clocks::{monotonic_seconds, process_cpu_seconds};
use super::cpus::Cpus;
use crate::Error;

#[derive(Clone)]
pub struct Reading {
    pub time: Seconds,
    /// These counters have only the watched CPUs.
    pub counters: Counters,
    pub excluded: Counters,
    own_seconds: Seconds,
    kvm: Option<KvmCounters>,
}

#[derive(Default)]
pub struct Interval {
    pub wall_seconds: Seconds,
    /// The CPU time of mitax's own process.
    pub own_seconds: Seconds,
    pub counters: Counters,
    /// The busy time of the excluded CPUs.
    pub unseen_seconds: Seconds,
    pub unseen_guest_seconds: Seconds,
    pub kvm: Option<KvmCounters>,
}

impl Reading {
    pub fn now(roots: &Roots, cpus: &Cpus) -> Result<Self, Error> {
        let (mut counters, mut excluded) = (counters::read(roots)?, Counters::default());
        (excluded.cpus, counters.cpus) = counters
            .cpus
            .into_iter()
            .partition(|(cpu, _)| cpus.excluded.contains(cpu));
        Ok(Self {
            time: monotonic_seconds(),
            own_seconds: process_cpu_seconds(),
            counters,
            excluded,
            kvm: kvm::read(roots),
        })
    }

    pub fn since(&self, earlier: &Self) -> Interval {
        let kvm = self.kvm.as_ref().zip(earlier.kvm.as_ref());
        let unseen = self.excluded.since(&earlier.excluded).cpus;
        Interval {
            unseen_seconds: Seconds(unseen.values().map(|cpu| cpu.busy_seconds).sum()),
            unseen_guest_seconds: Seconds(unseen.values().map(|cpu| cpu.guest_seconds).sum()),
            wall_seconds: self.time - earlier.time,
            own_seconds: self.own_seconds - earlier.own_seconds,
            counters: self.counters.since(&earlier.counters),
            kvm: kvm.map(|(now, earlier)| now.since(earlier)),
        }
    }
}

impl Interval {
    pub fn total(&self, part: fn(&CpuTime) -> f64) -> Seconds {
        Seconds(self.counters.cpus.values().map(part).sum())
    }

    /// Returns the excluded CPUs' share of the whole host's busy time.
    pub fn unseen_share(&self) -> Ratio {
        let all = self.unseen_seconds + self.total(|cpu| cpu.busy_seconds);
        Ratio(self.unseen_seconds / all.max(Seconds(f64::EPSILON)))
    }

    /// Returns the time of all the watched CPUs together, busy or not.
    pub fn capacity_seconds(&self) -> Seconds {
        self.wall_seconds * self.counters.cpus.len() as f64
    }
}
