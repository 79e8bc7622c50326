//! Squares sampled CPU time with the kernel's own account of it.

use super::{Counted, Evidence, Owner, Region, Samples};
use crate::stats::Seconds;

pub struct Balance<'a> {
    counted: &'a Counted,
    /// What sampled time outside the windows is multiplied by, for owners with no account.
    stretch: f64,
    /// Busy time that no task can have had: interrupts on CPUs that were otherwise idle.
    pub unowned_seconds: Seconds,
    /// How much of what was sampled on idle CPUs can have been work, and not a polling loop.
    pub idle_work_share: f64,
}

impl<'a> Balance<'a> {
    pub fn of(evidence: &Evidence, counted: &'a Counted) -> Self {
        let owners = || {
            (evidence.owners.iter())
                .filter_map(|(name, owner)| (!counted.owners.contains_key(name)).then_some(owner))
        };
        let outside = owners().fold(Samples::default(), |sum, owner| sum + owner.outside_windows);
        let on_idle = owners().fold(Samples::default(), |sum, owner| sum + owner.on_idle);
        let seen: Seconds = (owners().map(Owner::seconds_in_windows))
            .chain(counted.owners.values().copied())
            .sum();
        let sampled = outside.seconds().0;
        let unseen = (counted.cpu_seconds).map_or(sampled, |exact| (exact - seen).0.max(0.0));
        let owned = if counted.is_whole_host && outside.count().0 > 0.0 {
            unseen.clamp(outside.time().lower, outside.time().upper)
        } else {
            unseen
        };
        let taxed_on_idle = on_idle.kernel_seconds().0 - on_idle.time_in(Region::Kernel).value;
        Self {
            counted,
            stretch: if sampled > 0.0 { owned / sampled } else { 1.0 },
            unowned_seconds: Seconds((unseen - owned).max(0.0)),
            idle_work_share: ((unseen - sampled) / taxed_on_idle.max(f64::EPSILON)).clamp(0.0, 1.0),
        }
    }

    /// Whether [`Self::between_windows`] comes from the scheduler, and not from samples or ticks.
    pub fn is_by_scheduler(&self, name: &str) -> bool {
        let is_a_tasks_own = self.counted.cpu_seconds.is_some() && !self.counted.is_whole_host;
        is_a_tasks_own || self.counted.owners.contains_key(name)
    }

    /// An owner's CPU time outside the windows.
    pub fn between_windows(&self, name: &str, owner: &Owner) -> Seconds {
        match self.counted.owners.get(name) {
            Some(&exact) => (exact - owner.seconds_in_windows()).max(Seconds::ZERO),
            None => owner.outside_windows.seconds() * self.stretch,
        }
    }
}
