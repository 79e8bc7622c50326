//! Runs the sampler on a perf clock, and collects its samples.

use std::collections::BTreeSet;
use std::os::fd::AsFd;

use aya::programs::perf_event::{
    PerfEvent, PerfEventConfig, PerfEventScope, SamplePolicy, SoftwareEvent,
};
use mitax_ebpf::{Sample, Stacks};
use mitax_model::mechanism::{Call, Event};
use mitax_model::stats::Seconds;
use mitax_model::tax::snapshot::Probe;

use super::{Attachment, Failure, Probes, Wanted, limited_clock};
use crate::sources::clocks::duration;
use crate::sources::cpus::Cpus;
use crate::sources::sample_plan::SamplePlan;

const PERIOD_JITTER: f64 = 0.05;
/// These two are in nanoseconds.
const MILLISECOND: u64 = 1_000_000;
const GOLDEN_SECTION_OF_A_MILLISECOND: u64 = 618_034;
/// Calibration needs this much.
const LEAST_RING_BYTES: u32 = 512 << 10;
const RING_HEADER_BYTES: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct SamplerProgram {
    name: &'static str,
    reads_code: bool,
    reads_task: bool,
}

/// The first that the kernel takes is used.
const PROGRAMS: [(&str, bool, bool); 5] = [
    ("sampler", true, true),
    ("sampler_by_stack", true, true),
    ("sampler_no_task", true, false),
    ("sampler_no_code", false, true),
    ("sampler_plain", false, false),
];

pub struct Ticks {
    pub samples: Vec<Sample>,
    /// Each with the index of its sample.
    pub stacks: Vec<(usize, Stacks)>,
    /// With those that a full ring lost.
    pub count: u64,
}

impl Probes {
    pub(super) fn load_sampler(&mut self, has_btf: bool) -> Result<(), Failure> {
        let mut outcome = Ok(());
        for (name, reads_code, reads_task) in PROGRAMS {
            if self.sampler_program.is_none() && (has_btf || !reads_task) {
                outcome = self.program::<PerfEvent>(name).load();
                self.sampler_program = outcome.is_ok().then_some(SamplerProgram {
                    name,
                    reads_code,
                    reads_task,
                });
            }
        }
        Ok(outcome?)
    }

    pub fn start_sampler(&mut self, cpus: &Cpus, plan: &SamplePlan) -> Option<Attachment> {
        let timer = PerfEventConfig::Software(SoftwareEvent::CpuClock);
        let period = |cpu| jittered_nanoseconds(plan.period_on(cpu as usize));
        let outcome = self.attach_perf(self.sampler_program?.name, timer, period, cpus);
        self.note(Probe::Sampler, outcome)
    }

    pub fn sample_process(&mut self, pid: u32, period_seconds: Seconds) -> Option<Attachment> {
        let name = self.sampler_program?.name;
        let program = self.program::<PerfEvent>(name).fd().ok()?;
        let period = jittered_nanoseconds(period_seconds);
        let outcome = limited_clock::attach(program.as_fd(), pid, period);
        let attached = self.note(Probe::Sampler, outcome.map_err(Failure::from))?;
        Some(Box::new(attached))
    }

    /// Whether samples come with the code that led up to them.
    pub fn reads_code(&self) -> bool {
        self.sampler_program.is_some_and(|it| it.reads_code)
    }

    /// Whether samples say which kind of call their task was in. Else all are of the other kind.
    pub(super) fn samples_calls(&self) -> bool {
        self.sampler_program.is_some_and(|it| it.reads_task)
    }

    /// What the sampler tells apart at present, besides the kernel's functions.
    pub fn sampled_events(&self) -> BTreeSet<Event> {
        let in_user_code = [Event::GatherSecond, Event::RandomNumberSecond].into_iter();
        (Call::all().map(Event::CallSecond))
            .chain(in_user_code.filter(|_| self.wanted.user_code))
            .filter(|_| self.is_up(Probe::Sampler))
            .collect()
    }

    /// The ticks since the last call.
    pub fn take_ticks(&mut self) -> Ticks {
        let (mut samples, mut stacks) = (Vec::new(), Vec::new());
        while let Some(record) = self.samples.next() {
            let (sample, rest) = record.split_at(size_of::<Sample>());
            stacks.extend(bytemuck::try_pod_read_unaligned(rest).map(|it| (samples.len(), it)));
            samples.push(bytemuck::pod_read_unaligned(sample));
        }
        let before: u64 = self.ticks_read.iter().sum();
        if let Ok(cpus) = self.ticks.get(&0, 0) {
            self.ticks_read = cpus.to_vec();
        }
        let count = self.ticks_read.iter().sum::<u64>() - before;
        Ticks {
            samples,
            stacks,
            count,
        }
    }

    /// Each CPU's total, as of the last [`Self::take_ticks`].
    pub fn ticks_by_cpu(&self) -> &[u64] {
        &self.ticks_read
    }

    pub(super) fn attach_perf(
        &mut self,
        name: &str,
        event: PerfEventConfig,
        period_on: impl Fn(u32) -> u64,
        cpus: &Cpus,
    ) -> Result<Attachment, Failure> {
        let program = self.program::<PerfEvent>(name);
        let mut links = Vec::new();
        for cpu in cpus.watched()? {
            let scope = PerfEventScope::AllProcessesOneCpu { cpu };
            let id = program.attach(event, scope, SamplePolicy::Period(period_on(cpu)), false)?;
            links.push(program.take_link(id)?);
        }
        Ok(Box::new(links))
    }
}

/// The kernel takes only a power of two.
pub(super) fn ring_bytes(wanted: Wanted) -> u32 {
    let stacks = usize::from(wanted.stacks) * size_of::<Stacks>();
    let each = RING_HEADER_BYTES + size_of::<Sample>() + stacks;
    let mut bytes = LEAST_RING_BYTES;
    while f64::from(bytes) < wanted.unread_samples.0 * each as f64 {
        bytes *= 2;
    }
    bytes
}

/// About `seconds`, and partly left to chance, so that it keeps step with nothing periodic.
fn jittered_nanoseconds(seconds: Seconds) -> u64 {
    let period = duration(seconds * (1.0 + fastrand::f64() * PERIOD_JITTER));
    let nanoseconds = u64::try_from(period.as_nanos()).unwrap_or(u64::MAX);
    if seconds * PERIOD_JITTER < Seconds(0.001) {
        return nanoseconds;
    }
    // Timers repeat in whole milliseconds. Samples this rare could miss such work for a minute if
    // chance gave them a period near a simple fraction of one.
    (nanoseconds - nanoseconds % MILLISECOND).saturating_add(GOLDEN_SECTION_OF_A_MILLISECOND)
}

#[cfg(test)]
mod tests {
    use mitax_model::stats::Ratio;

    use super::*;
    use crate::budget::{Budget, SLOT_SECONDS, most_unread_samples};

    #[test]
    fn rare_samples_soon_meet_every_tenth_of_a_millisecond() {
        fastrand::seed(1);
        for _ in 0..200 {
            let period = jittered_nanoseconds(Seconds(0.1));
            let tenth = |sample| sample * period % MILLISECOND * 10 / MILLISECOND;
            let met: BTreeSet<_> = (0..15).map(tenth).collect();
            assert_eq!(met.len(), 10, "{period}");
        }
    }

    #[test]
    fn the_daemons_ring_holds_two_slots_of_samples_on_any_host() {
        for (cpus, is_calm) in (1..=512).flat_map(|cpus| [(cpus, false), (cpus, true)]) {
            let (budget, idle) = (Budget::new(Ratio(1.0)), (1..cpus).collect());
            let plan = budget.sample_plan(Some(Seconds(1e-6)), cpus, is_calm.then_some(idle));
            let taken: f64 = (0..cpus)
                .map(|cpu| SLOT_SECONDS * 2.0 / plan.period_on(cpu))
                .sum();
            let bytes = ring_bytes(Wanted {
                unread_samples: most_unread_samples(cpus),
                ..Wanted::ALL
            });
            let held = bytes as usize / (RING_HEADER_BYTES + size_of::<Sample>());
            assert!(held as f64 > taken, "{held} for {taken} on {cpus} CPUs");
            assert!(bytes <= 1 << 20, "{bytes} bytes on {cpus} CPUs");
        }
    }
}
