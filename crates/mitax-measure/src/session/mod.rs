//! One measuring session, for the daemon and for `record` alike. It owns the instruments, and all
//! that is attached to the kernel. Its user says when to look, and whose work counts.

mod account;
mod busy_time;
mod observer;
mod sampler;
mod sightings;
mod stand_in;

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use mitax_host::{Roots, read_host};
use mitax_model::counting::{ProbeCosts, Samples, TimedBasket};
use mitax_model::host::Host;
use mitax_model::mechanism::Event;
use mitax_model::pricing::Profile;
use mitax_model::stats::{Count, Seconds};
use mitax_model::tax::snapshot::Probe;

pub use self::account::{Account, Work};
pub use self::busy_time::Discrepancy;
pub use self::observer::Sighting;
use self::observer::{Namer, Observer};
use self::sampler::Sampler;
pub use self::sightings::{Addresses, Seen};
use crate::Error;
use crate::calibration::{self, Calibrated, FIRST_DEADLINE};
use crate::sources::counters::{Interval, Reading};
use crate::sources::cpus::Cpus;
use crate::sources::instruments::Instruments;
use crate::sources::probes::{Attachment, OpenWindow, Wanted, Window};
use crate::sources::sample_plan::SamplePlan;

pub struct Session {
    roots: Roots,
    instruments: Instruments,
    observer: Observer,
    window: Option<OpenWindow>,
    sampler: Option<Sampler>,
    following: Option<Attachment>,
}

impl Session {
    /// Loads the probes, and attaches none.
    pub fn new(roots: &Roots, host: &Host, wanted: Wanted, cpus: Cpus) -> Self {
        Self {
            roots: roots.clone(),
            instruments: Instruments::load(roots, host, wanted, cpus),
            observer: Observer::default(),
            window: None,
            sampler: None,
            following: None,
        }
    }

    pub fn is_up(&self, probe: Probe) -> bool {
        self.instruments.is_up(probe)
    }

    /// Calibration needs the probes to itself, so collect the last samples first.
    pub fn calibrate(&mut self, host: &Host, allowed: Duration) -> io::Result<Calibrated> {
        self.detach();
        calibration::run(&self.roots, host, &mut self.instruments, allowed)
    }

    /// Collect the last samples first, as for a whole calibration.
    pub fn time_basket(&mut self, host: &Host) -> io::Result<Option<TimedBasket>> {
        self.detach();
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
        &self.observer.costs
    }

    pub fn set_costs(&mut self, profile: &Profile) {
        self.observer.costs = ProbeCosts::from(&profile.measurements);
    }

    /// Marks the processes that `running` finds, and the children that they and this one start.
    pub fn follow(&mut self, running: impl FnOnce() -> Vec<u32>) -> Result<(), Error> {
        let following = (self.instruments.probes.as_mut()).map(|it| it.follow(running));
        self.following = following.transpose().map_err(Error::Probe)?;
        Ok(())
    }

    /// It grows whenever a followed task ends and its time goes to no parent's account.
    pub fn unwaited_exits(&self) -> Option<u64> {
        self.instruments.probes.as_ref()?.unwaited_exits()
    }

    /// Drops the evidence, and goes on watching the same work.
    pub fn begin_block(&mut self) {
        self.observer.clear();
    }

    /// Carries nothing over from earlier work. The owner gets its counts even if it is never seen.
    pub fn begin_run(&mut self, owner: &str) {
        self.observer = Observer::new(self.costs().clone());
        self.observer.evidence.owner(owner);
    }

    pub fn restart_sampler(&mut self, plan: SamplePlan) {
        // The old one goes first, so that no time is sampled twice.
        self.sampler = None;
        self.sampler = Sampler::start(&mut self.instruments, plan);
    }

    pub fn sample_plan(&self) -> Option<&SamplePlan> {
        self.sampler.as_ref().map(|it| &it.plan)
    }

    /// Stops the sampler, and abandons a window that is open.
    pub fn detach(&mut self) {
        (self.window, self.sampler) = (None, None);
    }

    /// Whether a CPU worked unsampled in `interval`, which is the time since the last call.
    pub fn sampler_missed_a_cpu(&mut self, interval: &Interval) -> bool {
        let running = self.sampler.as_mut().zip(self.instruments.probes.as_ref());
        running.is_some_and(|(sampler, probes)| sampler.missed_a_cpu(probes, &interval.counters))
    }

    /// Call right before each window, and often enough to keep the ring from filling. Returns the
    /// CPU time that taking these samples cost.
    pub fn collect_samples(&mut self, slot_seconds: Seconds, name: Namer) -> Seconds {
        let before = self.ticks();
        (self.observer).collect_samples(&mut self.instruments, slot_seconds, name);
        self.observer.sample_seconds() * (self.ticks() - before).0
    }

    /// False if no window can be had, because the probes are off or down.
    pub fn open_window(&mut self, longest: Duration) -> bool {
        self.window = self.instruments.open_window(longest);
        self.window.is_some()
    }

    /// The window stands for `represented_seconds` of the time around it.
    pub fn close_window(&mut self, represented_seconds: Seconds, name: Namer) -> Option<Window> {
        let window = self.instruments.close_window(self.window.take()?)?;
        self.observer.evidence.probed = self.instruments.probes.as_ref()?.counted_events();
        self.observer.add_window(&window, represented_seconds, name);
        Some(window)
    }

    /// Each owner's since the last call.
    pub fn take_samples(&mut self) -> BTreeMap<String, Samples> {
        std::mem::take(&mut self.observer.lately)
    }

    /// Call after each collection of samples.
    pub fn take_sightings(&mut self) -> impl Iterator<Item = Seen> + use<> {
        self.observer.sightings.take()
    }

    /// The fewest windows of this block or run that have met an owner with so much sampled time.
    pub fn fewest_windows(&self, least_seconds: Seconds) -> Option<usize> {
        let owners = self.observer.evidence.owners.values();
        let busy = owners.filter(|owner| owner.outside_windows.seconds() >= least_seconds);
        busy.map(|owner| owner.windows.len()).min()
    }

    /// The sampler's, in this block or run.
    pub fn ticks(&self) -> Count {
        self.observer.ticks
    }

    /// In this block or run.
    pub fn windows(&self) -> usize {
        self.observer.evidence.windows
    }

    /// How long `owner` works before its CPU goes idle, by the windows of this block or run.
    pub fn seconds_between_sleeps(&self, owner: &str) -> Option<Seconds> {
        const RECENT_WINDOWS: usize = 4;
        let windows = &self.observer.evidence.owners.get(owner)?.windows;
        let recent = || windows.iter().rev().take(RECENT_WINDOWS);
        let sleeps: f64 = recent().map(|window| window.counts[Event::IdleEntry]).sum();
        (sleeps > 0.0)
            .then(|| recent().map(|window| window.cpu_seconds).sum::<Seconds>() * sleeps.recip())
    }

    pub fn read_counters(&self) -> Result<Reading, Error> {
        Reading::now(&self.roots, &self.instruments.cpus)
    }

    /// Of this block or run so far, which is what `interval` must span.
    pub fn account(&self, interval: &Interval, work: &Work) -> Account<'_> {
        Account::of(&self.observer, interval, work)
    }
}

/// This host, if the reference can stand for it.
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
    Session::new(roots, &host, Wanted::ALL, Cpus::default()).profile(host, reference)
}
