//! Turns KVM's statistics for an interval into events, by the cgroup of each virtual machine.

use std::collections::BTreeMap;

use mitax_host::kvm::{KvmCounters, VmCounters};
use mitax_model::assumptions::LAST_INTERVAL_OF_A_GUEST;
use mitax_model::mechanism::{Event, Events};
use mitax_model::stats::{Count, Estimate, Ratio, Seconds};

use super::counters::Interval;

impl Interval {
    /// Returns the guests' events. The key `None` is always there, for those of no known cgroup.
    pub fn guests_by_cgroup(&self) -> BTreeMap<Option<u64>, Events> {
        let watched = self.total(|cpu| cpu.guest_seconds);
        let Some(kvm) = &self.kvm else {
            return [(None, without_statistics(watched))].into();
        };
        let mut by_cgroup = by_cgroup(kvm, watched + self.unseen_guest_seconds);
        // KVM does not say on which CPUs its guests exited.
        if self.unseen_guest_seconds > Seconds::ZERO {
            let share = watched / (watched + self.unseen_guest_seconds);
            for (event, count) in by_cgroup.values_mut().flatten() {
                *count = if event.is_occurrence() {
                    *count * Estimate::<Ratio>::new(0.0, share, share.ceil())
                } else {
                    *count * share
                };
            }
        }
        by_cgroup
    }

    pub fn guest_events(&self) -> Events {
        let mut all = Events::new();
        for events in self.guests_by_cgroup().values() {
            add(&mut all, events);
        }
        all
    }
}

pub fn add(sum: &mut Events, more: &Events) {
    for (&event, &count) in more {
        *sum.entry(event).or_default() += count;
    }
}

/// Returns the events for when KVM's statistics are missing. The exits are unknown if any guest
/// ran.
pub fn without_statistics(guest_seconds: Seconds) -> Events {
    let none = [Event::VmExit, Event::GuestFlush].map(|event| (event, Estimate::exact(0.0)));
    none.into_iter()
        .filter(|_| guest_seconds.0 <= 0.0)
        .chain([(Event::GuestSecond, Estimate::exact(guest_seconds.0))])
        .collect()
}

fn by_cgroup(kvm: &KvmCounters, guest_seconds: Seconds) -> BTreeMap<Option<u64>, Events> {
    let events = |machine: &VmCounters, times: Estimate<Ratio>| -> Events {
        let count = |number: u64| Estimate::<Count>::exact(number as f64) * times;
        let flushes = kvm
            .counts_flushes
            .then(|| (Event::GuestFlush, count(machine.l1d_flushes)));
        let seconds = Estimate::exact(machine.guest_seconds * times.value);
        let counted = [
            (Event::VmExit, count(machine.exits)),
            (Event::GuestSecond, seconds),
        ];
        counted.into_iter().chain(flushes).collect()
    };
    let seconds = |has_ended| -> f64 {
        let machines = kvm.machines.values().filter(|it| it.has_ended == has_ended);
        machines.map(|it| it.guest_seconds).sum()
    };
    let (unclaimed, of_ended) = ((guest_seconds.0 - seconds(false)).max(0.0), seconds(true));
    let nobody = VmCounters {
        guest_seconds: if of_ended > 0.0 { 0.0 } else { unclaimed },
        ..VmCounters::default()
    };
    let mut by_cgroup = BTreeMap::new();
    for machine in kvm.machines.values().chain([&nobody]) {
        // A machine's statistics vanish when it ends, but its run time stays in the host's.
        let times = match machine.has_ended {
            false => Estimate::exact(1.0),
            true if of_ended > 0.0 => LAST_INTERVAL_OF_A_GUEST * (unclaimed / of_ended),
            true => continue,
        };
        add(
            by_cgroup.entry(machine.cgroup).or_default(),
            &events(machine, times),
        );
    }
    by_cgroup
}

#[cfg(test)]
mod tests {
    use mitax_host::counters::CpuTime;

    use super::*;

    fn machine(cgroup: u64, exits: u64, guest_seconds: f64) -> VmCounters {
        VmCounters {
            exits,
            guest_seconds,
            cgroup: Some(cgroup),
            ..VmCounters::default()
        }
    }

    fn interval(guest_seconds: f64, machines: Option<&[VmCounters]>) -> Interval {
        let named = |all: &[VmCounters]| {
            (0..)
                .map(|it: u8| it.to_string().into())
                .zip(all.to_vec())
                .collect()
        };
        let mut interval = Interval {
            kvm: machines.map(|all| KvmCounters {
                counts_flushes: false,
                machines: named(all),
            }),
            ..Interval::default()
        };
        let time = CpuTime {
            guest_seconds,
            ..CpuTime::default()
        };
        interval.counters.cpus.insert(0, time);
        interval
    }

    #[test]
    fn each_cgroup_has_its_machines_exits_and_one_that_ended_goes_on_at_its_old_rate() {
        let ended = VmCounters {
            has_ended: true,
            ..machine(8, 1000, 100.0)
        };
        let interval = interval(
            5.0,
            Some(&[machine(7, 30, 1.0), machine(7, 40, 2.0), ended]),
        );
        let by_cgroup = interval.guests_by_cgroup();
        assert_eq!(by_cgroup[&Some(7)][&Event::VmExit], Estimate::exact(70.0));
        let last = by_cgroup[&Some(8)][&Event::VmExit];
        assert_eq!((last.lower, last.value), (0.0, 20.0));
        assert_eq!(
            interval.guest_events()[&Event::GuestSecond],
            Estimate::exact(5.0)
        );
    }

    #[test]
    fn guests_that_ran_only_on_excluded_cpus_are_charged_no_exits() {
        let interval = Interval {
            unseen_guest_seconds: Seconds(5.0),
            ..interval(0.0, Some(&[machine(7, 1000, 5.0)]))
        };
        assert_eq!(
            interval.guest_events()[&Event::VmExit],
            Estimate::exact(0.0)
        );
    }

    #[test]
    fn without_statistics_exits_are_unknown_unless_no_guest_ran() {
        let exits = |it: Interval| {
            it.guest_events()
                .get(&Event::VmExit)
                .map(|count| count.value)
        };
        assert_eq!(exits(interval(0.0, None)), Some(0.0));
        assert_eq!(exits(interval(1.0, None)), None);
        assert_eq!(exits(interval(0.0, Some(&[]))), Some(0.0));
    }
}
