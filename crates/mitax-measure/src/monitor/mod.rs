//! Runs the daemon's measuring loop.
//!
//! At the end of each interval, the [`Monitor`] takes the session's observation, estimates its
//! events, prices them in the ledger and publishes a snapshot. It also decides when to calibrate.

mod overhead;
mod presence;
mod prices;
mod service_time;
mod services;

use std::fs::File;
use std::io::Write;
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixDatagram;

use mitax_ebpf::{OWNER_IDLE, OWNER_UNKNOWN};
use mitax_host::{Roots, read_host};
use mitax_model::counting::{Estimator, Observation};
use mitax_model::host::Host;
use mitax_model::pricing::Profile;
use mitax_model::stats::{Ratio, Seconds};
use mitax_model::tax::snapshot::{OVERFLOW_SERVICE, Probe, Snapshot};
use mitax_model::tax::{GuestEvents, Ledger};
use tracing::{info, warn};

use self::overhead::OverheadMeter;
use self::prices::Prices;
pub use self::prices::SETTLING_SECONDS;
use self::services::Services;
use crate::error::with_causes;
use crate::session::{Budget, KernelAccounts, Session, read_host_for};
use crate::settings::DEFAULT_INTERVAL;
use crate::sources::clocks::{monotonic_seconds, thread_cpu_seconds};
use crate::sources::counters::{Interval, Reading};
use crate::sources::cpus::Cpus;
use crate::sources::guests;
use crate::sources::probes::ProbeConfig;
use crate::sources::process::{DescriptorLimit, allow_huge_pages, return_freed_memory};
use crate::sources::used::ResourceUsage;
use crate::{Error, Settings};

/// The samples are collected this often.
const STEP: Seconds = Seconds(1.0);
/// Estimating and pricing the services may take this share of the budget. If they take more, the
/// interval grows, but not beyond Prometheus's usual scrape interval.
const PRICING_SHARE: f64 = 0.15;
const MAX_STRETCHED_INTERVAL: Seconds = Seconds(15.0);
/// The mode is read only this often, since on a small host that is an interval's largest cost.
const HOST_READING_GAP: Seconds = Seconds(14.5);
const REVIEW_GAP: Seconds = Seconds(60.0);
/// Latencies are timed whenever this much of the budget has accrued: every 30 seconds by default.
const BUDGET_BETWEEN_TIMINGS: Seconds = Seconds(0.15);
/// A round of timing lasts this long, or on a busy host until it has about 8,000 timings.
const MAX_TIMING_ROUND: Seconds = Seconds(0.25);
/// Cgroups' CPU times are not used if more than this share of the busy time is on excluded CPUs.
const NEGLIGIBLE_SHARE: f64 = 0.01;
/// Measuring survives this many failures in a row. The next interval covers one that failed.
const MAX_FAILED_INTERVALS: usize = 5;
/// This variable names a file that gets each observation as a line of JSON, for replays.
const OBSERVATIONS_VARIABLE: &str = "MITAX_OBSERVATIONS";

pub struct Monitor {
    settings: Settings,
    roots: Roots,
    config: ProbeConfig,
    session: Session,
    prices: Prices,
    services: Services,
    estimator: Estimator,
    ledger: Ledger,
    overhead: OverheadMeter,
    /// The kernel's counters as the last interval ended.
    reading: Reading,
    /// Calibration's processes had used this much by then. The kernel's counters include it.
    by_children: ResourceUsage,
    unseen_seconds: Seconds,
    /// The CPU time that it took to post the last interval.
    pricing_seconds: Seconds,
    mode_began_at: Seconds,
    host_read_at: Seconds,
    reviewed_at: Seconds,
    timed_at: Seconds,
    _presence: Option<UnixDatagram>,
}

/// The answer of the history to each published snapshot.
#[derive(Clone, Copy, Default)]
pub struct MonitorRequest {
    /// The history needs more timings of the basket to compare this boot with another.
    pub needs_baskets: bool,
}

impl Monitor {
    /// Checks that [`Self::start`] would accept these profiles.
    pub fn check(
        roots: &Roots,
        reference: Option<&Profile>,
        profile: Option<&Profile>,
    ) -> Result<(), Error> {
        Prices::new(&read_host_for(roots, reference)?, None, profile.cloned()).map(drop)
    }

    /// Loads the probes and calibrates. `profile` gives the prices when calibration is off.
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
        let budget = Budget::for_daemon(settings.budget_ratio, Ratio::ZERO, Seconds::ZERO);
        let config = ProbeConfig {
            windows: settings.windows.unwrap_or(!excludes_any),
            sampler: settings.sampler,
            is_daemon: true,
            // One step may be late by another.
            unread_samples: budget.samples_in(STEP * 2.0),
            ..ProbeConfig::ALL
        };
        if excludes_any {
            info!(cpus = ?cpus.excluded, windows = config.windows, "leaving these CPUs alone");
        }
        let prices = Prices::new(&host, reference, profile)?;
        let session = Session::new(&roots, &host, config, cpus, budget);
        let mut monitor = Self {
            prices,
            services: Services::new(&roots, &settings),
            estimator: Estimator::default(),
            ledger: Ledger::default(),
            overhead,
            reading: session.read_counters()?,
            session,
            by_children: ResourceUsage::default(),
            unseen_seconds: Seconds::ZERO,
            pricing_seconds: Seconds::ZERO,
            mode_began_at: Seconds::ZERO,
            host_read_at: monotonic_seconds(),
            reviewed_at: Seconds::ZERO,
            timed_at: Seconds::ZERO,
            _presence: config.probes().next().and_then(|_| presence::announce()),
            config,
            settings,
            roots,
        };
        monitor.begin_mode(&host);
        monitor.review();
        monitor.overhead.begin(monitor.session.spending());
        Ok(monitor)
    }

    /// Measures, and calls `publish` after each interval, until `stop` is readable.
    pub fn run(
        &mut self,
        stop: Option<BorrowedFd>,
        mut publish: impl FnMut(Snapshot) -> MonitorRequest,
    ) -> Result<(), Error> {
        self.session.begin_run(&mut self.services.namer());
        (self.reading, self.by_children) =
            (self.session.read_counters()?, ResourceUsage::by_children());
        self.mode_began_at = self.reading.time;
        let (mut due, mut failures) = (self.mode_began_at + self.interval(), 0);
        while self.step(due, stop) {
            if monotonic_seconds() < due {
                continue;
            }
            match self.end_interval(&mut publish) {
                Ok(()) => failures = 0,
                Err(error) if failures >= MAX_FAILED_INTERVALS => return Err(error),
                Err(error) => {
                    failures += 1;
                    warn!(cause = with_causes(&error), "cannot end this interval");
                }
            }
            due = (due + self.interval()).max(monotonic_seconds() + STEP * 0.5);
        }
        Ok(())
    }

    pub fn snapshot(&self) -> Snapshot {
        let profile = &self.prices.profile;
        let health = |probe, up| (probe, self.overhead.health(probe, up));
        let probes = self
            .config
            .probes()
            .map(|probe| health(probe, self.session.is_up(probe)));
        let calibration = self
            .settings
            .calibration
            .then(|| health(Probe::Calibration, self.prices.is_calibrated));
        let (ledger, excluded) = (&self.ledger, self.reading.excluded.cpus.len());
        let spending = self.session.spending();
        let mut services = ledger.services.clone();
        services.retain(|_, _| self.settings.max_cgroups > 0);
        for (name, service) in &mut services {
            service.sites = self.services.sites(name);
        }

        Snapshot {
            host: profile.host.clone(),
            calibration: (&**profile).into(),
            latest_calibration: self.prices.latest.clone(),
            calibrated_at: self.prices.calibrated_at,
            basket: self.prices.basket.clone(),
            reference_fit: self.prices.reference_fit(),
            profile: Some(profile.clone()),
            busy_seconds: Some(ledger.busy_seconds),
            unseen_seconds: (excluded > 0).then_some(self.unseen_seconds),
            cpus: Some(self.reading.counters.cpus.len() + excluded),
            totals: ledger.totals(&profile.host.mitigations.mode),
            services,
            identities: self.services.identities(),
            probes: probes.chain(calibration).collect(),
            overhead_seconds: self
                .overhead
                .parts(spending, self.config, self.session.costs()),
            busiest_overhead_seconds: Some(self.overhead.budgeted(spending)),
            budget_ratio: self.settings.budget_ratio,
        }
    }

    /// Returns the interval, stretched to fit the budget unless it was set shorter than the
    /// default.
    fn interval(&self) -> Seconds {
        let affordable =
            self.pricing_seconds * (self.settings.budget_ratio.0 * PRICING_SHARE).recip();
        let configured = Seconds::from(self.settings.interval);
        if self.settings.interval < DEFAULT_INTERVAL {
            configured
        } else {
            configured.max(affordable.min(MAX_STRETCHED_INTERVAL))
        }
    }

    /// Watches for one step, or until `due` if that is near. Returns false if it is told to stop.
    fn step(&mut self, due: Seconds, stop: Option<BorrowedFd>) -> bool {
        let now = monotonic_seconds();
        // A mode's first rounds come sooner, so that its histograms do not start empty.
        let gap = (BUDGET_BETWEEN_TIMINGS * self.settings.budget_ratio.0.recip())
            .min(self.timed_at - self.mode_began_at);
        let length = MAX_TIMING_ROUND.min(due - now);
        if now - self.timed_at > gap
            && let Some(by_owner) = self.session.time_latencies(length, stop)
        {
            self.timed_at = now;
            let mode = &self.prices.profile.host.mitigations.mode;
            for (owner, latencies) in by_owner {
                let service = self.services.of_owner(owner);
                self.ledger.post_latencies(mode, service, &latencies);
            }
        }
        self.services.begin_batch();
        let until = if due - now < STEP * 1.5 {
            due
        } else {
            now + STEP
        };
        let flow = self.session.watch(until, stop, &mut self.services.namer());
        self.session
            .take_sites()
            .for_each(|site| self.services.add(site));
        flow.is_continue()
    }

    fn end_interval(
        &mut self,
        publish: &mut impl FnMut(Snapshot) -> MonitorRequest,
    ) -> Result<(), Error> {
        let spent_before = thread_cpu_seconds();
        self.session.catch_up(&mut self.services.namer());
        let reading = self.session.read_counters()?;
        let interval = reading.since(&std::mem::replace(&mut self.reading, reading.clone()));
        self.post(&interval);
        self.session.budget = self
            .overhead
            .next_budget(self.settings.budget_ratio, self.session.spending());
        self.services.identify();
        let request = publish(self.snapshot());
        self.pricing_seconds = thread_cpu_seconds() - spent_before;

        if reading.time - self.reviewed_at >= REVIEW_GAP {
            self.review();
        }
        let needs_prices = self.settings.calibration && self.prices.is_stale();
        let needs_basket =
            self.settings.calibration && request.needs_baskets && self.prices.is_basket_due();
        let host = self.current_host(needs_prices || needs_basket)?;
        if host != self.prices.profile.host && !self.prices.carry_over_to(&host) {
            // Publish the new mode at once, before it is calibrated.
            self.prices.forget(&host);
            publish(self.snapshot());
            self.begin_mode(&host);
        } else if needs_prices {
            self.calibrate(&host, false);
        } else if needs_basket {
            self.paused_for(self.prices.is_settling(), Prices::renew_basket);
        }
        self.session.attach(&mut self.services.namer());
        Ok(())
    }

    fn post(&mut self, interval: &Interval) {
        let before = std::mem::replace(&mut self.by_children, ResourceUsage::by_children());
        let used =
            ResourceUsage::by_host(interval).without_events_of(self.by_children.since(before));
        let mut owners = self.services.cpu_seconds();
        owners.retain(|_, _| accounts_are_of_watched_cpus(interval));
        let default_owner = if self.session.is_up(Probe::Sampler) {
            self.services.of_owner(OWNER_IDLE)
        } else {
            OVERFLOW_SERVICE.to_owned()
        };
        let kernel = KernelAccounts {
            used,
            owners,
            is_whole_host: true,
            default_owner,
        };
        let observation = self.session.take_observation(interval, kernel);
        save(&observation);

        let mut guests = GuestEvents::new();
        for (cgroup, events) in interval.guests_by_cgroup() {
            let service = self.services.of_owner(cgroup.unwrap_or(OWNER_UNKNOWN));
            guests::add(guests.entry(service).or_default(), &events);
        }
        let work = self.estimator.estimate(&observation);
        self.ledger.post(work, &guests, &self.prices.profile);
        self.unseen_seconds += interval.unseen_seconds;
    }

    fn review(&mut self) {
        let live = self.services.review();
        self.ledger.review(&live);
        self.estimator
            .retain(|name| name == OVERFLOW_SERVICE || live.contains(name));
        // Before Linux 6.2, any change to a container's cpuset resets its threads' affinity.
        if let Err(cause) = self.session.cpus().keep_off_excluded() {
            warn!(%cause, "cannot keep off the excluded CPUs");
        }
        return_freed_memory();
        self.reviewed_at = monotonic_seconds();
    }

    fn current_host(&mut self, must_be_fresh: bool) -> Result<Host, Error> {
        let is_recent = self.reading.time - self.host_read_at < HOST_READING_GAP;
        if is_recent && !must_be_fresh && self.settings.interval >= DEFAULT_INTERVAL {
            return Ok(self.prices.profile.host.clone());
        }
        self.host_read_at = self.reading.time;
        Ok(read_host(&self.roots)?)
    }

    fn begin_mode(&mut self, host: &Host) {
        info!(
            mode = host.mitigations.mode,
            fingerprint = host.fingerprint,
            "measuring"
        );
        self.calibrate(host, true);
        self.mode_began_at = monotonic_seconds();
    }

    fn calibrate(&mut self, host: &Host, is_excused: bool) {
        let may_calibrate = self.settings.calibration;
        let null_syscalls = self.paused_for(is_excused, |prices, session| {
            let null_syscalls = prices.renew(host, session, may_calibrate);
            session.set_costs(&prices.profile);
            null_syscalls
        });
        let mode = &self.prices.profile.host.mitigations.mode;
        let histogram = &mut self.ledger.totals_mut(mode).syscall_boundary;
        for seconds in null_syscalls {
            histogram.get_or_insert_default().observe(seconds);
        }
    }

    /// Stops watching for as long as `timing` takes. That time is a gap with no samples.
    fn paused_for<Outcome>(
        &mut self,
        is_excused: bool,
        timing: impl FnOnce(&mut Prices, &mut Session) -> Outcome,
    ) -> Outcome {
        self.session.detach(&mut self.services.namer());
        self.session.note_pause();
        self.overhead
            .calibrating(is_excused, || timing(&mut self.prices, &mut self.session))
    }
}

/// Returns whether cgroups' CPU times can be used, although they include time on excluded CPUs. The
/// limit is also relative to one CPU, since little of a big host can be all of a service.
fn accounts_are_of_watched_cpus(interval: &Interval) -> bool {
    let busy_seconds = interval.total(|cpu| cpu.busy_seconds);
    interval.unseen_seconds <= busy_seconds.min(interval.wall_seconds) * NEGLIGIBLE_SHARE
}

fn save(observation: &Observation) {
    let Some(path) = std::env::var_os(OBSERVATIONS_VARIABLE) else {
        return;
    };
    let append = || {
        let line = serde_json::to_string(observation)? + "\n";
        File::options()
            .create(true)
            .append(true)
            .open(path)?
            .write_all(line.as_bytes())
    };
    if let Err(cause) = append() {
        warn!(%cause, "cannot save the observation");
    }
}

#[cfg(test)]
mod tests {
    use mitax_host::counters::CpuTime;

    use super::*;

    #[test]
    fn one_busy_excluded_cpu_spoils_the_accounts_however_many_others_are_busy() {
        let are_usable = |busy_cpus, unseen| {
            let mut interval = Interval {
                wall_seconds: Seconds(10.0),
                unseen_seconds: Seconds(unseen),
                ..Interval::default()
            };
            let busy = CpuTime {
                busy_seconds: 10.0,
                ..CpuTime::default()
            };
            interval.counters.cpus = (0..busy_cpus).map(|cpu| (cpu, busy)).collect();
            accounts_are_of_watched_cpus(&interval)
        };
        for busy_cpus in [1, 150] {
            assert!(are_usable(busy_cpus, 0.05) && !are_usable(busy_cpus, 10.0));
        }
    }
}
