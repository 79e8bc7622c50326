//! Runs the sampler on a perf clock, and collects its samples.

use std::os::fd::AsFd;
use std::time::Duration;

use aya::programs::perf_event::{
    PerfEvent, PerfEventConfig, PerfEventScope, SamplePolicy, SoftwareEvent,
};
use mitax_ebpf::Sample;
use mitax_model::snapshot::Probe;

use super::limited_clock::{self, Clock};
use super::{Attachment, Failure, Probes, online_cpus};

const PERIOD_JITTER: f64 = 0.05;

pub struct Ticks {
    pub samples: Vec<Sample>,
    /// With those that a full ring lost.
    pub count: u64,
}

impl Probes {
    /// On every CPU.
    pub fn start_sampler(&mut self, period_seconds: f64) -> Option<Attachment> {
        let timer = PerfEventConfig::Software(SoftwareEvent::CpuClock);
        let (name, period) = (self.sampler_name()?, jittered_nanoseconds(period_seconds));
        let outcome = self.attach_perf(name, timer, period);
        self.note(Probe::Sampler, outcome)
    }

    pub fn sample_process(&mut self, clock: Clock, pid: u32) -> Option<Attachment> {
        let name = self.sampler_name()?;
        let program = self.program::<PerfEvent>(name).fd().ok()?;
        let outcome = limited_clock::attach(program.as_fd(), clock, pid);
        let attached = match clock {
            Clock::Timer(_) => self.note(Probe::Sampler, outcome.map_err(Failure::from))?,
            // Most virtual machines have no PMU, which is no fault.
            Clock::Cycles(_) => outcome.ok()?,
        };
        Some(Box::new(attached))
    }

    fn sampler_name(&self) -> Option<&'static str> {
        self.loaded.get(&Probe::Sampler)?;
        Some(if self.reads_code {
            "sampler"
        } else {
            "sampler_plain"
        })
    }

    /// The ticks since the last call.
    pub fn take_ticks(&mut self) -> Ticks {
        let mut samples = Vec::new();
        while let Some(record) = self.samples.next() {
            samples.push(bytemuck::pod_read_unaligned(&record));
        }
        let before: u64 = self.ticks_read.iter().sum();
        if let Ok(cpus) = self.ticks.get(&0, 0) {
            self.ticks_read = cpus.to_vec();
        }
        let count = self.ticks_read.iter().sum::<u64>() - before;
        Ticks { samples, count }
    }

    /// Each CPU's total, as of the last [`Self::take_ticks`].
    pub fn ticks_by_cpu(&self) -> &[u64] {
        &self.ticks_read
    }

    pub(super) fn attach_perf(
        &mut self,
        name: &str,
        event: PerfEventConfig,
        period: u64,
    ) -> Result<Attachment, Failure> {
        let program = self.program::<PerfEvent>(name);
        let mut links = Vec::new();
        for cpu in online_cpus()? {
            let scope = PerfEventScope::AllProcessesOneCpu { cpu };
            let id = program.attach(event, scope, SamplePolicy::Period(period), false)?;
            links.push(program.take_link(id)?);
        }
        Ok(Box::new(links))
    }
}

/// A little over `seconds`, and another each time, so that it keeps step with nothing periodic.
pub(super) fn jittered_nanoseconds(seconds: f64) -> u64 {
    let period = Duration::from_secs_f64(seconds * (1.0 + fastrand::f64() * PERIOD_JITTER));
    u64::try_from(period.as_nanos()).unwrap_or(u64::MAX)
}
