//! The running sampler, and a watch on it: a CPU that goes offline loses its perf events for good.

use mitax_host::counters::Counters;
use mitax_model::stats::Seconds;
use tracing::warn;

use crate::sources::instruments::Instruments;
use crate::sources::probes::{Attachment, Probes};

/// A CPU that was busy for this many periods without a tick has no sampler.
const SILENT_PERIODS: f64 = 10.0;

pub struct Sampler {
    _attachment: Attachment,
    pub period_seconds: Seconds,
    ticks: Vec<u64>,
}

impl Sampler {
    pub fn start(instruments: &mut Instruments, period_seconds: Seconds) -> Option<Self> {
        let probes = instruments.probes.as_mut()?;
        Some(Self {
            _attachment: probes.start_sampler(&instruments.cpus, period_seconds)?,
            period_seconds,
            ticks: probes.ticks_by_cpu().to_vec(),
        })
    }

    pub fn missed_a_cpu(&mut self, probes: &Probes, interval: &Counters) -> bool {
        let before = std::mem::replace(&mut self.ticks, probes.ticks_by_cpu().to_vec());
        let mut cpus = interval.cpus.iter();
        let missed = cpus.find(|&(&cpu, time)| {
            time.busy_seconds > SILENT_PERIODS * self.period_seconds.0
                && self.ticks.get(cpu) == before.get(cpu)
        });
        if let Some((cpu, _)) = missed {
            warn!(
                cpu,
                "a CPU went unsampled, as after hotplug: sampling it anew"
            );
        }
        missed.is_some()
    }
}
