//! Runs the sampler on a perf clock, and collects its samples.

use std::collections::BTreeSet;
use std::os::fd::AsFd;

use mitax_ebpf::{Sample, Stacks};
use mitax_model::mechanism::{Call, Event};
use mitax_model::stats::Seconds;
use mitax_model::tax::snapshot::Probe;

use super::failure::ProbeError;
use super::perf_event::{PerfEvent, PerfSource};
use super::{Probes, SamplerProgram};
use crate::sources::clocks::nanoseconds;

const PERIOD_JITTER: f64 = 0.05;
/// These two constants are in nanoseconds.
const MILLISECOND: u64 = 1_000_000;
const GOLDEN_SECTION_OF_A_MILLISECOND: u64 = 618_034;

/// Each program has its name, and whether it reads code and tasks. The first that loads is used.
const PROGRAMS: [(&str, bool, bool); 5] = [
    ("sampler", true, true),
    ("sampler_by_stack", true, true),
    ("sampler_no_task", true, false),
    ("sampler_no_code", false, true),
    ("sampler_plain", false, false),
];

pub struct Ticks {
    pub samples: Vec<Sample>,
    /// Each pair of stacks comes with the index of its sample.
    pub stacks: Vec<(usize, Stacks)>,
    /// The count includes the ticks that a full ring buffer lost.
    pub count: u64,
}

impl Probes {
    pub(super) fn load_sampler(&mut self, has_btf: bool) -> Result<(), ProbeError> {
        let mut outcome = Ok(());
        for (name, reads_code, reads_task) in PROGRAMS {
            if self.sampler_program.is_none() && (has_btf || !reads_task) {
                outcome = self.program::<aya::programs::PerfEvent>(name).load();
                self.sampler_program = outcome.is_ok().then_some(SamplerProgram {
                    name,
                    reads_code,
                    reads_task,
                });
            }
        }
        Ok(outcome?)
    }

    /// Starts a clock on every one of the CPUs, or on none if any fails.
    pub fn sample_cpus(&mut self, cpus: &[u32], period: u64) -> Option<Vec<PerfEvent>> {
        self.open_clocks(cpus.iter().map(|&cpu| PerfSource::CpuClock(cpu)), period)
    }

    pub fn sample_process(&mut self, pid: u32, period: Seconds) -> Option<Vec<PerfEvent>> {
        let clock = std::iter::once(PerfSource::ProcessClock(pid));
        self.open_clocks(clock, jittered_nanoseconds(period))
    }

    fn open_clocks(
        &mut self,
        sources: impl Iterator<Item = PerfSource>,
        period: u64,
    ) -> Option<Vec<PerfEvent>> {
        let program = self.ebpf.program(self.sampler_program?.name)?.fd().ok()?;
        let open = |source| PerfEvent::open(source, period, program.as_fd());
        let outcome = sources.map(open).collect();
        self.record_health(Probe::Sampler, outcome)
    }

    /// Returns whether samples come with the code that led up to them.
    pub fn reads_code(&self) -> bool {
        self.sampler_program.is_some_and(|it| it.reads_code)
    }

    /// Returns whether samples say which kind of call their task was in. If not, all say `Other`.
    pub(super) fn samples_calls(&self) -> bool {
        self.sampler_program.is_some_and(|it| it.reads_task)
    }

    /// Returns the events that the sampler can measure without the kernel's symbols.
    pub fn sampled_events(&self) -> BTreeSet<Event> {
        let in_user_code = [Event::GatherSecond, Event::RandomNumberSecond].into_iter();
        Call::all()
            .map(Event::CallSecond)
            .chain(in_user_code.filter(|_| self.config.user_code))
            .filter(|_| self.is_up(Probe::Sampler))
            .collect()
    }

    /// Takes the ticks since the last call.
    pub fn take_ticks(&mut self) -> Ticks {
        let (mut samples, mut stacks) = (Vec::new(), Vec::new());
        while let Some(record) = self.samples.next() {
            let (sample, rest) = record.split_at(size_of::<Sample>());
            stacks.extend(bytemuck::try_pod_read_unaligned(rest).map(|it| (samples.len(), it)));
            samples.push(bytemuck::pod_read_unaligned(sample));
        }
        let total = self
            .ticks
            .get(&0, 0)
            .map_or(self.ticks_read, |cpus| cpus.iter().sum());
        let count = total - std::mem::replace(&mut self.ticks_read, total);
        Ticks {
            samples,
            stacks,
            count,
        }
    }
}

/// Returns a period near `seconds`, with random jitter so that it aliases with nothing periodic.
pub fn jittered_nanoseconds(seconds: Seconds) -> u64 {
    let period = nanoseconds(seconds * (1.0 + fastrand::f64() * PERIOD_JITTER));
    if period < 5 * MILLISECOND {
        return period;
    }
    // Timers repeat in whole milliseconds. Samples this rare could miss such work for a minute if
    // chance gave them a period near a simple fraction of one.
    period - period % MILLISECOND + GOLDEN_SECTION_OF_A_MILLISECOND
}

#[cfg(test)]
mod tests {
    use super::*;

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
}
