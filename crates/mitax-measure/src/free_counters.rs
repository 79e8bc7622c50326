//! What the kernel's own counters say where the probes are silent.

use mitax_host::counters::{Counters, CpuTime};
use mitax_host::kvm::KvmCounters;
use mitax_model::estimate::{Count, Estimate};
use mitax_model::event::{Event, Events};
use mitax_model::evidence::{Evidence, Owner};
use mitax_model::region::Region;

pub fn total(counters: &Counters, part: fn(&CpuTime) -> f64) -> f64 {
    counters.cpus.values().map(part).sum()
}

/// Interrupts may come to busy CPUs alone, or be kept away from them.
pub fn interrupt_rate(
    counters: &Counters,
    busy_seconds: f64,
    own_ticks: f64,
    wall_seconds: f64,
) -> Estimate<Count> {
    let interrupts = (counters.interrupts as f64 - own_ticks).max(0.0);
    let all_seconds = (wall_seconds * counters.cpus.len() as f64).max(f64::EPSILON);
    let one_tick = (procfs::ticks_per_second() as f64).recip();
    let busy_seconds = busy_seconds.max(one_tick).min(all_seconds);
    let (evenly, most) = (interrupts / all_seconds, interrupts / busy_seconds);
    Estimate::new(0.0, (evenly * most).sqrt(), most)
}

/// The kernel's tick is a sampler too, though it names no owner. The windows share its time out,
/// and without any it goes to `fallback`.
pub fn stand_in_for_sampler(
    evidence: &mut Evidence,
    fallback: &str,
    cpu_seconds: f64,
    user_seconds: f64,
) {
    let seen = |owner: &Owner| -> f64 {
        owner
            .sightings
            .iter()
            .map(|sighting| sighting.cpu_seconds * sighting.weight)
            .sum()
    };
    let is_shared = evidence
        .owners
        .values()
        .filter(|owner| seen(owner) > 0.0)
        .count()
        > 1;
    let tick = |owner: &mut Owner, share: f64| {
        for (region, seconds) in [
            (Region::User, user_seconds),
            (Region::Kernel, cpu_seconds - user_seconds),
        ] {
            // Between several owners, a share is only as sure as the windows are many.
            let ticks = if is_shared {
                owner.sightings.len() as f64 * seconds / cpu_seconds.max(f64::EPSILON)
            } else {
                seconds * share * procfs::ticks_per_second() as f64
            };
            owner.outside_windows.record(region, ticks, seconds * share);
        }
    };
    let all: f64 = evidence.owners.values().map(seen).sum();
    if all > 0.0 {
        for owner in evidence.owners.values_mut() {
            tick(owner, seen(owner) / all);
        }
    } else {
        tick(evidence.owner(fallback), 1.0);
    }
}

/// Without KVM's statistics the exits are unknown, unless no guest ran at all.
pub fn guest_events(interval: &Counters, kvm: Option<KvmCounters>) -> Events {
    let (exits, flushes) = match kvm {
        Some(kvm) => (Some(kvm.exits), kvm.l1d_flushes),
        None if total(interval, |cpu| cpu.guest_seconds) == 0.0 => (Some(0), Some(0)),
        None => (None, None),
    };
    [(Event::VmExit, exits), (Event::GuestFlush, flushes)]
        .into_iter()
        .filter_map(|(event, count)| Some((event, Estimate::exact(count? as f64))))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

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
            let events = guest_events(
                &Counters {
                    cpus,
                    ..Counters::default()
                },
                kvm,
            );
            events.get(&Event::VmExit).map(|count| count.value)
        };
        let mut statistics = KvmCounters::default();
        statistics.exits = 7;
        assert_eq!(exits(0.0, None), Some(0.0));
        assert_eq!(exits(1.0, None), None);
        assert_eq!(exits(1.0, Some(statistics)), Some(7.0));
    }
}
