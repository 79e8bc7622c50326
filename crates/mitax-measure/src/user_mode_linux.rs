//! Samples User-mode Linux, whose thunks an accuracy check can turn off with no reboot.

use std::path::Path;

use mitax_model::counting::{
    Measurements, Observation, ProbeCosts, Region, Samples, Tally, Window,
};
use mitax_model::host::Host;
use mitax_model::mechanism::{Event, Experiment};
use mitax_model::stats::{Count, Seconds};

use crate::Error;
use crate::sources::probes::{MAX_TICKS, ProbeConfig, Probes};
use crate::sources::symbols::{Symbols, Thunks};

pub struct UserModeSampler {
    probes: Probes,
    symbols: Symbols,
}

impl UserModeSampler {
    /// Loads the sampler. `symbols` is the program's `System.map`, and `host` says which thunks it
    /// runs.
    pub fn new(symbols: &Path, host: &Host) -> Result<Self, Error> {
        let config = ProbeConfig {
            windows: false,
            user_code_is_kernel: true,
            unread_samples: Count(MAX_TICKS.into()),
            ..ProbeConfig::ALL
        };
        Ok(Self {
            probes: Probes::load(config).ok_or_else(down)?,
            symbols: Symbols::read(symbols, Thunks::active_on(host)).map_err(Error::Calibration)?,
        })
    }

    /// Samples the process until `work` returns, and adds to `samples`. What lies outside of its
    /// kernel is user code.
    pub fn sample<Outcome>(
        &mut self,
        pid: u32,
        period: Seconds,
        samples: &mut Samples,
        work: impl FnOnce() -> Outcome,
    ) -> Result<Outcome, Error> {
        let attached = self.probes.sample_process(pid, period).ok_or_else(down)?;
        let outcome = work();
        drop(attached);
        for sample in self.probes.take_ticks().samples {
            let region = if self.symbols.is_in_core(sample.address) {
                self.symbols.sample_region(&sample)
            } else {
                Region::User
            };
            samples.record(region, None, period);
        }
        Ok(outcome)
    }

    /// Returns the observation that free probes would make of one call that spent `in_kernel`
    /// there.
    pub fn observation(&self, samples: Samples, in_kernel: Seconds) -> Observation {
        let seconds = in_kernel * (samples.seconds() / samples.seconds_where(Region::is_kernel));
        let mut tally = Tally {
            samples,
            ..Tally::default()
        };
        (tally.counts[Event::Syscall], tally.counts[Event::CpuSecond]) = (1.0, seconds.0);
        let window = Window {
            seconds,
            represented_seconds: seconds,
            tallies: [(String::new(), tally)].into(),
            ..Window::default()
        };
        let alike = [
            Experiment::ProbedSyscall,
            Experiment::UnprobedSyscall,
            Experiment::ClockReads,
        ];
        let free = Measurements {
            timings: alike.map(|it| (it, in_kernel.into())).into(),
            ..Measurements::default()
        };
        Observation {
            windows: vec![window],
            costs: ProbeCosts::from(&free),
            probed: [Event::Syscall].into(),
            sampled: Region::sampled_events().map(|(event, _)| event).collect(),
            mispredicted: self.symbols.mispredicted().collect(),
            ..Observation::default()
        }
    }
}

fn down() -> Error {
    Error::Probe("the sampler is down".to_owned())
}
