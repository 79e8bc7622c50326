//! A host whose true counts are known, and what the windows and the sampler would see of it.

use std::collections::BTreeMap;

use crate::counting::{Counted, Evidence, Measurements, ProbeCosts, Region, WindowCounts};
use crate::mechanism::{Event, Experiment};
use crate::stats::{Count, Estimate, Seconds};

/// What the probes add to a syscall.
pub const PROBE_SECONDS: f64 = 400e-9;
const SPEED_CHECK: f64 = 1e-6;
const WINDOW_SECONDS: f64 = 0.005;
const SAMPLES_PER_SECOND: u32 = 200;

/// One kind of work. Each second is one phase, drawn at random.
#[derive(Clone, Copy, Debug)]
pub struct Phase {
    syscalls_per_second: f64,
    kernel_share: f64,
}

impl Phase {
    pub const fn new(syscalls_per_second: f64, kernel_share: f64) -> Self {
        Self {
            syscalls_per_second,
            kernel_share,
        }
    }
}

pub fn calibrated() -> ProbeCosts {
    let mut measured = Measurements::default();
    measured.timings.extend([
        (Experiment::UnprobedSyscall, Estimate::exact(100e-9)),
        (Experiment::SpeedCheck, Estimate::exact(SPEED_CHECK)),
        (
            Experiment::ProbedSyscall,
            Estimate::exact(100e-9 + PROBE_SECONDS),
        ),
    ]);
    ProbeCosts::from(&measured)
}

pub struct Simulation {
    pub evidence: Evidence,
    pub counted: Counted,
    /// The truth, by owner.
    pub syscalls: BTreeMap<String, f64>,
    /// How many times slower the CPU runs than it did in calibration.
    pub slowness: f64,
    /// Just before each window.
    pub nearby_samples: u32,
    random: fastrand::Rng,
}

impl Simulation {
    pub fn new(seed: u32) -> Self {
        let mut evidence = Evidence::default();
        evidence.probed.extend([
            Event::Syscall,
            Event::PageFault,
            Event::ContextSwitch,
            Event::ProcessSwitch,
        ]);
        Self {
            evidence,
            counted: Counted::default(),
            syscalls: BTreeMap::new(),
            slowness: 1.0,
            nearby_samples: 20,
            random: fastrand::Rng::with_seed(seed.into()),
        }
    }

    /// Gives `owner` a CPU to itself. Each second has a window with the given chance.
    pub fn run(mut self, owner: &str, phases: &[Phase], seconds: u32, chance: f64) -> Self {
        for _ in 0..seconds {
            let phase = phases[self.random.usize(..phases.len())];
            let mut unseen = 1.0;
            if self.random.f64() < chance {
                unseen -= WINDOW_SECONDS;
                self.window(owner, phase, 1.0 / chance / WINDOW_SECONDS);
            }
            *self.syscalls.entry(owner.into()).or_default() += phase.syscalls_per_second * unseen;

            let all = f64::from(SAMPLES_PER_SECOND);
            let kernel = self.kernel_samples(phase, SAMPLES_PER_SECOND);
            let samples = &mut self.evidence.owner(owner).outside_windows;
            samples.record(Region::Kernel, Count(kernel), Seconds(kernel / all));
            samples.record(
                Region::User,
                Count(all - kernel),
                Seconds(1.0 - kernel / all),
            );
        }
        *self.counted.cpu_seconds.get_or_insert_default() += Seconds(seconds.into());
        self
    }

    fn window(&mut self, owner: &str, phase: Phase, weight: f64) {
        let slowdown = 1.0 + phase.syscalls_per_second * PROBE_SECONDS * self.slowness;
        let syscalls = phase.syscalls_per_second * WINDOW_SECONDS / slowdown;
        let mut window = WindowCounts {
            weight,
            cpu_seconds: Seconds(WINDOW_SECONDS),
            nearby_samples: Count(self.nearby_samples.into()),
            nearby_kernel_samples: Count(self.kernel_samples(phase, self.nearby_samples)),
            ..WindowCounts::default()
        };
        window.counts[Event::Syscall] = syscalls;
        window.probe_load = calibrated().load(&window.counts, Seconds(SPEED_CHECK * self.slowness));
        *self.syscalls.entry(owner.into()).or_default() += syscalls;
        self.evidence.owner(owner).windows.push(window);
        self.evidence.windows += 1;
    }

    fn kernel_samples(&mut self, phase: Phase, samples: u32) -> f64 {
        let hits = (0..samples).filter(|_| self.random.f64() < phase.kernel_share);
        hits.count() as f64
    }
}
