//! The kernel's own counters for the whole host, and what they grew by between two readings.

use mitax_host::Roots;
use mitax_host::counters::{self, Counters, CpuTime};
use mitax_host::kvm::{self, KvmCounters};
use mitax_model::mechanism::{Event, Events};
use mitax_model::stats::{Estimate, Ratio, Seconds};

use super::clocks::{monotonic_seconds, process_cpu_seconds};
use super::cpus::Cpus;
use crate::Error;

#[derive(Clone)]
pub struct Reading {
    pub time: Seconds,
    /// With only the watched CPUs.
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
        (excluded.cpus, counters.cpus) =
            (counters.cpus.into_iter()).partition(|(cpu, _)| cpus.excluded.contains(cpu));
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

    /// The time of all the CPUs together, busy or not.
    pub fn capacity_seconds(&self) -> Seconds {
        self.wall_seconds * self.counters.cpus.len() as f64
    }

    pub fn guest_events(&self) -> Events {
        let watched = self.total(|cpu| cpu.guest_seconds);
        let mut events = guest_events(self.kvm.as_ref(), watched);
        // KVM does not say on which CPUs its guests exited.
        if self.unseen_guest_seconds > Seconds::ZERO {
            let share = watched / (watched + self.unseen_guest_seconds);
            for (_, count) in events.iter_mut().filter(|(it, _)| it.is_occurrence()) {
                *count = *count * Estimate::<Ratio>::new(0.0, share, share.ceil());
            }
        }
        events
    }
}

/// Without KVM's statistics the exits are unknown, unless no guest ran at all.
pub fn guest_events(kvm: Option<&KvmCounters>, guest_seconds: Seconds) -> Events {
    let (exits, flushes) = match kvm {
        Some(kvm) => (Some(kvm.exits), kvm.l1d_flushes),
        None if guest_seconds.0 > 0.0 => (None, None),
        None => (Some(0), Some(0)),
    };
    [(Event::VmExit, exits), (Event::GuestFlush, flushes)]
        .into_iter()
        .filter_map(|(event, count)| Some((event, Estimate::exact(count? as f64))))
        .chain([(Event::GuestSecond, Estimate::exact(guest_seconds.0))])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guests_on_excluded_cpus_are_not_charged_to_the_others() {
        let mut statistics = KvmCounters::default();
        statistics.exits = 7;
        let interval = Interval {
            unseen_guest_seconds: Seconds(5.0),
            kvm: Some(statistics),
            ..Interval::default()
        };
        assert_eq!(
            interval.guest_events()[&Event::VmExit],
            Estimate::exact(0.0)
        );
    }

    #[test]
    fn exits_are_unknown_only_when_a_guest_ran_unseen() {
        let exits = |guest_seconds, kvm| {
            let cpus = [(
                0,
                CpuTime {
                    guest_seconds,
                    ..CpuTime::default()
                },
            )]
            .into();
            let interval = Interval {
                counters: Counters {
                    cpus,
                    ..Counters::default()
                },
                kvm,
                ..Interval::default()
            };
            let events = interval.guest_events();
            events.get(&Event::VmExit).map(|count| count.value)
        };
        let mut statistics = KvmCounters::default();
        statistics.exits = 7;
        assert_eq!(exits(0.0, None), Some(0.0));
        assert_eq!(exits(1.0, None), None);
        assert_eq!(exits(1.0, Some(statistics)), Some(7.0));
    }
}
