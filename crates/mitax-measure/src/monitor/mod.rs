//! The daemon's measuring loop: a window at a random time in each slot, and a snapshot each interval.

mod accounts;
mod overhead;
mod presence;
mod prices;
mod service_time;
mod services;

use std::os::unix::net::UnixDatagram;
use std::sync::mpsc::{Receiver, RecvTimeoutError};

use mitax_host::{Roots, read_host};
use mitax_model::host::Host;
use mitax_model::pricing::{Fit, Profile};
use mitax_model::stats::Seconds;
use mitax_model::tax::snapshot::{Probe, Snapshot};
use tracing::{info, warn};

use self::accounts::Accounts;
use self::overhead::OverheadMeter;
use self::prices::Prices;
pub use self::prices::SETTLING_SECONDS;
use self::services::Services;
use crate::budget::{Budget, SLOT_SECONDS};
use crate::error::with_causes;
use crate::session::{Session, read_host_for};
use crate::sources::clocks::{duration, monotonic_seconds};
use crate::sources::cpus::Cpus;
use crate::sources::probes::Wanted;
use crate::sources::process::{raise_descriptor_limit, return_freed_memory};
use crate::{Error, Settings};

/// So that the first figures do not wait on chance. Start-up has an allowance of its own.
const FIRST_WINDOWS: usize = 4;
/// In a row. The next interval takes in the time of one that failed.
const MOST_FAILED_INTERVALS: usize = 5;

pub struct Monitor {
    settings: Settings,
    roots: Roots,
    wanted: Wanted,
    session: Session,
    prices: Prices,
    services: Services,
    accounts: Accounts,
    budget: Budget,
    overhead: OverheadMeter,
    owed_windows: usize,
    wishes: Wishes,
    _presence: Option<UnixDatagram>,
}

/// What the reader of a snapshot asks of the monitor.
#[derive(Clone, Copy, Default)]
pub struct Wishes {
    /// It has too few timings of the basket to compare this boot with another.
    pub more_baskets: bool,
}

struct Stopped;

impl Monitor {
    /// Whether [`Self::start`] would take these profiles.
    pub fn check(
        roots: &Roots,
        reference: Option<&Profile>,
        profile: Option<&Profile>,
    ) -> Result<(), Error> {
        Prices::new(&read_host_for(roots, reference)?, None, profile.cloned()).map(drop)
    }

    /// `profile` gives the prices when calibration is off.
    pub fn start(
        settings: Settings,
        roots: Roots,
        reference: Option<Profile>,
        profile: Option<Profile>,
    ) -> Result<Self, Error> {
        let overhead = OverheadMeter::starting_now();
        let host = read_host_for(&roots, reference.as_ref())?;
        raise_descriptor_limit();
        let wanted = Wanted {
            windows: settings.windows,
            sampler: settings.sampler,
            ..Wanted::ALL
        };
        let cpus = Cpus {
            calibration_free: settings.calibration_free_cpus.clone(),
        };
        let prices = Prices::new(&host, reference, profile)?;
        let session = Session::new(&roots, &host, wanted, cpus);
        let mut monitor = Self {
            prices,
            services: Services::new(&roots, &settings),
            accounts: Accounts::new(session.read_counters()?),
            session,
            budget: Budget::new(settings.budget_ratio),
            overhead,
            owed_windows: 0,
            wishes: Wishes::default(),
            _presence: wanted.probes().next().and_then(|_| presence::announce()),
            wanted,
            settings,
            roots,
        };
        monitor.begin_mode(host)?;
        Ok(monitor)
    }

    /// Returns when `stop` gets a message or loses its sender.
    pub fn run(
        &mut self,
        stop: &Receiver<()>,
        mut publish: impl FnMut(Snapshot) -> Wishes,
    ) -> Result<(), Error> {
        let interval = Seconds(self.settings.interval.as_secs_f64());
        let mut published_at = monotonic_seconds();
        let mut failures = 0;
        while self.slot(stop).is_ok() {
            if monotonic_seconds() + SLOT_SECONDS * 0.5 >= published_at + interval {
                published_at = monotonic_seconds();
                match self.end_interval(&mut publish) {
                    Ok(()) => {
                        failures = 0;
                        self.wishes = publish(self.snapshot());
                    }
                    Err(error) if failures >= MOST_FAILED_INTERVALS => return Err(error),
                    Err(error) => {
                        failures += 1;
                        warn!(cause = with_causes(&error), "cannot end this interval");
                    }
                }
            }
        }
        Ok(())
    }

    pub fn snapshot(&self) -> Snapshot {
        let profile = &self.prices.profile;
        let health = |probe, up| (probe, self.overhead.health(probe, up));
        let probes = self
            .wanted
            .probes()
            .map(|probe| health(probe, self.session.is_up(probe)));
        let calibration = (self.settings.calibration)
            .then(|| health(Probe::Calibration, self.prices.is_calibrated));
        let ledger = &self.accounts.ledger;

        Snapshot {
            host: profile.host.clone(),
            calibration: profile.into(),
            basket: self.prices.basket.clone(),
            reference_fit: self.prices.reference_fit(),
            as_reference: (profile.fit(&profile.host) == Fit::Exact).then(|| profile.clone()),
            busy_seconds: Some(self.accounts.busy_seconds),
            cpus: Some(self.accounts.cpus()),
            totals: ledger.totals_under(&profile.host.mitigations.mode),
            services: (ledger.services.iter())
                .filter(|_| self.settings.max_cgroups > 0)
                .map(|(name, service)| (name.clone(), service.clone()))
                .collect(),
            probes: probes.chain(calibration).collect(),
            overhead_seconds: self.overhead.totals(self.wanted, self.session.costs()),
            budget_ratio: self.settings.budget_ratio,
        }
    }

    fn slot(&mut self, stop: &Receiver<()>) -> Result<(), Stopped> {
        let start = monotonic_seconds();
        let plan = self.budget.plan();
        let probability = if self.owed_windows > 0 {
            1.0
        } else {
            plan.probability.0
        };
        self.services.begin_batch();
        if self.settings.windows && fastrand::f64() < probability {
            self.owed_windows = self.owed_windows.saturating_sub(1);
            wait_until(
                stop,
                start + (SLOT_SECONDS - plan.seconds) * fastrand::f64(),
            )?;
            self.collect_samples();
            self.window(plan.seconds, SLOT_SECONDS * probability.recip());
        } else {
            self.collect_samples();
        }
        wait_until(stop, start + SLOT_SECONDS)?;
        let elapsed = monotonic_seconds() - start;
        self.budget.settle(elapsed, self.overhead.end_slot(elapsed));
        Ok(())
    }

    fn collect_samples(&mut self) {
        let name = &mut |owner, samples| Some(self.services.name(owner, samples));
        let cost = self.session.collect_samples(SLOT_SECONDS, name);
        self.overhead.add_samples(cost);
    }

    fn window(&mut self, seconds: Seconds, represented_seconds: Seconds) {
        if self.session.open_window() {
            std::thread::sleep(duration(seconds));
        }
        let name = &mut |owner, samples| Some(self.services.name(owner, samples));
        let Some(window) = self.session.close_window(represented_seconds, name) else {
            return;
        };
        let (profile, costs) = (&self.prices.profile, self.session.costs());
        (self.accounts).add_window(&window, represented_seconds, profile, costs);
        let cost = self.overhead.add_window(&window, costs);
        self.budget.learn(cost.fixed_seconds, cost.probe_load);
    }

    fn end_interval(&mut self, publish: &mut impl FnMut(Snapshot) -> Wishes) -> Result<(), Error> {
        self.collect_samples();
        let posted = (self.accounts).post(
            &self.session,
            self.services.cpu_seconds(),
            &self.prices.profile,
        )?;
        self.budget.set_utilisation(posted.utilisation);
        let host = read_host(&self.roots)?;
        if host != self.prices.profile.host {
            // The new mode does not wait for its prices.
            self.prices.forget(host.clone());
            publish(self.snapshot());
            self.begin_mode(host)?;
        } else if self.settings.calibration && self.prices.is_stale() {
            self.calibrate(host)?;
        } else if self.settings.calibration
            && self.wishes.more_baskets
            && self.prices.is_basket_due()
        {
            self.interrupted_by(Prices::renew_basket)?;
            if self.prices.is_settling() {
                self.overhead.excuse_spending();
            }
        } else if posted.cpus_changed
            || self.session.sampler_missed_a_cpu(&posted.interval)
            || self.accounts.block_is_full(&self.session)
        {
            self.begin_block();
        }
        Ok(())
    }

    fn begin_mode(&mut self, host: Host) -> Result<(), Error> {
        info!(
            mode = host.mitigations.mode,
            fingerprint = host.fingerprint,
            "measuring"
        );
        self.calibrate(host)?;
        self.overhead.excuse_spending();
        self.owed_windows = FIRST_WINDOWS;
        Ok(())
    }

    fn calibrate(&mut self, host: Host) -> Result<(), Error> {
        let may_calibrate = self.settings.calibration;
        let null_syscalls = self.interrupted_by(|prices, session| {
            let null_syscalls = prices.renew(host, session, may_calibrate);
            session.set_costs(&prices.profile);
            null_syscalls
        })?;
        let mode = &self.prices.profile.host.mitigations.mode;
        let histogram = &mut self.accounts.ledger.totals(mode).latencies.syscall_boundary;
        for seconds in null_syscalls {
            histogram.get_or_insert_default().observe(seconds);
        }
        Ok(())
    }

    /// Stops watching for as long as `timing` takes.
    fn interrupted_by<Outcome>(
        &mut self,
        timing: impl FnOnce(&mut Prices, &mut Session) -> Outcome,
    ) -> Result<Outcome, Error> {
        self.session.detach();
        self.collect_samples();
        let outcome = (self.overhead).calibrating(|| timing(&mut self.prices, &mut self.session));
        // Calibration's own switches and faults are in the kernel's counters.
        self.accounts.skip_to(self.session.read_counters()?);
        self.begin_block();
        Ok(outcome)
    }

    fn begin_block(&mut self) {
        self.accounts.close_block(&self.services.review());
        self.session.begin_block();
        return_freed_memory();
        // A block's first estimate needs a window.
        self.owed_windows = self.owed_windows.max(1);
        let period = self
            .budget
            .sample_period_seconds(self.session.costs().sample_seconds, self.accounts.cpus());
        // Opened anew, since a CPU loses its perf events when it goes offline.
        self.session.restart_sampler(period);
    }
}

fn wait_until(stop: &Receiver<()>, deadline: Seconds) -> Result<(), Stopped> {
    match stop.recv_timeout(duration(deadline - monotonic_seconds())) {
        Err(RecvTimeoutError::Timeout) => Ok(()),
        _ => Err(Stopped),
    }
}
