//! Runs the sampler on a perf clock, and collects its samples.

use std::time::Duration;

use aya::programs::perf_event::{
    HardwareEvent, PerfEvent, PerfEventConfig, PerfEventScope, SamplePolicy, SoftwareEvent,
};
use mitax_ebpf::Sample;
use mitax_model::snapshot::Probe;

use super::{Attachment, Failure, Probes, online_cpus};

const PERIOD_JITTER: f64 = 0.05;

#[derive(Clone, Copy)]
pub enum Clock {
    /// With a period a little over this many seconds, chosen anew each time so that it keeps step with
    /// nothing periodic.
    Timer(f64),
    /// The PMU's, with this period in cycles.
    Cycles(u64),
}

#[derive(Clone, Copy)]
pub enum Target {
    EveryCpu,
    Process(u32),
}

pub struct Ticks {
    pub samples: Vec<Sample>,
    /// With those that a full ring lost.
    pub count: u64,
}

impl Probes {
    pub fn start_sampler(&mut self, clock: Clock, target: Target) -> Option<Attachment> {
        self.loaded.get(&Probe::Sampler)?;
        let name = if self.reads_code {
            "sampler"
        } else {
            "sampler_plain"
        };
        match clock {
            Clock::Timer(seconds) => {
                let timer = PerfEventConfig::Software(SoftwareEvent::CpuClock);
                let period = u64::try_from(
                    Duration::from_secs_f64(seconds * (1.0 + fastrand::f64() * PERIOD_JITTER))
                        .as_nanos(),
                )
                .ok()?;
                let outcome = self.attach_perf(name, timer, period, target);
                self.note(Probe::Sampler, outcome)
            }
            // Most virtual machines have no PMU, which is no fault.
            Clock::Cycles(period) => {
                let cycles = PerfEventConfig::Hardware(HardwareEvent::CpuCycles);
                self.attach_perf(name, cycles, period, target).ok()
            }
        }
    }

    /// The ticks since the last call.
    pub fn take_ticks(&mut self) -> Ticks {
        let mut samples = Vec::new();
        while let Some(record) = self.samples.next() {
            samples.push(bytemuck::pod_read_unaligned(&record));
        }
        let total = (self.ticks.get(&0, 0)).map_or(self.ticks_read, |cpus| cpus.iter().sum());
        let count = total - std::mem::replace(&mut self.ticks_read, total);
        Ticks { samples, count }
    }

    pub(super) fn attach_perf(
        &mut self,
        name: &str,
        event: PerfEventConfig,
        period: u64,
        target: Target,
    ) -> Result<Attachment, Failure> {
        let scopes = match target {
            Target::Process(pid) => vec![PerfEventScope::OneProcess { pid, cpu: None }],
            Target::EveryCpu => (online_cpus()?.into_iter())
                .map(|cpu| PerfEventScope::AllProcessesOneCpu { cpu })
                .collect(),
        };
        let program = self.program::<PerfEvent>(name);
        let mut links = Vec::new();
        for scope in scopes {
            let id = program.attach(event, scope, SamplePolicy::Period(period), false)?;
            links.push(program.take_link(id)?);
        }
        Ok(Box::new(links))
    }
}
