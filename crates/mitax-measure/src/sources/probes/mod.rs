//! Loads the probes. Each one loads or fails by itself.

mod checks;
mod failure;
mod limited_clock;
mod sampler;
mod syscall_classes;
mod window;

use std::collections::{BTreeMap, BTreeSet};

use aya::maps::{Array, MapData, PerCpuArray, RingBuf};
use aya::programs::{
    BtfTracePoint, PerfEvent, Program, RawTracePoint, RawTracePointRunOptions, TestRun,
};
use aya::{Btf, Ebpf, EbpfLoader};
use bytemuck::Zeroable;
use mitax_ebpf::{CpuState, Report};
use mitax_model::mechanism::{Call, Event};
use mitax_model::stats::Count;
use mitax_model::tax::snapshot::Probe;
use tracing::warn;

pub use checks::{cycle_windows, try_probes};
pub use limited_clock::MOST_TICKS;
pub use window::{OpenWindow, Window};

use self::sampler::SamplerProgram;
use super::process::{keep_maps_from_children, return_freed_memory};

type Failure = Box<dyn std::error::Error>;
/// Detaches when it is dropped, or when the process dies.
pub type Attachment = Box<dyn Send>;

/// The parts of an owner's CPU time that the switch probe times by themselves.
pub const EXPOSURES: [Event; 2] = [Event::SsbdSecond, Event::OptedInSecond];

/// The kernel's `PID_MAX_LIMIT`, at eight process ids to an entry.
const FOLLOWED_ENTRIES: u32 = 4 * 1024 * 1024 / 8;

#[derive(Clone, Copy)]
#[repr(transparent)]
struct SharedState(CpuState);

// SAFETY: `CpuState` is `bytemuck::Pod`, which promises more than aya asks.
unsafe impl aya::Pod for SharedState {}

#[derive(Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "each is a choice of its own")]
pub struct Wanted {
    pub windows: bool,
    pub sampler: bool,
    /// Tell our own descendants from the rest, instead of one cgroup from another.
    pub follow_command: bool,
    /// Read the instructions around each sample in user code.
    pub user_code: bool,
    pub stacks: bool,
    /// How many samples can come between two collections.
    pub unread_samples: Count,
}

impl Wanted {
    pub const ALL: Self = Self {
        windows: true,
        sampler: true,
        follow_command: false,
        user_code: false,
        stacks: false,
        unread_samples: Count::ZERO,
    };

    /// In the order of attaching: the dearest is attached for the shortest time.
    pub fn probes(self) -> impl Iterator<Item = Probe> {
        [
            (
                Probe::TlbFlush,
                self.windows && cfg!(target_arch = "x86_64"),
            ),
            (Probe::PageFault, self.windows),
            (Probe::ContextSwitch, self.windows),
            (Probe::Syscall, self.windows),
            (Probe::Sampler, self.sampler),
        ]
        .into_iter()
        .filter_map(|(probe, wanted)| wanted.then_some(probe))
    }
}

pub struct Probes {
    ebpf: Ebpf,
    wanted: Wanted,
    loaded: BTreeSet<Probe>,
    /// For each probe that has been used: why it failed the last time, if it did.
    faults: BTreeMap<Probe, Option<String>>,
    /// Whether the switch probe can read the two tasks, which takes BTF.
    reads_tasks: bool,
    close_program: &'static str,
    sampler_program: Option<SamplerProgram>,
    states: PerCpuArray<MapData, SharedState>,
    samples: RingBuf<MapData>,
    ticks: PerCpuArray<MapData, u64>,
    /// For each CPU, as last read.
    ticks_read: Vec<u64>,
    window_id: u32,
    /// The totals that only grow, as last read.
    totals: Box<Report>,
    cpu_counts: Vec<[u64; mitax_ebpf::COUNTERS]>,
}

impl Probes {
    /// `None` if no probe at all can load. The log has the cause.
    pub fn load(wanted: Wanted) -> Option<Self> {
        wanted.probes().next()?;
        let probes = Self::try_load(wanted).inspect_err(|error| {
            let cause = failure::explain(error.as_ref());
            for probe in wanted.probes() {
                warn!(%probe, cause, "the probe is down");
            }
        });
        return_freed_memory();
        probes.ok()
    }

    fn try_load(wanted: Wanted) -> Result<Self, Failure> {
        failure::raise_memory_lock_limit();
        let mut loader = EbpfLoader::new();
        // Dropping the loader's own copy first halves the peak of memory.
        loader.btf(None);
        let btf = Btf::from_sys_fs();
        let followed = if wanted.follow_command {
            FOLLOWED_ENTRIES
        } else {
            1
        };
        let [classes, calls] = syscall_classes::tables();
        let mut ebpf = loader
            .btf(btf.as_ref().ok())
            .override_global("follow_command", &u32::from(wanted.follow_command), true)
            .override_global("reads_user_code", &u32::from(wanted.user_code), true)
            .override_global("reads_stacks", &u32::from(wanted.stacks), true)
            .override_global("syscall_classes", &classes, true)
            .override_global("syscall_calls", &calls, true)
            .map_max_entries("followed", followed)
            .map_max_entries("samples", sampler::ring_bytes(wanted))
            .load(mitax_ebpf::OBJECT)?;
        let mut take = |name| ebpf.take_map(name).expect("the object has this map");
        let mut probes = Self {
            states: take("cpu_states").try_into()?,
            samples: take("samples").try_into()?,
            ticks: take("ticks").try_into()?,
            ebpf,
            wanted,
            loaded: BTreeSet::new(),
            faults: BTreeMap::new(),
            reads_tasks: false,
            close_program: "close_window_plain",
            sampler_program: None,
            ticks_read: Vec::new(),
            window_id: 0,
            totals: Box::new(Report::zeroed()),
            cpu_counts: Vec::new(),
        };
        keep_maps_from_children();
        let btf = btf.map_err(|error| failure::explain(&error));
        probes.load_common(btf.as_ref())?;
        for probe in wanted.probes() {
            let outcome = probes.load_probe(probe, btf.as_ref());
            if probes.note(probe, outcome).is_some() {
                probes.loaded.insert(probe);
            }
        }
        Ok(probes)
    }

    fn load_common(&mut self, btf: Result<&Btf, &String>) -> Result<(), Failure> {
        let identify = self.program::<RawTracePoint>("identify");
        identify.load()?;
        identify.test_run(RawTracePointRunOptions::new())?;
        self.program::<RawTracePoint>("set_deadline").load()?;
        self.program::<RawTracePoint>("open_window").load()?;
        if btf.is_ok() && self.program::<RawTracePoint>("close_window").load().is_ok() {
            self.close_program = "close_window";
        } else {
            self.program::<RawTracePoint>(self.close_program).load()?;
        }
        if self.wanted.follow_command {
            let btf = btf.map_err(|cause| format!("following a command needs BTF: {cause}"))?;
            (self.program::<BtfTracePoint>("follow_fork")).load("sched_process_fork", btf)?;
            (self.program::<BtfTracePoint>("follow_exit")).load("sched_process_exit", btf)?;
        }
        Ok(())
    }

    fn load_probe(&mut self, probe: Probe, btf: Result<&Btf, &String>) -> Result<(), Failure> {
        match (probe, btf) {
            (Probe::Syscall, _) => {
                self.program::<RawTracePoint>("syscall_enter").load()?;
                self.program::<RawTracePoint>("syscall_exit").load()?;
            }
            (Probe::ContextSwitch, Ok(btf)) => {
                (self.program::<BtfTracePoint>("context_switch")).load("sched_switch", btf)?;
                self.reads_tasks = true;
            }
            (Probe::ContextSwitch, Err(cause)) => {
                warn!(
                    cause,
                    "with no BTF, address-space switches and opt-ins are unknown"
                );
                self.program::<RawTracePoint>("context_switch_plain")
                    .load()?;
            }
            (Probe::TlbFlush, _) => self.program::<RawTracePoint>("tlb_flush").load()?,
            (Probe::PageFault, _) if cfg!(target_arch = "x86_64") => {
                self.program::<RawTracePoint>("page_fault_user").load()?;
                self.program::<RawTracePoint>("page_fault_kernel").load()?;
            }
            (Probe::PageFault, _) => self.program::<PerfEvent>("page_fault").load()?,
            (Probe::Sampler, btf) => self.load_sampler(btf.is_ok())?,
            (Probe::Calibration, _) => unreachable!("it is not eBPF"),
        }
        Ok(())
    }

    /// Besides our own children, it follows the processes that `running` then finds, and theirs.
    pub fn follow(&mut self, running: impl FnOnce() -> Vec<u32>) -> Result<Attachment, String> {
        let follow = || {
            let links = [
                self.attach_btf("follow_fork")?,
                self.attach_btf("follow_exit")?,
            ];
            let map = self
                .ebpf
                .map_mut("followed")
                .expect("the object has this map");
            let mut flags = Array::<_, [u8; 8]>::try_from(map)?;
            for pid in running() {
                let mut word = flags.get(&(pid / 8), 0)?;
                word[pid as usize % 8] = 1;
                flags.set(pid / 8, word, 0)?;
            }
            Ok::<Attachment, Failure>(Box::new(links))
        };
        follow().map_err(|error| failure::explain(error.as_ref()))
    }

    /// How many followed tasks have ended under a parent that does not wait for its children.
    pub fn unwaited_exits(&self) -> Option<u64> {
        let exits = Array::try_from(self.ebpf.map("unwaited_exits")?).ok()?;
        exits.get(&0, 0).ok()
    }

    fn attach_btf(&mut self, name: &str) -> Result<Attachment, Failure> {
        let program = self.program::<BtfTracePoint>(name);
        let id = program.attach()?;
        Ok(Box::new(program.take_link(id)?))
    }

    fn attach_raw(&mut self, name: &str, tracepoint: &str) -> Result<Attachment, Failure> {
        let program = self.program::<RawTracePoint>(name);
        let id = program.attach(tracepoint)?;
        Ok(Box::new(program.take_link(id)?))
    }

    pub fn is_up(&self, probe: Probe) -> bool {
        self.faults.get(&probe) == Some(&None)
    }

    /// The events that a window counts at present.
    pub fn counted_events(&self) -> BTreeSet<Event> {
        let mut events = BTreeSet::new();
        if self.is_up(Probe::Syscall) {
            events.insert(Event::Syscall);
            // They are of use only beside the time in each.
            events.extend(
                Call::counted()
                    .map(Event::Call)
                    .filter(|_| self.samples_calls()),
            );
        }
        if self.is_up(Probe::PageFault) {
            events.extend([Event::PageFault, Event::KernelPageFault]);
        }
        if self.is_up(Probe::ContextSwitch) {
            events.insert(Event::ContextSwitch);
            if self.reads_tasks {
                events.extend(Event::SWITCHES);
                events.extend(EXPOSURES);
            }
        }
        events
    }

    /// Keeps a probe's health, and logs when it goes down.
    fn note<Value>(&mut self, probe: Probe, outcome: Result<Value, Failure>) -> Option<Value> {
        let fault = self.faults.entry(probe).or_default();
        match &outcome {
            Ok(_) => *fault = None,
            Err(error) if fault.is_none() => {
                let cause = fault.insert(failure::explain(error.as_ref())).as_str();
                warn!(%probe, cause, "the probe is down");
            }
            Err(_) => {}
        }
        outcome.ok()
    }

    fn program<'a, Kind>(&'a mut self, name: &str) -> &'a mut Kind
    where
        &'a mut Kind: TryFrom<&'a mut Program>,
    {
        let program = self.ebpf.program_mut(name);
        (program.and_then(|program| program.try_into().ok())).expect("the object has this program")
    }
}
