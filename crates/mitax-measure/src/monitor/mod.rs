//! The daemon's measuring loop: a window at a random time in each slot, and a snapshot each interval.

mod accounts;
mod overhead;
mod presence;
mod prices;
mod service_time;
mod services;
mod vigilance;

use std::os::unix::net::UnixDatagram;
use std::sync::mpsc::{Receiver, RecvTimeoutError};

use mitax_host::{Roots, read_host};
use mitax_model::host::Host;
use mitax_model::pricing::{Fit, Profile};
use mitax_model::stats::Seconds;
use mitax_model::tax::snapshot::{Probe, Service, Snapshot};
use tracing::{info, warn};

use self::accounts::Accounts;
use self::overhead::OverheadMeter;
use self::prices::Prices;
pub use self::prices::SETTLING_SECONDS;
use self::services::Services;
use self::vigilance::{NOTABLE_SHARE_OF_A_CPU, Vigilance};
use crate::budget::{Budget, SLOT_SECONDS, STALLED_WINDOW, most_unread_samples};
use crate::error::with_causes;
use crate::session::{Session, read_host_for};
use crate::sources::clocks::{duration, monotonic_seconds, thread_cpu_seconds};
use crate::sources::cpus::Cpus;
use crate::sources::probes::Wanted;
use crate::sources::process::{DescriptorLimit, allow_huge_pages, return_freed_memory};
use crate::sources::sample_plan::SamplePlan;
use crate::{Error, Settings};

/// So that the first figures do not wait on chance. Start-up has an allowance of its own.
const FIRST_WINDOWS: usize = 4;
/// However calm the host, each block has so many windows of each notable service.
const LEAST_WINDOWS: usize = 3;
/// One that works in rare bursts, or has gone, may never be met.
const MOST_TRIES: usize = 8;
/// Over less, one stray sample would make a service notable.
const LEAST_BLOCK_SECONDS: Seconds = Seconds(30.0);
/// Reading the mode is the dearest part of a calm interval.
const CALM_HOST_READING_SECONDS: Seconds = Seconds(15.0);
/// Less than this waits for the next block.
const MOST_OVERSAMPLING: f64 = 2.0;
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
    vigilance: Vigilance,
    owed_windows: usize,
    host_read_at: Seconds,
    /// The CPU time that it took to post the last interval.
    pricing_seconds: Seconds,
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
        DescriptorLimit::read().raise();
        allow_huge_pages(false);
        let cpus = Cpus::chosen_by(&settings, &roots);
        cpus.keep_off_excluded().map_err(Error::ExcludedCpus)?;
        let excludes_any = cpus.excludes_any_of_this_host(&roots);
        let wanted = Wanted {
            windows: settings.windows.unwrap_or(!excludes_any),
            sampler: settings.sampler,
            unread_samples: most_unread_samples(cpus.watched().map_or(usize::MAX, |it| it.len())),
            ..Wanted::ALL
        };
        if excludes_any {
            info!(cpus = ?cpus.excluded, windows = wanted.windows, "leaving these CPUs alone");
        }
        let prices = Prices::new(&host, reference, profile)?;
        let session = Session::new(&roots, &host, wanted, cpus);
        let mut monitor = Self {
            prices,
            services: Services::new(&roots, &settings),
            accounts: Accounts::new(session.read_counters()?),
            session,
            budget: Budget::new(settings.budget_ratio),
            overhead,
            vigilance: Vigilance::default(),
            owed_windows: 0,
            host_read_at: monotonic_seconds(),
            pricing_seconds: Seconds::ZERO,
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
        let mut published_at = monotonic_seconds();
        let mut failures = 0;
        while self.slot(stop).is_ok() {
            let interval = (self.budget).interval(self.settings.interval, self.pricing_seconds);
            if monotonic_seconds() + SLOT_SECONDS * 0.5 >= published_at + interval {
                published_at = monotonic_seconds();
                match self.end_interval(&mut publish) {
                    Ok(()) => {
                        failures = 0;
                        self.services.identify();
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
        let (ledger, excluded) = (&self.accounts.ledger, self.accounts.excluded_cpus());

        Snapshot {
            host: profile.host.clone(),
            calibration: profile.into(),
            basket: self.prices.basket.clone(),
            reference_fit: self.prices.reference_fit(),
            as_reference: (profile.fit(&profile.host) == Fit::Exact).then(|| profile.clone()),
            busy_seconds: Some(self.accounts.busy_seconds),
            unseen_seconds: (excluded > 0).then_some(self.accounts.unseen_seconds),
            cpus: Some(self.accounts.cpus() + excluded),
            totals: ledger.totals_under(&profile.host.mitigations.mode),
            services: (ledger.services.iter())
                .filter(|_| self.settings.max_cgroups > 0)
                .map(|(name, service)| {
                    let sites = self.services.sites(name);
                    (
                        name.clone(),
                        Service {
                            sites,
                            ..service.clone()
                        },
                    )
                })
                .collect(),
            identities: self.services.identities(),
            probes: probes.chain(calibration).collect(),
            overhead_seconds: self.overhead.totals(self.wanted, self.session.costs()),
            busiest_overhead_seconds: Some(self.overhead.budgeted),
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
        let chance = if self.owed_windows == 0 && self.can_do_with_rare_windows() {
            probability.min(self.budget.calm_probability())
        } else {
            probability
        };
        self.services.begin_batch();
        if self.wanted.windows && fastrand::f64() < chance {
            self.owed_windows = self.owed_windows.saturating_sub(1);
            wait_until(
                stop,
                start + (SLOT_SECONDS - plan.seconds) * fastrand::f64(),
            )?;
            self.collect_samples();
            self.window(plan.seconds, probability, chance);
        } else {
            self.collect_samples();
        }
        wait_until(stop, start + SLOT_SECONDS)?;
        let elapsed = monotonic_seconds() - start;
        self.budget.settle(elapsed, self.overhead.end_slot(elapsed));
        Ok(())
    }

    fn can_do_with_rare_windows(&self) -> bool {
        let least_seconds =
            self.accounts.block_seconds().max(LEAST_BLOCK_SECONDS) * NOTABLE_SHARE_OF_A_CPU;
        let has_met_all = self.session.windows() >= MOST_TRIES
            || (self.session.fewest_windows(least_seconds)).is_none_or(|it| it >= LEAST_WINDOWS);
        self.vigilance.is_calm && has_met_all && !self.accounts.has_opt_ins
    }

    fn collect_samples(&mut self) {
        let (spent, ticks) = (thread_cpu_seconds(), self.session.ticks());
        let name = &mut |seen| Some(self.services.name(seen));
        let cost = self.session.collect_samples(SLOT_SECONDS, name);
        self.overhead.add_samples(cost, self.sampled_cpus());
        self.session
            .take_sightings()
            .for_each(|seen| self.services.add(seen));
        (self.budget).learn_filing(thread_cpu_seconds() - spent, self.session.ticks() - ticks);
    }

    /// A window that calm has made rare stands for a longer time, but says no more of the mix than
    /// any other. `probability` is the budget's, and `chance` the one that it really had.
    fn window(&mut self, seconds: Seconds, probability: f64, chance: f64) {
        if self.session.open_window(STALLED_WINDOW) {
            std::thread::sleep(duration(seconds));
        }
        let name = &mut |seen| Some(self.services.name(seen));
        let Some(window) = self
            .session
            .close_window(SLOT_SECONDS * probability.recip(), name)
        else {
            return;
        };
        let (profile, costs) = (&self.prices.profile, self.session.costs());
        (self.accounts).add_window(&window, SLOT_SECONDS * chance.recip(), profile, costs);
        let cost = self.overhead.add_window(&window, costs);
        self.budget.learn(cost.fixed_seconds, cost.probe_load);
    }

    fn end_interval(&mut self, publish: &mut impl FnMut(Snapshot) -> Wishes) -> Result<(), Error> {
        self.collect_samples();
        let spent_before = thread_cpu_seconds();
        let posted = (self.accounts).post(
            &self.session,
            self.services.cpu_seconds(),
            &self.prices.profile,
            |cgroup| self.services.of_cgroup(cgroup),
        )?;
        self.pricing_seconds = thread_cpu_seconds() - spent_before;
        self.budget.set_utilisation(posted.utilisation);
        let lately = self.session.take_samples();
        let was_calm = self.vigilance.is_calm;
        (self.vigilance).review(&lately, self.budget.utilisation(), monotonic_seconds());
        // Without samples, nothing says that the mix holds.
        self.vigilance.is_calm &= self.session.is_up(Probe::Sampler);
        let needs_prices = self.settings.calibration && self.prices.is_stale();
        let needs_basket =
            self.settings.calibration && self.wishes.more_baskets && self.prices.is_basket_due();
        let idle_cpus_have_woken = (self.session.sample_plan())
            .is_some_and(|it| it.idle_cpus_have_woken(&posted.interval));
        let host = self.current_host(needs_prices || needs_basket || posted.cpus_changed)?;
        if host != self.prices.profile.host && !self.prices.carry_over_to(&host) {
            // The new mode does not wait for its prices.
            self.prices.forget(host.clone());
            publish(self.snapshot());
            self.begin_mode(host)?;
        } else if needs_prices {
            self.calibrate(host)?;
        } else if needs_basket {
            self.interrupted_by(Prices::renew_basket)?;
            if self.prices.is_settling() {
                self.overhead.excuse_spending();
            }
        } else if posted.cpus_changed
            || was_calm != self.vigilance.is_calm
            || self.session.sampler_missed_a_cpu(&posted.interval)
            || (self.accounts).block_is_full(&self.session, !self.vigilance.shifted.is_empty())
            || self.samples_too_often()
        {
            self.begin_block();
        } else if idle_cpus_have_woken {
            self.accounts.idle_cpus.clear();
            self.session.restart_sampler(self.sample_plan());
        }
        Ok(())
    }

    fn current_host(&mut self, must_be_fresh: bool) -> Result<Host, Error> {
        let now = monotonic_seconds();
        let is_recent = now - self.host_read_at < CALM_HOST_READING_SECONDS;
        if self.vigilance.is_calm && is_recent && !must_be_fresh {
            return Ok(self.prices.profile.host.clone());
        }
        let host = read_host(&self.roots)?;
        self.host_read_at = now;
        Ok(host)
    }

    fn begin_mode(&mut self, host: Host) -> Result<(), Error> {
        info!(
            mode = host.mitigations.mode,
            fingerprint = host.fingerprint,
            "measuring"
        );
        self.vigilance = Vigilance::default();
        self.calibrate(host)?;
        self.vigilance = Vigilance::starting_at(monotonic_seconds());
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
        for service in std::mem::take(&mut self.vigilance.shifted) {
            self.accounts.ledger.write_off(&service);
        }
        (self.vigilance).keep_only(|name| self.accounts.ledger.services.contains_key(name));
        self.session.begin_block();
        // Before Linux 6.2, any change to a container's cpuset resets its threads' affinity.
        if let Err(cause) = self.session.cpus().keep_off_excluded() {
            warn!(%cause, "cannot keep off the excluded CPUs");
        }
        return_freed_memory();
        // A block's first estimate needs a window.
        self.owed_windows = self.owed_windows.max(1);
        // Opened anew, since a CPU loses its perf events when it goes offline.
        self.session.restart_sampler(self.sample_plan());
    }

    fn sample_plan(&self) -> SamplePlan {
        self.budget.sample_plan(
            self.session.costs().sample_seconds,
            self.accounts.cpus(),
            (self.vigilance.is_calm).then(|| self.accounts.idle_cpus.clone()),
        )
    }

    fn sampled_cpus(&self) -> f64 {
        let cpus = self.accounts.cpus();
        (self.session.sample_plan()).map_or(cpus.max(1) as f64, |it| it.busy_equivalent(cpus))
    }

    /// A busy CPU's samples are dearer to file than an idle one's, so new load can overspend.
    fn samples_too_often(&self) -> bool {
        let for_filing = self.budget.filing_period_seconds(self.sampled_cpus());
        let affordable = for_filing.min(self.sample_plan().period_seconds);
        (self.session.sample_plan())
            .is_some_and(|it| it.period_seconds * MOST_OVERSAMPLING < affordable)
    }
}

fn wait_until(stop: &Receiver<()>, deadline: Seconds) -> Result<(), Stopped> {
    match stop.recv_timeout(duration(deadline - monotonic_seconds())) {
        Err(RecvTimeoutError::Timeout) => Ok(()),
        _ => Err(Stopped),
    }
}
