//! Posts each block's usage to the ledger, interval by interval.

use std::collections::{BTreeMap, BTreeSet};

use mitax_model::counting::{ProbeCosts, Usage};
use mitax_model::mechanism::Event;
use mitax_model::pricing::Profile;
use mitax_model::stats::{Histogram, Ratio, Seconds};
use mitax_model::tax::snapshot::OVERFLOW_SERVICE;
use mitax_model::tax::{Guests, Ledger};

use crate::Error;
use crate::session::{Discrepancy, Session, Work};
use crate::sources::counters::{Interval, Reading};
use crate::sources::guests;
use crate::sources::probes::{EXPOSURES, Window};
use crate::sources::sample_plan::idle_cpus;
use crate::sources::used::Used;

/// Enough windows for their spread to mean something, and few enough to follow a change of load.
const BLOCK_WINDOWS: usize = 30;
const LONGEST_BLOCK_SECONDS: Seconds = Seconds(120.0);
/// Where windows are dear, those of an earlier mix would go on standing for the new one. Each block
/// costs a window, so a mix that never holds must not end them sooner.
const LONGEST_SHIFTED_BLOCK_SECONDS: Seconds = Seconds(20.0);
/// Of the busy time.
const NEGLIGIBLE_SHARE: f64 = 0.01;

pub struct Posted {
    /// Of the busiest CPU.
    pub utilisation: Ratio,
    pub cpus_changed: bool,
    pub interval: Interval,
}

pub struct Accounts {
    pub ledger: Ledger,
    pub busy_seconds: Seconds,
    pub unseen_seconds: Seconds,
    /// Whether the last block had notable work that opted in. Only windows can tell whose it is.
    pub has_opt_ins: bool,
    /// Those of the last block.
    pub idle_cpus: BTreeSet<usize>,
    block_start: Reading,
    last: Reading,
    usage: Usage,
    discrepancy: Discrepancy,
}

impl Accounts {
    pub fn new(reading: Reading) -> Self {
        Self {
            ledger: Ledger::default(),
            busy_seconds: Seconds::ZERO,
            unseen_seconds: Seconds::ZERO,
            has_opt_ins: false,
            idle_cpus: BTreeSet::new(),
            block_start: reading.clone(),
            last: reading,
            usage: Usage::default(),
            discrepancy: Discrepancy::default(),
        }
    }

    pub fn excluded_cpus(&self) -> usize {
        self.last.excluded.cpus.len()
    }

    /// Those that are watched.
    pub fn cpus(&self) -> usize {
        self.last.counters.cpus.len()
    }

    /// Estimates the whole block afresh.
    pub fn post(
        &mut self,
        session: &Session,
        mut owners: BTreeMap<String, Seconds>,
        profile: &Profile,
        mut service_of: impl FnMut(Option<u64>) -> String,
    ) -> Result<Posted, Error> {
        let now = session.read_counters()?;
        let (block, interval) = (now.since(&self.block_start), now.since(&self.last));
        if !accounts_are_of_watched_cpus(&block) {
            owners.clear();
        }
        let work = Work {
            used: Some(Used::by_host(&block)),
            owners,
            is_complete: true,
            is_whole_host: true,
            fallback_owner: OVERFLOW_SERVICE,
        };
        let account = session.account(&block, &work);
        let correction = account.discrepancy.correction_since(self.discrepancy);
        (self.usage, self.discrepancy) = (account.usage, account.discrepancy);
        let busy_seconds = (interval.total(|cpu| cpu.busy_seconds) + correction).max(Seconds::ZERO);
        let mut by_service = Guests::new();
        for (cgroup, events) in interval.guests_by_cgroup() {
            guests::add(by_service.entry(service_of(cgroup)).or_default(), &events);
        }
        (self.ledger).post(&self.usage, &by_service, busy_seconds, profile);
        self.busy_seconds += busy_seconds;
        self.unseen_seconds += interval.unseen_seconds;

        let busy = interval.counters.cpus.values().map(|cpu| cpu.busy_seconds);
        let posted = Posted {
            utilisation: Ratio(busy.fold(0.0, f64::max) / interval.wall_seconds.0),
            cpus_changed: !now.counters.cpus.keys().eq(self.last.counters.cpus.keys()),
            interval,
        };
        self.last = now;
        Ok(posted)
    }

    /// The parts of a window that go straight to the totals.
    pub fn add_window(
        &mut self,
        window: &Window,
        represented_seconds: Seconds,
        profile: &Profile,
        costs: &ProbeCosts,
    ) {
        let totals = self.ledger.totals(&profile.host.mitigations.mode);
        let (latencies, seen) = (&mut totals.latencies, &window.latencies);
        merge(&mut latencies.syscalls, &seen.syscalls);
        merge(&mut latencies.context_switches, &seen.context_switches);
        let unslowed = (window.cpus.iter())
            .map(|cpu| cpu.seconds.0 - cpu.probe_seconds(costs, cpu.seconds).value);
        let seconds = (unslowed.sum::<f64>() / window.cpus.len() as f64).max(f64::EPSILON);
        for (&reason, &count) in &window.flushes {
            *totals.tlb_flushes.entry(reason).or_default() +=
                count * (represented_seconds.0 / seconds);
        }
    }

    pub fn block_seconds(&self) -> Seconds {
        self.last.time - self.block_start.time
    }

    pub fn block_is_full(&self, session: &Session, mix_has_shifted: bool) -> bool {
        let longest = if mix_has_shifted {
            LONGEST_SHIFTED_BLOCK_SECONDS
        } else {
            LONGEST_BLOCK_SECONDS
        };
        session.windows() >= BLOCK_WINDOWS || self.block_seconds() >= longest
    }

    /// Leaves the time since the last posting out of the busy time and the tax alike.
    pub fn skip_to(&mut self, now: Reading) {
        self.last = now;
    }

    pub fn close_block(&mut self, live_services: &BTreeSet<String>) {
        let seconds = |event: Event| event.value_in(&self.usage.total);
        self.has_opt_ins = (EXPOSURES.into_iter())
            .any(|it| seconds(it) > NEGLIGIBLE_SHARE * seconds(Event::CpuSecond));
        self.ledger.close_block(&std::mem::take(&mut self.usage));
        self.ledger.expire(live_services);
        self.idle_cpus = idle_cpus(&self.last.since(&self.block_start));
        self.block_start = self.last.clone();
        self.discrepancy = Discrepancy::default();
    }
}

/// A cgroup's account does not say on which CPUs it ran. What is little for a big host can still be
/// all of one service's time.
fn accounts_are_of_watched_cpus(block: &Interval) -> bool {
    let busy_seconds = block.total(|cpu| cpu.busy_seconds);
    block.unseen_seconds <= busy_seconds.min(block.wall_seconds) * NEGLIGIBLE_SHARE
}

fn merge<Key: Copy + Ord>(totals: &mut BTreeMap<Key, Histogram>, seen: &BTreeMap<Key, Histogram>) {
    for (&key, histogram) in seen {
        totals.entry(key).or_default().merge(histogram);
    }
}

#[cfg(test)]
mod tests {
    use mitax_host::counters::CpuTime;

    use super::*;

    #[test]
    fn one_busy_excluded_cpu_spoils_the_accounts_however_many_others_are_busy() {
        let are_usable = |busy_cpus, unseen| {
            let mut block = Interval {
                wall_seconds: Seconds(10.0),
                unseen_seconds: Seconds(unseen),
                ..Interval::default()
            };
            let busy = CpuTime {
                busy_seconds: 10.0,
                ..CpuTime::default()
            };
            block.counters.cpus = (0..busy_cpus).map(|cpu| (cpu, busy)).collect();
            accounts_are_of_watched_cpus(&block)
        };
        for busy_cpus in [1, 150] {
            assert!(are_usable(busy_cpus, 0.05) && !are_usable(busy_cpus, 10.0));
        }
    }
}
