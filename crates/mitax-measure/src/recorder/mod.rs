//! Measures one command and its descendants, or a process, a cgroup or the whole host for a while.

mod detail;
mod frames;
mod kernel_time;
mod opt_in;
mod process;
mod reaper;
mod schedule;
mod scope;

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};
use std::{io, thread};

use mitax_host::Roots;
use mitax_model::counting::Sites;
use mitax_model::mechanism::{Event, Events};
use mitax_model::pricing::Profile;
use mitax_model::stats::{Estimate, Ratio, Seconds};
use mitax_model::tax::{Bill, Run};
use tracing::warn;

use self::detail::Detail;
use self::kernel_time::kernel_seconds;
pub use self::opt_in::OptIn;
pub use self::process::Running;
use self::schedule::Schedule;
use self::scope::OWNER;
pub use self::scope::{Cgroup, Scope};
use crate::Error;
use crate::session::{Session, Work, read_host_for};
use crate::sources::clocks::monotonic_seconds;
use crate::sources::counters::{Interval, Reading};
use crate::sources::cpus::Cpus;
use crate::sources::guests;
use crate::sources::probes::Wanted;
use crate::sources::process::{DescriptorLimit, keep_perf_events_from_children};
use crate::sources::used::Used;

#[derive(Clone, Copy)]
pub struct Extras {
    /// Keep the probes attached throughout.
    pub exact: bool,
    pub stacks: bool,
}

pub struct Recorder {
    scope: Scope,
    detail: Detail,
    exact: bool,
    session: Session,
    profile: Profile,
    /// What a command must get back, if mitax has raised it.
    descriptor_limit: Option<DescriptorLimit>,
    /// What the commands so far spent in guests.
    guest_seconds: Seconds,
}

impl Recorder {
    /// With a `profile`, it does not calibrate.
    pub fn start(
        roots: &Roots,
        scope: Scope,
        Extras { exact, stacks }: Extras,
        reference: Option<&Profile>,
        profile: Option<Profile>,
    ) -> Result<Self, Error> {
        let host = read_host_for(roots, reference)?;
        reaper::expect_children();
        let follow_command = matches!(scope, Scope::Command | Scope::Process(_));
        let limit = DescriptorLimit::read();
        let was_raised =
            limit.make_room_for(Reading::now(roots, &Cpus::default())?.counters.cpus.len())?;
        let wanted = Wanted {
            follow_command,
            stacks,
            unread_samples: schedule::most_unread_samples(stacks),
            ..Wanted::ALL
        };
        let mut session = Session::new(roots, &host, wanted, Cpus::default());
        let profile = match profile {
            Some(given) => {
                given.check_as_own(&host).map_err(Error::Profile)?;
                Profile::new(host, given.measurements, reference)
            }
            None => session.profile(host, reference)?,
        };
        session.set_costs(&profile);
        if follow_command {
            session.follow(|| scope.process().map(Running::pids).unwrap_or_default())?;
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

    /// Counts the last run's samples among those that [`Self::into_sites`] gives.
    pub fn keep_run(&mut self) {
        self.detail.keep_run();
    }

    pub fn into_sites(self) -> Sites {
        for name in self
            .detail
            .frames
            .iter()
            .flat_map(frames::Frames::programs_without_frame_pointers)
        {
            warn!(
                "{name} or its C library has no frame pointers, so its stacks are cut short: build it with -fno-omit-frame-pointer"
            );
        }
        self.detail.kept
    }

    /// For [`Scope::Command`].
    pub fn run(&mut self, command: &mut Command) -> Result<Run, Error> {
        if let Some(limit) = self.descriptor_limit {
            limit.restore_for(command);
        }
        let before = self.session.read_counters()?;
        let (children_before, unwaited) = (Used::by_children(), self.session.unwaited_exits());
        let schedule = self.schedule(&before)?;
        keep_perf_events_from_children();
        let started_at = monotonic_seconds();
        let exited = reaper::spawn(command)?;
        let exit = schedule.until(started_at, Duration::ZERO, |most| {
            match exited.recv_timeout(most) {
                Ok(exit) => exit.map(Some).map_err(Error::Wait),
                Err(RecvTimeoutError::Timeout) => Ok(None),
                Err(error) => Err(Error::Wait(io::Error::other(error))),
            }
        })?;
        if exit.left_running {
            warn!("the command left processes running, and they are counted only up to its exit");
        }
        let used = Used::by_children().since(children_before);
        let interval = Interval {
            wall_seconds: exit.time - started_at,
            ..self.session.read_counters()?.since(&before)
        };
        // KVM does not say whose guests exited, so they are known only if there were none.
        let guests = guests::without_statistics(exit.guest_seconds - self.guest_seconds);
        self.guest_seconds = exit.guest_seconds;
        // The kernel's accounts miss a descendant until its parent has waited for it.
        let is_complete = !exit.left_running && self.session.unwaited_exits() == unwaited;
        Ok(Run {
            exit_status: exit.status,
            ..self.settle(&interval, Some(used), is_complete, guests)
        })
    }

    /// The same, for a run that is not to be the last one that [`Self::keep_run`] knows of.
    pub fn run_aside(&mut self, command: &mut Command) -> Result<Run, Error> {
        let latest = std::mem::take(&mut self.detail.latest);
        let run = self.run(command);
        self.detail.latest = latest;
        run
    }

    /// For the other scopes. `may_go_on` is told the share that has passed, ten times a second.
    pub fn observe(
        &mut self,
        duration: Duration,
        mut may_go_on: impl FnMut(Ratio) -> bool,
    ) -> Result<Run, Error> {
        let before = self.session.read_counters()?;
        let cgroup_before = self.scope.cgroup().map(Cgroup::read);
        let process_before = self.scope.process().map(Running::used);
        let (started, unwaited) = (Instant::now(), self.session.unwaited_exits());
        let schedule = self.schedule(&before)?;
        schedule.until(monotonic_seconds(), duration, |most| {
            thread::sleep(most.min(duration.saturating_sub(started.elapsed())));
            let share = started.elapsed().div_duration_f64(duration);
            Ok((share >= 1.0 || !may_go_on(Ratio(share))).then_some(()))
        })?;

        let mut interval = self.session.read_counters()?.since(&before);
        let is_part = !matches!(self.scope, Scope::Host);
        // KVM's statistics are the whole host's.
        interval.kvm = interval.kvm.filter(|_| !is_part);
        let used = if let Some((cgroup, before)) = self.scope.cgroup().zip(cgroup_before) {
            cgroup.used_since(before, interval.own_seconds)
        } else if let Some((process, before)) = self.scope.process().zip(process_before) {
            process.used_since(before)
        } else {
            Some(Used::by_host(&interval))
        };
        let used = used.map(Used::without_own);
        let mut guests = interval.guest_events();
        if let Some(time) = guests.get_mut(&Event::GuestSecond).filter(|_| is_part) {
            // So is this: any part of it may be the recorded work's.
            *time = Estimate::new(0.0, 0.0, time.upper);
        }
        let is_complete = self.session.unwaited_exits() == unwaited;
        Ok(self.settle(&interval, used, is_complete, guests))
    }

    fn schedule(&mut self, before: &Reading) -> Result<Schedule<'_>, Error> {
        let cpus = before.counters.cpus.len();
        Schedule::start(
            &mut self.session,
            &mut self.scope,
            &mut self.detail,
            cpus,
            self.exact,
        )
    }

    fn settle(
        &self,
        interval: &Interval,
        used: Option<Used>,
        is_complete: bool,
        guests: Events,
    ) -> Run {
        let work = Work {
            // An exact run's one window saw all of it.
            used: used.filter(|_| !self.exact),
            owners: BTreeMap::new(),
            is_complete,
            is_whole_host: matches!(self.scope, Scope::Host),
            fallback_owner: OWNER,
        };
        let account = self.session.account(interval, &work);
        let mut counts = account.usage.total.clone();
        counts.extend(guests);
        let cpu_seconds = Seconds(Event::CpuSecond.value_in(&counts));
        Run {
            exit_status: 0,
            bill: Bill::of_run(&counts, &self.profile, interval.wall_seconds),
            overhead_seconds: account.sampler_seconds + account.probe_seconds,
            kernel_seconds: kernel_seconds(&account, self.session.costs(), cpu_seconds),
            counts,
        }
    }
}
