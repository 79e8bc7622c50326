//! Measures one command and its descendants, or a cgroup or the whole host for a while.

mod account;
mod reaper;
mod scope;
mod watch;

use std::process::Command;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;
use std::{io, thread};

use mitax_host::{Roots, counters, kvm};
use mitax_model::probe_cost::ProbeCosts;
use mitax_model::profile::Profile;
use mitax_model::recording::Run;
use tracing::warn;

use self::account::{Account, Used};
pub use self::scope::{Cgroup, Scope};
use self::watch::Watch;
use crate::Error;
use crate::free_counters::guest_events;
use crate::instruments::{Instruments, read_host_for};
use crate::probes::{Attachment, Probes, Wanted};
use crate::system::{
    ChildUsage, keep_perf_events_from_children, monotonic_seconds, process_cpu_seconds,
    raise_descriptor_limit,
};

pub struct Recorder {
    roots: Roots,
    scope: Scope,
    exact: bool,
    instruments: Instruments,
    profile: Profile,
    _following: Option<Attachment>,
}

impl Recorder {
    /// With a `profile`, it does not calibrate.
    pub fn start(
        roots: &Roots,
        scope: Scope,
        exact: bool,
        reference: Option<&Profile>,
        profile: Option<Profile>,
    ) -> Result<Self, Error> {
        let host = read_host_for(roots, reference)?;
        let follow_command = matches!(scope, Scope::Command);
        if !follow_command {
            // A command would inherit the higher limit.
            raise_descriptor_limit();
        }
        let wanted = Wanted {
            windows: true,
            sampler: true,
            follow_command,
        };
        let mut instruments = Instruments::load(roots, &host, wanted);
        let profile = match profile {
            Some(given) => {
                given.check_as_own(&host).map_err(Error::Profile)?;
                Profile::new(host, given.measurements, reference)
            }
            None => instruments.profile(host, reference)?,
        };
        let probes = instruments.probes.as_mut().filter(|_| follow_command);
        let following = probes.map(Probes::follow_children);
        Ok(Self {
            roots: roots.clone(),
            scope,
            exact,
            _following: following.transpose().map_err(Error::Probe)?,
            instruments,
            profile,
        })
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// For [`Scope::Command`].
    pub fn run(&mut self, command: &mut Command) -> Result<Run, Error> {
        let counters_before = counters::read(&self.roots)?;
        let usage_before = ChildUsage::now();
        let watch = self.watch(counters_before.cpus.len())?;
        keep_perf_events_from_children();
        let started_at = monotonic_seconds();
        let exited = reaper::spawn(command)?;
        let (exit, observer) = watch.until(started_at, Duration::ZERO, |most| {
            match exited.recv_timeout(most) {
                Ok(exit) => exit.map(Some).map_err(Error::Wait),
                Err(RecvTimeoutError::Timeout) => Ok(None),
                Err(error) => Err(Error::Wait(io::Error::other(error))),
            }
        })?;
        if exit.left_running {
            warn!("the command left processes running, and they are counted only up to its exit");
        }
        let account = Account {
            used: Some(ChildUsage::now().since(usage_before).into()),
            // The kernel's accounts miss a descendant until it ends.
            is_complete: !exit.left_running,
            is_exact: self.exact,
            is_whole_host: false,
            guests: account::guests_of_command(exit.ran_guests),
            host: counters::read(&self.roots)?.since(&counters_before),
            wall_seconds: exit.time - started_at,
        };
        Ok(account.settle(observer, exit.status, &self.profile))
    }

    /// For the other scopes. `may_go_on` is told the share that has passed, ten times a second.
    pub fn observe(
        &mut self,
        duration: Duration,
        mut may_go_on: impl FnMut(f64) -> bool,
    ) -> Result<Run, Error> {
        let (counters_before, kvm_before) = (counters::read(&self.roots)?, kvm::read(&self.roots));
        let cgroup_before = self.scope.cgroup().map(Cgroup::read);
        let (started_at, own_before) = (monotonic_seconds(), process_cpu_seconds());
        let elapsed = || Duration::from_secs_f64(monotonic_seconds() - started_at);
        let watch = self.watch(counters_before.cpus.len())?;
        let ((), observer) = watch.until(monotonic_seconds(), duration, |most| {
            thread::sleep(most.min(duration.saturating_sub(elapsed())));
            let share = elapsed().div_duration_f64(duration);
            Ok((share >= 1.0 || !may_go_on(share)).then_some(()))
        })?;

        let host = counters::read(&self.roots)?.since(&counters_before);
        let own_seconds = process_cpu_seconds() - own_before;
        let (used, kvm) = if let Some((cgroup, before)) = self.scope.cgroup().zip(cgroup_before) {
            (cgroup.used_since(before, own_seconds), None)
        } else {
            let kvm = kvm::read(&self.roots).zip(kvm_before);
            let kvm = kvm.map(|(now, before)| now.since(&before));
            (Some(Used::by_host(&host, own_seconds)), kvm)
        };
        let account = Account {
            used,
            is_complete: true,
            is_exact: self.exact,
            is_whole_host: matches!(self.scope, Scope::Host),
            guests: guest_events(&host, kvm),
            wall_seconds: elapsed().as_secs_f64(),
            host,
        };
        Ok(account.settle(observer, 0, &self.profile))
    }

    fn watch(&mut self, cpus: usize) -> Result<Watch<'_>, Error> {
        let costs = ProbeCosts::from(&self.profile.measurements);
        Watch::start(
            &mut self.instruments,
            &mut self.scope,
            costs,
            cpus,
            self.exact,
        )
    }
}
