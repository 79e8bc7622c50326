//! Runs the instruments within a budget, for the daemon and for `record` alike.
//!
//! A [`Session`] owns all that is attached to the kernel. It opens and closes the counting windows,
//! and tunes the sampler. Its caller says whose work counts, and takes an observation at the end of
//! each interval or run.

mod budget;
mod observer;
mod sampler;
mod schedule;
mod sites;
mod spending;
mod watching;

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;
use std::time::Duration;

use mitax_host::{Roots, read_host};
use mitax_model::counting::{KernelTotals, Observation, ProbeCosts, Region, TimedBasket, Window};
use mitax_model::host::Host;
use mitax_model::pricing::Profile;
use mitax_model::stats::{Count, Seconds};
use mitax_model::tax::snapshot::Probe;
use tracing::warn;

pub use self::budget::Budget;
use self::observer::{Namer, Observer};
use self::sampler::Sampler;
use self::schedule::Schedule;
pub use self::sites::{Addresses, OwnerRef, SiteSamples};
pub use self::spending::Spending;
use crate::Error;
use crate::calibration::{self, Calibrated, FIRST_DEADLINE};
use crate::sources::clocks::monotonic_seconds;
use crate::sources::counters::{Interval, Reading};
use crate::sources::cpus::Cpus;
use crate::sources::instruments::Instruments;
use crate::sources::probes::{ProbeConfig, Probes};
use crate::sources::symbols::Symbols;
use crate::sources::used::ResourceUsage;

pub struct Session {
    roots: Roots,
    instruments: Instruments,
    costs: ProbeCosts,
    pub budget: Budget,
    schedule: Schedule,
    sampler: Sampler,
    observer: Observer,
    spending: Spending,
    /// The spending as the interval began, and as the present window did.
    at_interval_start: Spending,
    at_window_start: Spending,
    detached_at: Option<Seconds>,
    following: Vec<OwnedFd>,
}

/// The kernel's own accounting of the watched work in one interval.
pub struct KernelAccounts {
    /// These are the totals of all of the owners together.
    pub used: ResourceUsage,
    /// The CPU time of each owner for which the kernel accounts all of it.
    pub owners: BTreeMap<String, Seconds>,
    pub is_whole_host: bool,
    pub default_owner: String,
}

impl Session {
    /// Loads the probes, and attaches none.
    pub fn new(
        roots: &Roots,
        host: &Host,
        config: ProbeConfig,
        cpus: Cpus,
        budget: Budget,
    ) -> Self {
        Self {
            roots: roots.clone(),
            instruments: Instruments::load(roots, host, config, cpus),
            costs: ProbeCosts::default(),
            budget,
            schedule: Schedule::default(),
            sampler: Sampler::default(),
            observer: Observer::default(),
            spending: Spending::default(),
            at_interval_start: Spending::default(),
            at_window_start: Spending::default(),
            detached_at: None,
            following: Vec::new(),
        }
    }

    pub fn is_up(&self, probe: Probe) -> bool {
        self.instruments.is_up(probe)
    }

    /// Calibrates this host. That needs the probes to itself, so call [`Self::detach`] first.
    pub fn calibrate(&mut self, host: &Host, allowed: Duration) -> io::Result<Calibrated> {
        calibration::run(&self.roots, host, &mut self.instruments, allowed)
    }

    /// Times the basket. The probes would slow it, so call [`Self::detach`] first.
    pub fn time_basket(&mut self, host: &Host) -> io::Result<Option<TimedBasket>> {
        calibration::time_basket(&self.roots, host, &self.instruments.cpus)
    }

    pub fn profile(&mut self, host: Host, reference: Option<&Profile>) -> Result<Profile, Error> {
        let calibrated = self
            .calibrate(&host, FIRST_DEADLINE)
            .map_err(Error::Calibration)?;
        Ok(Profile::new(host, calibrated.measurements, reference))
    }

    pub fn cpus(&self) -> &Cpus {
        &self.instruments.cpus
    }

    pub fn costs(&self) -> &ProbeCosts {
        &self.costs
    }

    pub fn set_costs(&mut self, profile: &Profile) {
        self.costs = ProbeCosts::from(&profile.measurements);
        let has_timings = !profile.measurements.timings.is_empty();
        if has_timings && self.is_up(Probe::Syscall) && !self.costs.is_calibrated() {
            warn!(
                "the profile lacks the cost of these probes, so counts have wider bounds: calibrate again"
            );
        }
    }

    /// Marks the processes that `running` finds, and the children that they and this one start.
    pub fn follow(&mut self, running: impl FnOnce() -> Vec<u32>) -> Result<(), Error> {
        let links = self
            .instruments
            .probes
            .as_mut()
            .map(|it| it.follow(running));
        let links = links
            .transpose()
            .map_err(|error| Error::Probe(error.explain()))?;
        self.following = links.unwrap_or_default();
        Ok(())
    }

    /// Returns how many followed tasks have ended without their time going to a parent.
    pub fn unwaited_exits(&self) -> Option<u64> {
        self.instruments.probes.as_ref()?.unwaited_exits()
    }

    /// Starts a run, and carries nothing over from an earlier one.
    pub fn begin_run(&mut self, name: Namer) {
        (self.schedule, self.observer) = Default::default();
        self.at_interval_start = self.spending;
        self.attach(name);
        self.observer.observation.has_gaps = !self.is_counting();
    }

    /// Takes the samples by site. Call it whenever samples have been collected.
    pub fn take_sites(&mut self) -> impl Iterator<Item = SiteSamples> + use<> {
        self.observer.sites.take()
    }

    /// Returns the windows of this interval or run so far.
    pub fn windows(&self) -> &[Window] {
        &self.observer.observation.windows
    }

    pub fn read_counters(&self) -> Result<Reading, Error> {
        Reading::now(&self.roots, &self.instruments.cpus)
    }

    /// Ends the interval. Call [`Self::catch_up`] or [`Self::detach`] first, and read the kernel's
    /// figures right after that.
    pub fn take_observation(&mut self, interval: &Interval, kernel: KernelAccounts) -> Observation {
        let spent = self.spending - std::mem::replace(&mut self.at_interval_start, self.spending);
        let (probes, symbols) = (self.instruments.probes.as_ref(), &self.instruments.symbols);
        let mut sampled = probes.map(Probes::sampled_events).unwrap_or_default();
        if symbols.is_some() && !sampled.is_empty() {
            sampled.extend(Region::sampled_events().map(|(event, _)| event));
        }
        let busy_seconds = interval.total(|cpu| cpu.busy_seconds) - interval.own_seconds;
        let interrupts = Count(interval.counters.interrupts as f64) - spent.ticks;
        let next = Observation {
            has_gaps: !self.is_counting(),
            ..Observation::default()
        };
        Observation {
            ended_at: monotonic_seconds(),
            accounts: kernel.owners,
            totals: KernelTotals {
                wall_seconds: interval.wall_seconds,
                capacity_seconds: interval.capacity_seconds(),
                busy_seconds: busy_seconds.max(Seconds::ZERO),
                interrupt_seconds: interval.total(|cpu| cpu.interrupt_seconds),
                interrupts: interrupts.max(Count::ZERO),
                unseen_share: interval.unseen_share(),
                is_whole_host: kernel.is_whole_host,
                user_share: kernel.used.user_share(),
                context_switches: kernel.used.context_switches,
                page_faults: kernel.used.page_faults,
            },
            default_owner: kernel.default_owner,
            probed: probes.map(Probes::counted_events).unwrap_or_default(),
            sampled,
            mispredicted: symbols.iter().flat_map(Symbols::mispredicted).collect(),
            costs: self.costs.clone(),
            ..std::mem::replace(&mut self.observer.observation, next)
        }
    }
}

/// Reads this host, and checks that the reference fits it.
pub fn read_host_for(roots: &Roots, reference: Option<&Profile>) -> Result<Host, Error> {
    let host = read_host(roots)?;
    if let Some(reference) = reference {
        reference
            .check_as_reference(&host)
            .map_err(Error::Reference)?;
    }
    Ok(host)
}

/// Calibrates once, with no CPU excluded.
pub fn calibrate(roots: &Roots, reference: Option<&Profile>) -> Result<Profile, Error> {
    let host = read_host_for(roots, reference)?;
    let unused = Budget::for_recording(Seconds::ZERO, false);
    Session::new(roots, &host, ProbeConfig::ALL, Cpus::default(), unused).profile(host, reference)
}
