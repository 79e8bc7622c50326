//! Measures one command and its descendants, or a process, a cgroup or the whole host for a while.
//!
//! The [`Recorder`] drives a session as the daemon's monitor does, but with a larger budget, and
//! takes one observation for each run.

mod detail;
mod frames;
mod opt_in;
mod perf_map;
mod process;
mod reaper;
mod scope;

use std::ops::ControlFlow;
use std::os::fd::{AsFd, BorrowedFd};
use std::process::Command;
use std::time::Duration;

use mitax_host::Roots;
use mitax_model::counting::{Estimator, Window};
use mitax_model::mechanism::{Event, Events};
use mitax_model::pricing::Profile;
use mitax_model::stats::{Estimate, Ratio, Seconds};
use mitax_model::tax::snapshot::Probe;
use mitax_model::tax::{Bill, RecordedRun, Recording};
use tracing::warn;

use self::detail::Detail;
pub use self::opt_in::OptIn;
pub use self::process::RunningProcess;
use self::scope::OWNER;
pub use self::scope::{Cgroup, Scope};
use crate::Error;
use crate::session::{Budget, KernelAccounts, Session, read_host_for};
use crate::sources::clocks::monotonic_seconds;
use crate::sources::counters::{Interval, Reading};
use crate::sources::cpus::Cpus;
use crate::sources::guests;
use crate::sources::probes::ProbeConfig;
use crate::sources::process::DescriptorLimit;
use crate::sources::used::ResourceUsage;

const STEP: Seconds = Seconds(0.05);
/// The ring buffer holds this long a stretch of samples, since none is read while probes attach.
const MAX_UNREAD: Seconds = Seconds(1.0);
/// The counts are read each time that the run has grown this many times as long.
const READING_GROWTH: f64 = 2.0;
/// Latencies are timed at this age, and after each further eighth of the age. The cost stays in the
/// run's CPU time, so a round lasts only `TIMING_SHARE` of the time since the last.
const FIRST_TIMING: Seconds = Seconds(0.5);
const TIMING_GROWTH: f64 = 1.125;
const TIMING_SHARE: f64 = 0.005;
/// The kernel's default timer slack. A sampler's tick within a timer's slack fires that timer too,
/// so the work that it wakes is sampled fairly only if it is over before the next tick.
const TIMER_SLACK: Seconds = Seconds(50e-6);
/// Work that runs for this many slacks after each wake-up is hardly biased.
const LONG_STINT_SLACKS: f64 = 10.0;

#[derive(Clone, Copy)]
pub struct RecordOptions {
    /// Whether the probes stay attached throughout.
    pub exact: bool,
    pub stacks: bool,
}

pub struct Recorder {
    scope: Scope,
    detail: Detail,
    exact: bool,
    session: Session,
    profile: Profile,
    /// The limit that the command must get back, if mitax has raised its own.
    descriptor_limit: Option<DescriptorLimit>,
    /// The commands so far have spent this long in guests.
    guest_seconds: Seconds,
}

impl Recorder {
    /// Loads the probes, and calibrates unless there is a `profile`.
    pub fn start(
        roots: &Roots,
        scope: Scope,
        RecordOptions { exact, stacks }: RecordOptions,
        reference: Option<&Profile>,
        profile: Option<Profile>,
    ) -> Result<Self, Error> {
        let host = read_host_for(roots, reference)?;
        reaper::expect_children();
        let follow_command = matches!(scope, Scope::Command | Scope::Process(_));
        let limit = DescriptorLimit::read();
        let was_raised =
            limit.make_room_for(Reading::now(roots, &Cpus::default())?.counters.cpus.len())?;
        let budget = Budget::for_recording(Seconds::ZERO, stacks);
        let config = ProbeConfig {
            follow_command,
            stacks,
            unread_samples: budget.samples_in(MAX_UNREAD),
            ..ProbeConfig::ALL
        };
        let mut session = Session::new(roots, &host, config, Cpus::default(), budget);
        let profile = match profile {
            Some(given) => {
                given.check_as_own(&host).map_err(Error::Profile)?;
                Profile::new(host, given.measurements, reference)
            }
            None => session.profile(host, reference)?,
        };
        session.set_costs(&profile);
        if follow_command {
            session.follow(|| {
                scope
                    .process()
                    .map(RunningProcess::pids)
                    .unwrap_or_default()
            })?;
        }
        Ok(Self {
            detail: Detail::new(roots, &scope, stacks),
            scope,
            exact,
            session,
            profile,
            descriptor_limit: was_raised.then_some(limit),
            guest_seconds: Seconds::ZERO,
        })
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// Counts the last run's samples among those that [`Self::finish`] adds.
    pub fn keep_run(&mut self) {
        self.detail.keep_run();
    }

    /// Adds the samples and the timings of the runs that were kept.
    pub fn finish(self, recording: &mut Recording) {
        if let Some(frames) = &self.detail.frames {
            frames.warn_of_poor_stacks(&self.detail.kept.sites);
        }
        (recording.sites, recording.latencies) =
            (self.detail.kept.sites, self.detail.kept.latencies);
    }

    /// Runs the command and records it. The scope must be [`Scope::Command`].
    pub fn run(&mut self, command: &mut Command) -> Result<RecordedRun, Error> {
        if let Some(limit) = self.descriptor_limit {
            limit.restore_for(command);
        }
        let before = self.session.read_counters()?;
        let (children_before, unwaited) =
            (ResourceUsage::by_children(), self.session.unwaited_exits());
        self.begin_run(Seconds::ZERO)?;
        let started_at = monotonic_seconds();
        let reaper = reaper::spawn(command).inspect_err(|_| self.detach())?;
        self.watch(started_at, None, Some(reaper.exited.as_fd()), |_| true);
        let exit = reaper.wait()?;
        if exit.left_running {
            warn!("the command left processes running, and they are counted only up to its exit");
        }
        let used = ResourceUsage::by_children().since(children_before);
        let interval = Interval {
            wall_seconds: exit.time - started_at,
            ..self.session.read_counters()?.since(&before)
        };
        // KVM does not say whose guests exited, so they are known only if there were none.
        let guests = guests::without_statistics(exit.guest_seconds - self.guest_seconds);
        self.guest_seconds = exit.guest_seconds;
        // The kernel's accounts miss a descendant until its parent has waited for it.
        let is_complete = !exit.left_running && self.session.unwaited_exits() == unwaited;
        Ok(RecordedRun {
            exit_status: exit.status,
            ..self.finish_run(&interval, Some(used), is_complete, guests)
        })
    }

    /// Runs a control run, whose samples [`Self::keep_run`] ignores.
    pub fn run_control(&mut self, command: &mut Command) -> Result<RecordedRun, Error> {
        let latest = std::mem::take(&mut self.detail.latest);
        let run = self.run(command);
        self.detail.latest = latest;
        run
    }

    /// Records a process, a cgroup or the host for `duration`.
    /// `may_go_on` is told the share that has passed, several times a second.
    pub fn observe(
        &mut self,
        duration: Duration,
        mut may_go_on: impl FnMut(Ratio) -> bool,
    ) -> Result<RecordedRun, Error> {
        self.begin_run(duration.into())?;
        let before = self.session.read_counters()?;
        let cgroup_before = self.scope.cgroup().map(Cgroup::read);
        let process_before = self.scope.process().map(RunningProcess::used);
        let unwaited = self.session.unwaited_exits();
        self.watch(before.time, Some(duration.into()), None, |age| {
            let share = age / duration.into();
            share < 1.0 && may_go_on(Ratio(share))
        });

        let mut interval = self.session.read_counters()?.since(&before);
        let is_part = !matches!(self.scope, Scope::Host);
        // KVM's statistics are the whole host's.
        interval.kvm = interval.kvm.filter(|_| !is_part);
        let cgroup = self.scope.cgroup().zip(cgroup_before);
        let (used, holds_mitax) = if let Some((cgroup, before)) = cgroup {
            (cgroup.used_since(before), cgroup.holds_mitax())
        } else if let Some((process, before)) = self.scope.process().zip(process_before) {
            (process.used_since(before), false)
        } else {
            (Some(ResourceUsage::by_host(&interval)), true)
        };
        let used = used.map(|it| it.without_own(interval.own_seconds * f64::from(holds_mitax)));
        let mut guests = interval.guest_events();
        if let Some(time) = guests.get_mut(&Event::GuestSecond).filter(|_| is_part) {
            // Guest time is the whole host's too, and any part of it may be the recorded work's.
            *time = Estimate::new(0.0, 0.0, time.upper);
        }
        let is_complete = self.session.unwaited_exits() == unwaited;
        Ok(self.finish_run(&interval, used, is_complete, guests))
    }

    /// Starts a run, which is known to last at least `length`.
    fn begin_run(&mut self, length: Seconds) -> Result<(), Error> {
        self.detail.begin_run();
        self.set_budget(length);
        self.session.begin_run(&mut self.scope.namer());
        let counting = [Probe::Syscall, Probe::ContextSwitch, Probe::PageFault];
        if self.exact
            && let Some(down) = counting.into_iter().find(|&it| !self.session.is_up(it))
        {
            self.detach();
            let cause = format!("--exact needs the probes, and {down} is down");
            return Err(Error::Probe(cause));
        }
        Ok(())
    }

    /// Watches until `stop` can be read or `may_go_on`, which is told the run's age, says no. It
    /// leaves nothing attached.
    fn watch(
        &mut self,
        started_at: Seconds,
        length: Option<Seconds>,
        stop: Option<BorrowedFd>,
        mut may_go_on: impl FnMut(Seconds) -> bool,
    ) {
        let (mut age, mut next_reading) = (Seconds::ZERO, STEP * 0.5);
        let mut timed_at = Seconds::ZERO;
        while may_go_on(age) {
            let until = (age + STEP).min(next_reading.max(age));
            let until = started_at + length.map_or(until, |length| until.min(length));
            if self.session.watch(until, stop, &mut self.scope.namer()) == ControlFlow::Break(()) {
                break;
            }
            age = monotonic_seconds() - started_at;
            if age >= next_reading {
                self.session.catch_up(&mut self.scope.namer());
                next_reading = age * READING_GROWTH;
            }
            if age >= (timed_at * TIMING_GROWTH).max(timed_at + FIRST_TIMING)
                && self.time_latencies((age - timed_at) * TIMING_SHARE, stop)
            {
                timed_at = age;
            }
            self.set_budget(age.max(length.unwrap_or_default()));
            self.collect_sites();
        }
        self.detach();
    }

    /// Times one round of latencies. Returns false if the round must wait.
    fn time_latencies(&mut self, length: Seconds, stop: Option<BorrowedFd>) -> bool {
        let by_owner = self.session.time_latencies(length.min(STEP), stop);
        for (&owner, latencies) in by_owner.iter().flatten() {
            if self.scope.includes(owner) {
                self.detail.add_latencies(owner, latencies);
            }
        }
        by_owner.is_some()
    }

    fn set_budget(&mut self, length: Seconds) {
        let mut budget = Budget::for_recording(length, self.detail.frames.is_some());
        budget.min_period = fair_period(self.session.windows());
        if self.exact {
            budget.counting = Ratio(f64::INFINITY);
        }
        self.session.budget = budget;
    }

    fn detach(&mut self) {
        self.session.detach(&mut self.scope.namer());
        self.collect_sites();
    }

    fn collect_sites(&mut self) {
        let sampled = self.session.take_sites();
        self.detail
            .add(sampled.filter(|it| self.scope.includes(it.owner_ref.owner)));
    }

    /// Estimates and prices a finished run. `is_complete` says whether `used` covers all of the
    /// work.
    fn finish_run(
        &mut self,
        interval: &Interval,
        used: Option<ResourceUsage>,
        is_complete: bool,
        guests: Events,
    ) -> RecordedRun {
        let is_whole_host = matches!(self.scope, Scope::Host);
        // Without the sampler, a part of the work is the best figure that there is.
        let whole = used.filter(|_| is_complete || !self.session.is_up(Probe::Sampler));
        // The host's busy time comes from tick accounting, which is not exact.
        let account = whole.filter(|_| !is_whole_host).map(|it| it.cpu_seconds);
        let kernel = KernelAccounts {
            used: whole.unwrap_or_default(),
            owners: account
                .map(|it| (OWNER.to_owned(), it))
                .into_iter()
                .collect(),
            is_whole_host,
            default_owner: OWNER.to_owned(),
        };
        let observation = self.session.take_observation(interval, kernel);
        let usage = Estimator::default().estimate(&observation).total;
        let mut counts = usage.events;
        counts.extend(guests);
        RecordedRun {
            exit_status: 0,
            bill: Bill::of_run(&counts, &self.profile, interval.wall_seconds),
            overhead_seconds: usage.overhead_seconds,
            kernel_seconds: usage.interruptible_seconds,
            counts,
        }
    }
}

/// Returns the shortest sampling period that does not miss work which runs briefly between sleeps.
fn fair_period(windows: &[Window]) -> Seconds {
    let last = windows.iter().rev().find_map(|it| it.tallies.get(OWNER));
    let stint = last.map(|it| it.run_seconds * it.counts[Event::IdleEntry].recip());
    let brief = stint.filter(|&stint| stint < TIMER_SLACK * LONG_STINT_SLACKS);
    brief.map_or(Seconds::ZERO, |stint| (TIMER_SLACK + stint) * 2.0)
}
