//! One window: attach the tracepoint probes, count, detach, and read what they saw.

use std::collections::BTreeMap;
use std::time::Duration;

use aya::programs::perf_event::{PerfEventConfig, SoftwareEvent};
use aya::programs::{RawTracePoint, RawTracePointRunOptions, TestRun};
use bytemuck::Zeroable;
use enum_map::EnumMap;
use mitax_ebpf as shared;
use mitax_model::counting::ProbeCosts;
use mitax_model::mechanism::{Call, Event};
use mitax_model::stats::{Count, Estimate, Histogram, Seconds};
use mitax_model::tax::snapshot::{FlushReason, Latencies, Probe, SwitchKind, SyscallClass};
use strum::IntoEnumIterator;

use super::{Attachment, Failure, Probes};
use crate::sources::clocks::{monotonic_seconds, seconds, thread_cpu_seconds};
use crate::sources::cpus::Cpus;

const COUNTERS: [(usize, Event); shared::COUNT_CALLS] = [
    (shared::COUNT_SYSCALL, Event::Syscall),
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
];

#[derive(Default)]
pub struct Window {
    pub cpus: Vec<CpuWindow>,
    pub latencies: Latencies,
    pub flushes: BTreeMap<FlushReason, Count>,
    /// From the first attach to the last detach.
    pub attached_seconds: Seconds,
    /// Our own CPU time for attaching, detaching and reading.
    pub handling_seconds: Seconds,
}

impl Window {
    /// On the CPU where it was open longest.
    pub fn open_seconds(&self) -> Seconds {
        self.cpus
            .iter()
            .map(|cpu| cpu.seconds)
            .fold(Seconds::ZERO, Seconds::max)
    }
}

pub struct CpuWindow {
    pub id: u32,
    pub seconds: Seconds,
    pub tallies: Vec<Tally>,
    /// All that the probes ran for, also before the window opened and after it closed.
    pub probed: EnumMap<Event, f64>,
    /// What a fixed piece of work took there, as the window closed.
    pub speed_check_seconds: Seconds,
}

pub struct Tally {
    pub owner: u64,
    /// `CpuSecond` has the probes' own time in it.
    pub counts: EnumMap<Event, f64>,
    /// What the scheduler charged beyond that time.
    pub surcharge_seconds: Seconds,
}

impl CpuWindow {
    /// The part of `seconds` that the probes took on this CPU.
    pub fn probe_seconds(&self, costs: &ProbeCosts, seconds: Seconds) -> Estimate<Seconds> {
        costs.within(&costs.load(&self.probed, self.speed_check_seconds), seconds)
    }
}

pub struct OpenWindow {
    attachments: Vec<Attachment>,
    cpus: Vec<u32>,
    attached_at: Seconds,
    handling_seconds: Seconds,
}

impl Probes {
    /// `None` if no window can be had, because the probes are off or down. Should mitax be stopped or
    /// throttled, the window closes by itself once `longest` has passed.
    pub fn open_window(&mut self, cpus: &Cpus, longest: Duration) -> Option<OpenWindow> {
        // Without it, a window cannot tell whose events it counts.
        self.loaded.get(&Probe::ContextSwitch)?;
        let (attached_at, cpu_before) = (monotonic_seconds(), thread_cpu_seconds());
        self.set_deadline(longest)?;
        let mut attachments = Vec::new();
        for probe in self
            .wanted
            .probes()
            .filter(|&probe| probe != Probe::Sampler)
        {
            if self.loaded.contains(&probe) {
                let outcome = self.attach(probe, cpus);
                attachments.extend(self.note(probe, outcome));
            }
        }
        self.is_up(Probe::ContextSwitch).then_some(())?;
        self.window_id = self.window_id.wrapping_add(1).max(1);
        let mut cpus = self.note(Probe::ContextSwitch, cpus.watched().map_err(Failure::from))?;
        self.set_deadline(longest)?;
        cpus.retain(|&cpu| self.run_on(cpu, "open_window"));
        Some(OpenWindow {
            attachments,
            cpus,
            attached_at,
            handling_seconds: thread_cpu_seconds() - cpu_before,
        })
    }

    pub fn close_window(&mut self, mut open: OpenWindow) -> Option<Window> {
        let cpu_before = thread_cpu_seconds();
        open.cpus
            .retain(|&cpu| self.run_on(cpu, self.close_program));
        open.attachments.into_iter().rev().for_each(drop);
        let attached_seconds = monotonic_seconds() - open.attached_at;
        let outcome = self.read(&open.cpus);
        Some(Window {
            attached_seconds,
            handling_seconds: open.handling_seconds + thread_cpu_seconds() - cpu_before,
            ..self.note(Probe::ContextSwitch, outcome)?
        })
    }

    fn attach(&mut self, probe: Probe, cpus: &Cpus) -> Result<Attachment, Failure> {
        match probe {
            Probe::Syscall => Ok(Box::new((
                self.attach_raw("syscall_exit", "sys_exit")?,
                self.attach_raw("syscall_enter", "sys_enter")?,
            ))),
            Probe::ContextSwitch if self.reads_tasks => self.attach_btf("context_switch"),
            Probe::ContextSwitch => self.attach_raw("context_switch_plain", "sched_switch"),
            Probe::TlbFlush => self.attach_raw("tlb_flush", "tlb_flush"),
            Probe::PageFault if cfg!(target_arch = "x86_64") => Ok(Box::new((
                self.attach_raw("page_fault_user", "page_fault_user")?,
                self.attach_raw("page_fault_kernel", "page_fault_kernel")?,
            ))),
            Probe::PageFault => {
                let faults = PerfEventConfig::Software(SoftwareEvent::PageFaults);
                self.attach_perf("page_fault", faults, |_| 1, cpus)
            }
            Probe::Sampler | Probe::Calibration => unreachable!("they have no windows"),
        }
    }

    fn set_deadline(&mut self, from_now: Duration) -> Option<()> {
        let mut options = RawTracePointRunOptions::new();
        options.args[0] = i64::try_from(from_now.as_nanos())
            .unwrap_or(i64::MAX)
            .cast_unsigned();
        let outcome = self
            .program::<RawTracePoint>("set_deadline")
            .test_run(options);
        self.note(
            Probe::ContextSwitch,
            outcome.map(drop).map_err(Failure::from),
        )
    }

    /// Fails on a CPU that has just gone offline.
    fn run_on(&mut self, cpu: u32, name: &str) -> bool {
        let mut options = RawTracePointRunOptions::new();
        options.args[0] = self.window_id.into();
        options.cpu = Some(cpu);
        self.program::<RawTracePoint>(name)
            .test_run(options)
            .is_ok()
    }

    fn read(&mut self, cpus: &[u32]) -> Result<Window, Failure> {
        let states = self.states.get(&0, 0)?;
        self.cpu_counts.resize(states.len(), [0; shared::COUNTERS]);
        let mut window = Window::default();
        let mut totals = shared::Report::zeroed();
        for ((cpu, state), earlier) in (0..).zip(states.iter()).zip(&mut self.cpu_counts) {
            let report = &state.0.report;
            add(&mut totals.syscalls, &report.syscalls);
            add(&mut totals.switches, &report.switches);
            let probed = events(|counter| report.counts[counter] - earlier[counter]);
            *earlier = report.counts;
            if !cpus.contains(&cpu) {
                continue;
            }
            for (reason, count) in FlushReason::iter().zip(report.flushes) {
                *window.flushes.entry(reason).or_default() += Count(count as f64);
            }
            let used = report.tallies.iter().filter(|tally| tally.owner != 0);
            window.cpus.push(CpuWindow {
                id: cpu,
                seconds: seconds(report.closed_ns - report.opened_ns),
                tallies: used.map(tallied).collect(),
                probed,
                speed_check_seconds: seconds(report.speed_check_ns),
            });
        }
        if self.is_up(Probe::Syscall) {
            let syscalls = growth(&totals.syscalls, &self.totals.syscalls);
            window.latencies.syscalls = SyscallClass::iter().zip(syscalls).collect();
        }
        if self.is_up(Probe::Syscall) && self.reads_tasks {
            let switches = growth(&totals.switches, &self.totals.switches);
            window.latencies.context_switches = SwitchKind::iter().zip(switches).collect();
        }
        if !self.is_up(Probe::TlbFlush) {
            window.flushes.clear();
        }
        *self.totals = totals;
        Ok(window)
    }
}

fn events(count: impl Fn(usize) -> u64) -> EnumMap<Event, f64> {
    let mut events = EnumMap::default();
    let calls = (shared::COUNT_CALLS..).zip(Call::counted().map(Event::Call));
    for (counter, event) in COUNTERS.into_iter().chain(calls) {
        events[event] = count(counter) as f64;
    }
    events
}

fn tallied(tally: &shared::Tally) -> Tally {
    let mut events = events(|counter| tally.counts[counter]);
    events[Event::CpuSecond] = seconds(tally.cpu_ns).0;
    events[Event::SsbdSecond] = seconds(tally.ssbd_ns).0;
    events[Event::OptedInSecond] = seconds(tally.ibpb_ns).0;
    Tally {
        owner: tally.owner,
        counts: events,
        surcharge_seconds: Seconds(tally.surcharge_ns as f64 / 1e9),
    }
}

fn add(totals: &mut [shared::Histogram], parts: &[shared::Histogram]) {
    let totals: &mut [u64] = bytemuck::cast_slice_mut(totals);
    for (total, &part) in totals.iter_mut().zip(bytemuck::cast_slice(parts)) {
        *total = total.wrapping_add(part);
    }
}

fn growth(
    now: &[shared::Histogram],
    earlier: &[shared::Histogram],
) -> impl Iterator<Item = Histogram> {
    now.iter().zip(earlier).map(|(now, earlier)| Histogram {
        counts: std::array::from_fn(|bucket| now.counts[bucket] - earlier.counts[bucket]),
        sum_seconds: seconds(now.sum_ns.wrapping_sub(earlier.sum_ns)),
    })
}
