//! The running sampler, and a watch on it: a CPU that goes offline loses its perf events for good.

use mitax_host::counters::Counters;
use tracing::warn;

use crate::sources::instruments::Instruments;
use crate::sources::probes::{Attachment, Probes};
use crate::sources::sample_plan::SamplePlan;

/// A CPU that was busy for this many periods without a tick has no sampler.
const SILENT_PERIODS: f64 = 10.0;

pub struct Sampler {
    _attachment: Attachment,
    pub plan: SamplePlan,
    ticks: Vec<u64>,
}

impl Sampler {
    pub fn start(instruments: &mut Instruments, plan: SamplePlan) -> Option<Self> {
        let probes = instruments.probes.as_mut()?;
        Some(Self {
            _attachment: probes.start_sampler(&instruments.cpus, &plan)?,
            plan,
            ticks: probes.ticks_by_cpu().to_vec(),
        })
    }

    pub fn missed_a_cpu(&mut self, probes: &Probes, interval: &Counters) -> bool {
        let before = std::mem::replace(&mut self.ticks, probes.ticks_by_cpu().to_vec());
        let mut cpus = interval.cpus.iter();
        let missed = cpus.find(|&(&cpu, time)| {
            time.busy_seconds > SILENT_PERIODS * self.plan.period_on(cpu).0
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
