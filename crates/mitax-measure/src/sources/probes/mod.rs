//! Loads the eBPF programs of `ebpf/probes` and reads their maps. Each probe loads or fails by
//! itself.
//!
//! `window` attaches the counting probes, `sampler` the sampler, and `timing` the latency probes.

mod checks;
mod config;
mod failure;
mod holder;
mod hooks;
mod perf_event;
mod sampler;
mod syscall_classes;
mod timing;
mod window;

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;

use aya::maps::{Array, HashMap, MapData, PerCpuArray, RingBuf};
use aya::programs::{Program, RawTracePoint, RawTracePointRunOptions, TestRun};
use aya::{Btf, Ebpf, EbpfLoader};
use mitax_ebpf::{Tally, Timer};
use mitax_model::stats::Seconds;
use mitax_model::tax::snapshot::Probe;
use tracing::warn;

pub use checks::{cycle_windows, try_probes};
pub use config::ProbeConfig;
pub use holder::{HOLDER_COMMAND, run_holder};
pub use perf_event::{MAX_TICKS, PerfEvent};
pub use sampler::jittered_nanoseconds;
pub use window::{Allowance, Counts};

use self::failure::ProbeError;
use self::holder::Holder;
use self::hooks::{Hook, HookSpec};
use super::process::{keep_maps_from_children, return_freed_memory};

/// The kernel's `PID_MAX_LIMIT`, at eight process ids to an entry.
const FOLLOWED_ENTRIES: u32 = 4 * 1024 * 1024 / 8;

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Record<Shared>(Shared);

// SAFETY: `bytemuck::Pod` promises more than aya asks.
unsafe impl<Shared: bytemuck::Pod> aya::Pod for Record<Shared> {}

/// The loaded programs and their maps. The other files here add the methods that use them.
pub struct Probes {
    ebpf: Ebpf,
    config: ProbeConfig,
    /// Each probe that has been used has an entry, with the cause if its last use failed.
    failures: BTreeMap<Probe, Option<String>>,
    counting: Vec<(Probe, Vec<Hook>)>,
    timing: Vec<Hook>,
    following: Vec<Hook>,
    holder: Holder,

    window: Option<OpenWindow>,
    edge_program: &'static str,
    tallies: HashMap<MapData, u64, Record<Tally>>,
    overdrafts: RingBuf<MapData>,

    timers: PerCpuArray<MapData, Record<Timer>>,
    timings: RingBuf<MapData>,
    timing_round: u32,

    sampler_program: Option<SamplerProgram>,
    samples: RingBuf<MapData>,
    ticks: PerCpuArray<MapData, u64>,
    /// The sum of `ticks` over the CPUs, as last read.
    ticks_read: u64,
}

#[derive(Clone, Copy)]
struct SamplerProgram {
    name: &'static str,
    reads_code: bool,
    reads_task: bool,
}

struct OpenWindow {
    cpus: Vec<u32>,
    read_at: Seconds,
    misses: u64,
    _fault_events: Vec<PerfEvent>,
}

impl Probes {
    /// Loads the probes. If none at all can load, it logs the cause and returns `None`.
    pub fn load(config: ProbeConfig) -> Option<Self> {
        config.probes().next()?;
        let probes = Self::try_load(config).inspect_err(|error| {
            let cause = error.explain();
            for probe in config.probes() {
                warn!(%probe, cause, "the probe is down");
            }
        });
        return_freed_memory();
        probes.ok()
    }

    fn try_load(config: ProbeConfig) -> Result<Self, ProbeError> {
        failure::raise_memory_lock_limit();
        let mut loader = EbpfLoader::new();
        // Dropping the loader's own copy first halves the peak of memory.
        loader.btf(None);
        let btf = Btf::from_sys_fs();
        let followed = if config.follow_command {
            FOLLOWED_ENTRIES
        } else {
            1
        };
        let [classes, calls] = syscall_classes::tables();
        let mut ebpf = loader
            .btf(btf.as_ref().ok())
            .override_global("follow_command", &u32::from(config.follow_command), true)
            .override_global("reads_user_code", &u32::from(config.user_code), true)
            .override_global(
                "user_code_is_kernel",
                &u32::from(config.user_code_is_kernel),
                true,
            )
            .override_global("reads_stacks", &u32::from(config.stacks), true)
            .override_global("syscall_classes", &classes, true)
            .override_global("syscall_calls", &calls, true)
            .map_max_entries("followed", followed)
            .map_max_entries("samples", config::ring_bytes(config))
            .load(mitax_ebpf::OBJECT)?;
        let mut take = |name| ebpf.take_map(name).expect("the object has this map");
        let mut probes = Self {
            tallies: take("tallies").try_into()?,
            overdrafts: take("overdrafts").try_into()?,
            timers: take("timers").try_into()?,
            timings: take("timings").try_into()?,
            samples: take("samples").try_into()?,
            ticks: take("ticks").try_into()?,
            ebpf,
            config,
            failures: BTreeMap::new(),
            counting: Vec::new(),
            timing: Vec::new(),
            following: Vec::new(),
            holder: Holder::new(config.is_daemon),
            window: None,
            edge_program: "window_edge_plain",
            timing_round: 0,
            sampler_program: None,
            ticks_read: 0,
        };
        keep_maps_from_children();
        let btf = btf.map_err(|error| ProbeError::ReadBtf(error).explain());
        probes.load_common(btf.as_ref())?;
        if config.windows {
            probes.load_windows(btf.as_ref());
        }
        if config.sampler {
            let outcome = probes.load_sampler(btf.is_ok());
            probes.record_health(Probe::Sampler, outcome);
        }
        Ok(probes)
    }

    fn load_common(&mut self, btf: Result<&Btf, &String>) -> Result<(), ProbeError> {
        self.program::<RawTracePoint>("identify").load()?;
        self.identify(0)?;
        self.take_tallies()?;
        if btf.is_ok() && self.program::<RawTracePoint>("window_edge").load().is_ok() {
            self.edge_program = "window_edge";
        } else {
            self.program::<RawTracePoint>(self.edge_program).load()?;
        }
        if self.config.follow_command {
            self.following = self.load_hooks(hooks::FOLLOWING, btf)?;
        }
        Ok(())
    }

    fn load_windows(&mut self, btf: Result<&Btf, &String>) {
        if let Err(cause) = btf {
            warn!(
                cause,
                "with no BTF, address-space switches and opt-ins are unknown"
            );
        }
        if let Some(Program::PerfEvent(program)) = self.ebpf.program_mut("count_fault") {
            let outcome = program.load().map_err(ProbeError::from);
            self.record_health(Probe::PageFault, outcome);
        }
        for &(probe, specs) in hooks::COUNTING {
            let outcome = self.load_hooks(specs, btf);
            let hooks = self.record_health(probe, outcome);
            self.counting.extend(hooks.map(|it| (probe, it)));
        }
        if self.is_up(Probe::Syscall) {
            let timing = self.load_hooks(hooks::TIMING, btf);
            let warning =
                |error: &ProbeError| warn!(cause = error.explain(), "latencies cannot be timed");
            self.timing = timing.inspect_err(warning).unwrap_or_default();
        }
    }

    fn load_hooks(
        &mut self,
        specs: &[HookSpec],
        btf: Result<&Btf, &String>,
    ) -> Result<Vec<Hook>, ProbeError> {
        let load = |&spec| Hook::load(&mut self.ebpf, spec, btf);
        specs.iter().map(load).collect()
    }

    /// Tells the probes which processes are mitax's own.
    fn identify(&mut self, helper: u32) -> Result<(), ProbeError> {
        let mut options = RawTracePointRunOptions::new();
        options.args[..2].copy_from_slice(&[std::process::id().into(), helper.into()]);
        self.program::<RawTracePoint>("identify")
            .test_run(options)?;
        Ok(())
    }

    fn prepare_holder(&mut self) {
        if let Some(helper) = self.holder.prepare() {
            // If this fails, the helper's little work counts as that of its cgroup.
            let _ = self.identify(helper);
        }
    }

    pub fn helper_cpu_seconds(&self) -> Seconds {
        self.holder.cpu_seconds()
    }

    /// Follows mitax's children, the processes that `running` then finds, and their descendants.
    pub fn follow(
        &mut self,
        running: impl FnOnce() -> Vec<u32>,
    ) -> Result<Vec<OwnedFd>, ProbeError> {
        let links = self
            .following
            .iter()
            .map(Hook::attach)
            .collect::<Result<_, _>>()?;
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
        Ok(links)
    }

    /// Returns how many followed tasks have ended under a parent that does not wait for its
    /// children.
    pub fn unwaited_exits(&self) -> Option<u64> {
        let exits = Array::try_from(self.ebpf.map("unwaited_exits")?).ok()?;
        exits.get(&0, 0).ok()
    }

    pub fn is_up(&self, probe: Probe) -> bool {
        self.failures.get(&probe) == Some(&None)
    }

    /// Returns whether the switch probe can read the two tasks, which takes BTF.
    fn reads_tasks(&self) -> bool {
        self.hooks_of(Probe::ContextSwitch).any(Hook::uses_btf)
    }

    fn hooks_of(&self, probe: Probe) -> impl Iterator<Item = &Hook> {
        let own = self.counting.iter().filter(move |(of, _)| *of == probe);
        own.flat_map(|(_, hooks)| hooks)
    }

    /// Records a probe's health, and logs when it goes down.
    fn record_health<Value>(
        &mut self,
        probe: Probe,
        outcome: Result<Value, ProbeError>,
    ) -> Option<Value> {
        let fault = self.failures.entry(probe).or_default();
        match &outcome {
            Ok(_) => *fault = None,
            Err(error) if fault.is_none() => {
                let cause = fault.insert(error.explain()).as_str();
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
        program
            .and_then(|program| program.try_into().ok())
            .expect("the object has this program")
    }
}
