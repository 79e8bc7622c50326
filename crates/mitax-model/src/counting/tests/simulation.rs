//! Simulates a host whose true counts are known, and what the windows and the sampler would see.

use std::collections::BTreeMap;

use crate::counting::{
    Estimator, IntervalEvents, Measurements, Observation, ProbeCosts, Region, Samples, Tally,
    Window,
};
use crate::mechanism::{Call, Event, Experiment, Thunk};
use crate::stats::{Count, Estimate, Seconds};

/// The probes add this much to a syscall.
pub const PROBE_SECONDS: f64 = 130e-9;
pub const THUNK: Thunk = Thunk::Retpoline;
/// A quarter of the time in the kernel is in that thunk.
pub const THUNK_SHARE: f64 = 0.25;
const SPEED_CHECK: f64 = 300e-9;
const INTERVAL: f64 = 5.0;
const WINDOW: f64 = 0.08;
const PERIOD: f64 = 0.01;
const BOOSTED_PERIOD: f64 = 0.001;

/// What a service does in one interval. Its calls are for each second of its own CPU time.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub cpus: f64,
    pub call: Call,
    pub calls: f64,
    pub kernel_share: f64,
}

pub fn calibrated() -> ProbeCosts {
    let mut measured = Measurements::default();
    measured.timings.extend([
        (Experiment::UnprobedSyscall, Estimate::exact(100e-9)),
        (
            Experiment::ProbedSyscall,
            Estimate::exact(100e-9 + PROBE_SECONDS),
        ),
        (Experiment::ClockReads, Estimate::exact(SPEED_CHECK)),
    ]);
    ProbeCosts::from(&measured)
}

pub struct Simulation {
    pub estimator: Estimator,
    /// The interval that is being put together.
    pub next: Observation,
    /// The true syscalls of each owner in that interval.
    pub truth: BTreeMap<String, f64>,
    /// How many times slower the CPU runs than it did in calibration.
    pub slowness: f64,
    /// How far the speed of the work in a window may be from its interval's.
    pub jitter: f64,
    random: fastrand::Rng,
}

impl Simulation {
    pub fn new(seed: u64) -> Self {
        let mut simulation = Self {
            estimator: Estimator::default(),
            next: Observation::default(),
            truth: BTreeMap::new(),
            slowness: 1.0,
            jitter: 0.1,
            random: fastrand::Rng::with_seed(seed),
        };
        simulation.begin(WINDOW);
        simulation
    }

    /// Begins an interval whose one window is so long. One of five seconds leaves no gap.
    pub fn begin(&mut self, window: f64) {
        let counted = [Event::Syscall, Event::PageFault, Event::SsbdSecond];
        let sampled = Region::sampled_events().map(|(event, _)| event);
        self.next = Observation {
            windows: vec![Window {
                seconds: Seconds(window),
                represented_seconds: Seconds(INTERVAL),
                ..Window::default()
            }],
            has_gaps: window < INTERVAL,
            default_owner: "/".into(),
            probed: Call::counted()
                .map(Event::Call)
                .chain(counted)
                .chain(Event::SWITCHES)
                .collect(),
            sampled: Call::all().map(Event::CallSecond).chain(sampled).collect(),
            costs: calibrated(),
            ..Observation::default()
        };
        self.truth.clear();
    }

    /// Adds a service that has an account, and returns what the window counted of it.
    pub fn add(&mut self, name: &str, load: Load) -> &mut Tally {
        let in_window = self.next.windows[0].seconds.0 * load.cpus;
        let in_gap = INTERVAL * load.cpus - in_window;
        let speed = 1.0 + self.jitter * (2.0 * self.random.f64() - 1.0);
        let probe_load = load.calls * speed * PROBE_SECONDS * self.slowness;
        let calls = load.calls * speed * in_window / (1.0 + probe_load);
        let probed_share = (load.kernel_share + probe_load) / (1.0 + probe_load);
        let mut tally = Tally {
            run_seconds: Seconds(in_window),
            speed_checks: (Count(1.0), Seconds(SPEED_CHECK * self.slowness)),
            samples: self.sample(load.call, probed_share, in_window, BOOSTED_PERIOD),
            ..Tally::default()
        };
        tally.counts[Event::CpuSecond] = in_window;
        tally.counts[Event::Syscall] = calls;
        tally.counts[Event::Call(load.call)] = calls;

        let samples = self.sample(load.call, load.kernel_share, in_gap, PERIOD);
        self.next.samples.insert(name.into(), samples);
        self.next
            .accounts
            .insert(name.into(), Seconds(INTERVAL * load.cpus));
        self.truth.insert(name.into(), calls + load.calls * in_gap);
        self.next.windows[0]
            .tallies
            .entry(name.into())
            .or_insert(tally)
    }

    pub fn estimate(&mut self) -> IntervalEvents {
        self.estimator.estimate(&self.next)
    }

    /// Runs one service for an interval. Returns its estimated syscalls and the true ones.
    pub fn interval(&mut self, load: Load) -> (Estimate<Count>, f64) {
        self.begin(WINDOW);
        self.add("a", load);
        (
            self.estimate().total.events[&Event::Syscall],
            self.truth["a"],
        )
    }

    fn sample(&mut self, call: Call, kernel_share: f64, seconds: f64, period: f64) -> Samples {
        let (mut samples, mut time) = (Samples::default(), self.random.f64() * period);
        while time < seconds {
            let (region, call) = match self.random.f64() / kernel_share {
                ..THUNK_SHARE => (Region::Thunk(THUNK), Some(call)),
                ..1.0 => (Region::Kernel, Some(call)),
                _ => (Region::User, None),
            };
            samples.record(region, call, Seconds(period));
            time += period;
        }
        samples
    }
}
