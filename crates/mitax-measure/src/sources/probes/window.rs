//! Attaches the counting probes, reads what they have counted, and detaches them.

use std::collections::BTreeSet;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Once;

use aya::programs::{RawTracePoint, RawTracePointRunOptions, TestRun};
use bytemuck::Zeroable;
use mitax_ebpf::{self as shared, ANCESTORS, OWNER_UNKNOWN};
use mitax_model::counting::{ProbeCosts, Tally};
use mitax_model::mechanism::{Call, Event, FlushReason};
use mitax_model::stats::{Count, Ratio, Seconds};
use mitax_model::tax::snapshot::Probe;
use tracing::warn;

use super::failure::ProbeError;
use super::holder::LinkSet;
use super::hooks::Hook;
use super::perf_event::{PerfEvent, PerfSource};
use super::{OpenWindow, Probes, Record};
use crate::sources::clocks::{monotonic_seconds, nanoseconds, seconds};
use crate::sources::cpus::Cpus;

const SINGLE_EVENT_COUNTERS: [(usize, Event); shared::FIRST_CALL_COUNTER] = [
    (shared::COUNT_PAGE_FAULT, Event::PageFault),
    (shared::COUNT_KERNEL_PAGE_FAULT, Event::KernelPageFault),
    (shared::COUNT_CONTEXT_SWITCH, Event::ContextSwitch),
    (shared::COUNT_PROCESS_SWITCH, Event::ProcessSwitch),
    (
        shared::COUNT_ADDRESS_SPACE_SWITCH,
        Event::AddressSpaceSwitch,
    ),
    (shared::COUNT_IDLE_ENTRY, Event::IdleEntry),
    (shared::COUNT_OPTED_IN_SWITCH, Event::OptedInSwitch),
    (shared::COUNT_SSBD_TOGGLE, Event::SsbdToggle),
    (shared::COUNT_WAKE_UP, Event::WakeUp),
];

/// The token bucket from which each CPU pays for the probes.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub first_credit: Seconds,
    pub max_credit: Seconds,
    pub refill: Ratio,
    /// A CPU that runs out gets this much more, and reports an overdraft.
    pub loan: Seconds,
}

impl Allowance {
    /// This bucket never runs out, since no probe takes more than all of the time.
    pub const UNLIMITED: Self = Self {
        first_credit: Seconds(3600.0),
        max_credit: Seconds(3600.0),
        refill: Ratio(1.0),
        loan: Seconds(3600.0),
    };
}

/// The probes' counts since the window opened or was last read.
pub struct Counts {
    pub seconds: Seconds,
    /// Each tally has its owner, and the low halves of the ids of that cgroup's ancestors.
    pub tallies: Vec<(u64, [u32; ANCESTORS], Tally)>,
    /// The share of the probes' cost that fell on the CPU that paid most.
    pub worst_cpu_share: f64,
    pub missed_syscalls: Count,
    /// Whether the same CPUs were watched all along.
    pub has_all_cpus: bool,
}

impl Probes {
    pub fn is_counting(&self) -> bool {
        self.window.is_some()
    }

    /// Opens a window. Returns false if the probes are off or down.
    pub fn open_window(&mut self, cpus: &Cpus, allowance: Allowance, costs: &ProbeCosts) -> bool {
        // Without this probe, a window cannot tell whose events it counts.
        if self.hooks_of(Probe::ContextSwitch).next().is_none() {
            return false;
        }
        let watched = cpus.watched().map_err(ProbeError::System);
        let Some(watched) = self.record_health(Probe::ContextSwitch, watched) else {
            return false;
        };
        self.prepare_holder();
        let fault_events = self.open_fault_events(&watched);
        let attached: Vec<_> = self
            .counting
            .iter()
            .map(|(probe, hooks)| (*probe, hooks.iter().map(Hook::attach).collect()))
            .collect();
        let record_health = |(probe, links)| self.record_health::<Vec<_>>(probe, links);
        let links = attached
            .into_iter()
            .filter_map(record_health)
            .flatten()
            .collect();
        if !self.holder.hold(LinkSet::Counting, links) || !self.is_up(Probe::ContextSwitch) {
            self.holder.hold(LinkSet::Counting, Vec::new());
            return false;
        }
        self.take_overdrafts();
        // The probes slow an excluded CPU too, so it has an allowance although it counts nothing.
        let excluded = cpus.excluded.iter().filter_map(|&it| it.try_into().ok());
        self.run_edges(&excluded.collect::<Vec<_>>(), false, allowance, costs);
        self.run_edges(&watched, true, allowance, costs);
        // A CPU that was offline at the last closing edge has just handed over all the time since.
        let _ = self.take_tallies();
        self.window = Some(OpenWindow {
            cpus: watched,
            read_at: monotonic_seconds(),
            misses: self.syscall_misses(),
            _fault_events: fault_events,
        });
        true
    }

    /// Reads the counts, and goes on under `allowance` or, with none, closes the window. Returns
    /// `None` if no window was open, or if mitax stalled for so long that the helper detached the
    /// probes.
    pub fn read_window(
        &mut self,
        cpus: &Cpus,
        allowance: Option<Allowance>,
        costs: &ProbeCosts,
    ) -> Option<Counts> {
        let mut window = self.window.take()?;
        let watched = cpus.watched().unwrap_or_else(|_| window.cpus.clone());
        // The helper may have died since its last renewal.
        let allowance = allowance.filter(|_| self.holder.hold(LinkSet::Renewal, Vec::new()));
        let edges = allowance.unwrap_or(Allowance::UNLIMITED);
        let spent = self.run_edges(&watched, allowance.is_some(), edges, costs);
        let (now, misses) = (monotonic_seconds(), self.syscall_misses());
        let was_attached = allowance.is_some() || self.holder.hold(LinkSet::Counting, Vec::new());
        let tallies = self.take_tallies();
        let tallies = self.record_health(Probe::ContextSwitch, tallies);

        let (worst, all) = (spent.iter().max().unwrap_or(&0), spent.iter().sum::<u64>());
        let counts = tallies.filter(|_| was_attached).map(|tallies| Counts {
            seconds: now - window.read_at,
            tallies,
            worst_cpu_share: (worst + 1) as f64 / (all + 1) as f64,
            missed_syscalls: Count(misses.saturating_sub(window.misses) as f64),
            has_all_cpus: watched == window.cpus,
        });
        (window.cpus, window.read_at, window.misses) = (watched, now, misses);
        self.window = allowance.map(|_| window);
        counts
    }

    /// Keeps the probes attached for some seconds more. Returns false if that was too late.
    pub fn renew_lease(&mut self) -> bool {
        !self.is_counting() || self.holder.renew()
    }

    /// Returns a descriptor that is readable while [`Self::take_overdrafts`] has something to
    /// report.
    pub fn overdraft_signal(&self) -> BorrowedFd<'_> {
        self.overdrafts.as_fd()
    }

    /// Returns the highest number of loans that a CPU has reported since the last call, or zero.
    pub fn take_overdrafts(&mut self) -> u64 {
        let loans = || {
            self.overdrafts
                .next()
                .map(|it| bytemuck::pod_read_unaligned(&it))
        };
        std::iter::from_fn(loans).max().unwrap_or(0)
    }

    /// Returns the events that a window counts at present.
    pub fn counted_events(&self) -> BTreeSet<Event> {
        let mut events = BTreeSet::new();
        if self.is_up(Probe::Syscall) {
            events.insert(Event::Syscall);
            // Counts by kind of call are of use only with the sampled time in each.
            events.extend(
                Call::counted()
                    .map(Event::Call)
                    .filter(|_| self.samples_calls()),
            );
        }
        if self.is_up(Probe::PageFault) {
            events.extend([Event::PageFault, Event::KernelPageFault]);
        }
        if self.is_up(Probe::TlbFlush) {
            events.extend(FlushReason::all().map(Event::TlbFlush));
        }
        if self.is_up(Probe::ContextSwitch) {
            events.insert(Event::ContextSwitch);
            if self.reads_tasks() {
                events.extend(Event::SWITCHES);
                events.extend([Event::SsbdSecond, Event::OptedInSecond]);
            }
        }
        events
    }

    /// Opens the perf events that count page faults on arm64, which has no tracepoint for them.
    fn open_fault_events(&mut self, cpus: &[u32]) -> Vec<PerfEvent> {
        let Some(Ok(program)) = self.ebpf.program("count_fault").map(|it| it.fd()) else {
            return Vec::new();
        };
        let open = |&cpu| PerfEvent::open(PerfSource::PageFaults(cpu), 1, program.as_fd());
        let outcome = cpus.iter().map(open).collect();
        self.record_health(Probe::PageFault, outcome)
            .unwrap_or_default()
    }

    fn syscall_misses(&self) -> u64 {
        self.hooks_of(Probe::Syscall).map(super::Hook::misses).sum()
    }

    /// Runs the program that marks the start or end of a window on each CPU that is still online.
    /// Returns the microseconds that each has paid.
    fn run_edges(
        &mut self,
        cpus: &[u32],
        opens: bool,
        allowance: Allowance,
        costs: &ProbeCosts,
    ) -> Vec<u64> {
        let [event_ns, switch_ns] = costs.for_budget().map(nanoseconds);
        let edge = shared::Edge {
            opens: opens.into(),
            first_credit_ns: nanoseconds(allowance.first_credit),
            allowance: shared::Allowance {
                switch_ns,
                event_ns,
                refill: nanoseconds(Seconds(allowance.refill.0)) * (1 << shared::REFILL_BITS)
                    / 1_000_000_000,
                max_credit_ns: nanoseconds(allowance.max_credit),
                loan_ns: nanoseconds(allowance.loan),
            },
        };
        let words: &[u64] = bytemuck::cast_slice(std::slice::from_ref(&edge));
        let program = self.program::<RawTracePoint>(self.edge_program);
        let run = |&cpu| {
            let mut options = RawTracePointRunOptions::new();
            options.args[..words.len()].copy_from_slice(words);
            options.cpu = Some(cpu);
            Some(program.test_run(options).ok()?.return_value.into())
        };
        cpus.iter().filter_map(run).collect()
    }

    /// Empties the map of tallies. A count that a CPU adds between the lookup and the removal is
    /// lost, which is about a microsecond of each interval.
    pub(super) fn take_tallies(
        &mut self,
    ) -> Result<Vec<(u64, [u32; ANCESTORS], Tally)>, ProbeError> {
        static WARNING: Once = Once::new();
        let (mut tallies, owners) = (Vec::new(), self.tallies.keys());
        let owners = owners.collect::<Result<Vec<_>, _>>()?;
        if owners.len() >= shared::MAX_TALLIES {
            WARNING.call_once(|| warn!("so many cgroups ran that some are counted as `other`"));
        }
        for owner in owners {
            let Record(tally) = self.tallies.get(&owner, 0)?;
            self.tallies.remove(&owner)?;
            if tally.run_ns > 0 {
                tallies.push((owner, tally.ancestors, self.tally_from_raw(&tally)));
            }
        }
        self.tallies
            .insert(OWNER_UNKNOWN, Record(Zeroable::zeroed()), 0)?;
        Ok(tallies)
    }

    /// Turns the counters into events. The number of syscalls is the sum of the kinds of call.
    fn tally_from_raw(&self, raw: &shared::Tally) -> Tally {
        let count = |counter: usize| raw.counts[counter] as f64;
        let mut tally = Tally {
            run_seconds: seconds(raw.run_ns),
            speed_checks: (
                Count(count(shared::COUNT_SPEED_CHECK)),
                seconds(raw.counts[shared::COUNT_SPEED_CHECK_NS]),
            ),
            ..Tally::default()
        };
        let counts = &mut tally.counts;
        let flushes = (shared::FIRST_FLUSH_COUNTER..).zip(FlushReason::all().map(Event::TlbFlush));
        for (counter, event) in SINGLE_EVENT_COUNTERS.into_iter().chain(flushes) {
            counts[event] = count(counter);
        }
        for (counter, call) in (shared::FIRST_CALL_COUNTER..).zip(Call::counted()) {
            // The kinds must be those that the samples give.
            let call = if self.samples_calls() {
                call
            } else {
                Call::Other
            };
            counts[Event::Call(call)] += count(counter);
            counts[Event::Syscall] += count(counter);
        }
        counts[Event::CpuSecond] = seconds(raw.charged_ns).0;
        counts[Event::SsbdSecond] = seconds(raw.ssbd_ns).0;
        counts[Event::OptedInSecond] = seconds(raw.ibpb_ns).0;
        tally
    }
}
