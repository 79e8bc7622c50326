//! Sets the evidence of a block against the kernel's counters, and posts the result to the ledger.

use std::collections::BTreeSet;

use mitax_host::Roots;
use mitax_host::counters::{self, Counters};
use mitax_host::kvm::{self, KvmCounters};
use mitax_model::evidence::Counted;
use mitax_model::ledger::Ledger;
use mitax_model::probe_cost::ProbeCosts;
use mitax_model::profile::Profile;
use mitax_model::snapshot::OVERFLOW_SERVICE;
use mitax_model::usage::Usage;

use crate::Error;
use crate::busy_time::Discrepancy;
use crate::free_counters::{guest_events, interrupt_rate, stand_in_for_sampler, total};
use crate::observer::Observer;
use crate::probes::Window;
use crate::system::{monotonic_seconds, process_cpu_seconds};

/// Enough windows for their spread to mean something, and few enough to follow a change of load.
const BLOCK_WINDOWS: usize = 30;
const LONGEST_BLOCK_SECONDS: f64 = 120.0;

#[derive(Clone)]
struct Reading {
    time: f64,
    own_cpu_seconds: f64,
    counters: Counters,
    kvm: Option<KvmCounters>,
}

impl Reading {
    fn now(roots: &Roots) -> Result<Self, Error> {
        Ok(Self {
            time: monotonic_seconds(),
            own_cpu_seconds: process_cpu_seconds(),
            counters: counters::read(roots)?,
            kvm: kvm::read(roots),
        })
    }
}

pub struct Posted {
    /// Of the busiest CPU.
    pub utilisation: f64,
    pub cpus_changed: bool,
    pub interval: Counters,
}

pub struct Accounts {
    pub ledger: Ledger,
    pub busy_seconds: f64,
    roots: Roots,
    block_start: Reading,
    last: Reading,
    usage: Usage,
    discrepancy: Discrepancy,
}

impl Accounts {
    pub fn new(roots: &Roots) -> Result<Self, Error> {
        let reading = Reading::now(roots)?;
        Ok(Self {
            ledger: Ledger::default(),
            busy_seconds: 0.0,
            roots: roots.clone(),
            block_start: reading.clone(),
            last: reading,
            usage: Usage::default(),
            discrepancy: Discrepancy::default(),
        })
    }

    pub fn cpus(&self) -> usize {
        self.last.counters.cpus.len()
    }

    pub fn post(&mut self, observer: &Observer, profile: &Profile) -> Result<Posted, Error> {
        let now = Reading::now(&self.roots)?;
        let interval = now.counters.since(&self.last.counters);
        let earlier = self.discrepancy;
        (self.usage, self.discrepancy) = self.estimate(observer, &now);
        let correction = self.discrepancy.correction_since(earlier);
        let busy_seconds = (total(&interval, |cpu| cpu.busy_seconds) + correction).max(0.0);
        let kvm = (now.kvm.as_ref().zip(self.last.kvm.as_ref())).map(|(now, last)| now.since(last));
        self.ledger.post(
            &self.usage,
            &guest_events(&interval, kvm),
            busy_seconds,
            profile,
        );
        self.busy_seconds += busy_seconds;

        let busiest = interval
            .cpus
            .values()
            .map(|cpu| cpu.busy_seconds)
            .fold(0.0, f64::max);
        let posted = Posted {
            utilisation: busiest / (now.time - self.last.time),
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
        represented_seconds: f64,
        profile: &Profile,
        costs: &ProbeCosts,
    ) {
        let totals = self.ledger.totals(&profile.host.mitigations.mode);
        for (&class, seen) in &window.latencies.syscalls {
            totals
                .latencies
                .syscalls
                .entry(class)
                .or_default()
                .merge(seen);
        }
        for (&kind, seen) in &window.latencies.context_switches {
            totals
                .latencies
                .context_switches
                .entry(kind)
                .or_default()
                .merge(seen);
        }
        let unslowed = (window.cpus.iter())
            .map(|cpu| cpu.seconds - cpu.probe_seconds(costs, cpu.seconds).value);
        let seconds = (unslowed.sum::<f64>() / window.cpus.len() as f64).max(f64::EPSILON);
        for (&reason, count) in &window.flushes {
            *totals.tlb_flushes.entry(reason).or_default() += count * represented_seconds / seconds;
        }
    }

    pub fn block_is_full(&self, observer: &Observer) -> bool {
        observer.evidence.windows >= BLOCK_WINDOWS
            || self.last.time - self.block_start.time >= LONGEST_BLOCK_SECONDS
    }

    /// Leaves the time since the last posting out of the busy time and the tax alike.
    pub fn skip_to_now(&mut self) -> Result<(), Error> {
        self.last = Reading::now(&self.roots)?;
        Ok(())
    }

    pub fn close_block(&mut self, live_services: &BTreeSet<String>) {
        self.ledger.close_block(&std::mem::take(&mut self.usage));
        self.ledger.expire(live_services);
        self.block_start = self.last.clone();
        self.discrepancy = Discrepancy::default();
    }

    fn estimate(&self, observer: &Observer, now: &Reading) -> (Usage, Discrepancy) {
        let block = now.counters.since(&self.block_start.counters);
        let ours = now.own_cpu_seconds - self.block_start.own_cpu_seconds
            + observer.watched_ticks * observer.sample_seconds();
        let busy_seconds = total(&block, |cpu| cpu.busy_seconds);
        let work_seconds = (busy_seconds - ours).max(0.0);
        let wall_seconds = now.time - self.block_start.time;
        let discrepancy = Discrepancy::of(work_seconds, &block, wall_seconds, &observer.evidence);
        let correction = discrepancy.correction();
        let counted = Counted {
            cpu_seconds: Some(work_seconds + correction),
            context_switches: Some(block.context_switches as f64),
            is_whole_host: true,
            page_faults: Some(block.page_faults as f64),
            interrupt_rate: interrupt_rate(
                &block,
                busy_seconds + correction,
                observer.ticks,
                wall_seconds,
            ),
        };
        if observer.watched_ticks > 0.0 {
            let usage = Usage::of(&observer.evidence, &counted, &observer.costs);
            return (usage, discrepancy);
        }
        let mut evidence = observer.evidence.clone();
        let user_seconds = total(&block, |cpu| cpu.user_seconds);
        stand_in_for_sampler(&mut evidence, OVERFLOW_SERVICE, busy_seconds, user_seconds);
        (Usage::of(&evidence, &counted, &observer.costs), discrepancy)
    }
}
