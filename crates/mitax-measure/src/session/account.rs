//! Sets what the probes saw against the kernel's own accounts. The one path from there to usage.

use std::borrow::Cow;
use std::collections::BTreeMap;

use mitax_model::counting::{Counted, Evidence, Usage};
use mitax_model::stats::{Count, Estimate, Seconds};

use super::busy_time::Discrepancy;
use super::observer::Observer;
use super::stand_in::stand_in_for_sampler;
use crate::sources::counters::Interval;
use crate::sources::used::Used;

/// What the kernel knows of the watched work.
pub struct Work {
    /// `None` leaves the probes' word as it is.
    pub used: Option<Used>,
    /// The CPU time of each owner that the kernel keeps an account of.
    pub owners: BTreeMap<String, Seconds>,
    /// Whether `used` has all of the work.
    pub is_complete: bool,
    pub is_whole_host: bool,
    /// Takes the time if neither the sampler nor a window names an owner.
    pub fallback_owner: &'static str,
}

pub struct Account<'a> {
    pub usage: Usage,
    /// With the kernel's ticks for samples, if there were none.
    pub evidence: Cow<'a, Evidence>,
    pub discrepancy: Discrepancy,
    /// What the sampler and the windows took from the watched work.
    pub sampler_seconds: Seconds,
    pub probe_seconds: Seconds,
}

impl<'a> Account<'a> {
    pub(super) fn of(observer: &'a Observer, interval: &Interval, work: &Work) -> Self {
        let sampler_seconds = observer.sample_seconds() * observer.watched_ticks.0;
        let anchor = work.used.filter(|_| work.is_complete);
        let work_seconds = anchor.map(|used| {
            (used.cpu_seconds - (used.own_seconds + sampler_seconds)).max(Seconds::ZERO)
        });
        let mut evidence = Cow::Borrowed(&observer.evidence);
        // With no sampler, the windows share out the host's time.
        let timed = work
            .owners
            .iter()
            .filter(|_| !observer.evidence.sampled.is_empty());
        let owners: BTreeMap<_, _> = timed
            .map(|(name, &seconds)| (name.clone(), observer.without_sampler(seconds)))
            .collect();
        for name in owners
            .keys()
            .filter(|name| !observer.evidence.owners.contains_key(*name))
        {
            evidence.to_mut().owner(name);
        }
        // Only the host's busy time comes from the tick. A task's or a cgroup's is exact.
        let discrepancy = (work_seconds.filter(|_| work.is_whole_host))
            .map(|counted| Discrepancy::of(counted, interval, &evidence, &owners))
            .unwrap_or_default();
        let correction = discrepancy.correction();
        let busy_seconds = interval.total(|cpu| cpu.busy_seconds) + correction;
        let counted = Counted {
            cpu_seconds: work_seconds.map(|counted| counted + correction),
            owners,
            context_switches: anchor.and_then(|used| used.context_switches),
            is_whole_host: work.is_whole_host,
            page_faults: anchor.and_then(|used| used.page_faults),
            unseen_share: interval.unseen_share(),
            interrupt_rate: interrupt_rate(interval, busy_seconds, observer.ticks),
        };
        if let Some(used) = work.used.filter(|_| observer.watched_ticks == Count::ZERO) {
            let timed: Seconds = counted.owners.values().copied().sum();
            stand_in_for_sampler(evidence.to_mut(), work.fallback_owner, used.without(timed));
        }
        Self {
            usage: Usage::of(&evidence, &counted, &observer.costs),
            evidence,
            discrepancy,
            sampler_seconds,
            probe_seconds: observer.probe_seconds,
        }
    }
}

/// Interrupts may come to busy CPUs alone, or be kept away from them.
fn interrupt_rate(interval: &Interval, busy_seconds: Seconds, own_ticks: Count) -> Estimate<Count> {
    let interrupts = (interval.counters.interrupts as f64 - own_ticks.0).max(0.0);
    let all_seconds = interval.capacity_seconds().0.max(f64::EPSILON);
    let one_tick = (procfs::ticks_per_second() as f64).recip();
    let busy_seconds = busy_seconds.0.max(one_tick).min(all_seconds);
    let (evenly, most) = (interrupts / all_seconds, interrupts / busy_seconds);
    let watched_share = 1.0 - interval.unseen_share().0;
    Estimate::new(0.0, (evenly * most).sqrt() * watched_share, most)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn excluded_cpus_take_their_part_of_the_interrupts_but_may_have_had_none() {
        let mut interval = Interval {
            wall_seconds: Seconds(1.0),
            unseen_seconds: Seconds(3.0),
            ..Interval::default()
        };
        interval.counters.interrupts = 1000;
        interval.counters.cpus.entry(0).or_default().busy_seconds = 1.0;
        let rate = interrupt_rate(&interval, Seconds(1.0), Count::ZERO);
        assert_eq!(rate, Estimate::new(0.0, 250.0, 1000.0));
    }
}
