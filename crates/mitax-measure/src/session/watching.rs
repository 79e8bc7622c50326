//! Carries out the schedule, and keeps count of what that costs.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::os::fd::BorrowedFd;

use mitax_model::counting::Latencies;
use mitax_model::stats::Seconds;
use nix::poll::{PollFd, PollFlags, ppoll};
use tracing::warn;

use super::Session;
use super::observer::Namer;
use super::schedule::{Schedule, Step};
use super::spending::Spending;
use crate::sources::clocks::{duration, monotonic_seconds, thread_cpu_seconds};
use crate::sources::probes::Probes;

/// A window that no gap follows represents this share of a cycle, in case measuring pauses.
const GAPLESS_WEIGHT: f64 = 0.02;
/// The timing probes are not calibrated. They run twice in each syscall and read the clock, and so
/// are taken to cost this many times as much as counting it.
const TIMING_COST: f64 = 3.0;

impl Session {
    pub fn spending(&self) -> Spending {
        let probes = self.instruments.probes.as_ref();
        let detached = self.detached_at.map(|at| monotonic_seconds() - at);
        Spending {
            uncounted: self.spending.uncounted + detached.unwrap_or_default(),
            helper: probes.map(Probes::helper_cpu_seconds).unwrap_or_default(),
            ..self.spending
        }
    }

    pub fn is_counting(&self) -> bool {
        self.instruments
            .probes
            .as_ref()
            .is_some_and(Probes::is_counting)
    }

    /// Starts the sampler on each CPU that lacks it, and the counting if that is due.
    pub fn attach(&mut self, name: Namer) {
        self.collect_samples(name);
        self.sampler.cover(&mut self.instruments);
        self.tune_sampler();
        self.take_due_steps(name);
    }

    /// Watches until the clock reads `until`, which must be within about a second, or until `stop`
    /// can be read.
    pub fn watch(
        &mut self,
        until: Seconds,
        stop: Option<BorrowedFd>,
        name: Namer,
    ) -> ControlFlow<()> {
        if let Some(probes) = &mut self.instruments.probes
            && !probes.renew_lease()
        {
            self.read_window(true, name);
        }
        while monotonic_seconds() < until {
            let wake_at = self.schedule.deadline().map_or(until, |it| it.min(until));
            wait(self.instruments.probes.as_ref(), wake_at, stop)?;
            self.take_due_steps(name);
        }
        self.collect_samples(name);
        self.tune_sampler();
        ControlFlow::Continue(())
    }

    /// Brings the observation up to this moment, and goes on watching.
    pub fn catch_up(&mut self, name: Namer) {
        self.read_window(true, name);
        self.collect_samples(name);
    }

    /// Brings the observation up to this moment, and detaches all of the probes.
    pub fn detach(&mut self, name: Namer) {
        self.read_window(false, name);
        self.collect_samples(name);
        self.schedule.interrupt();
        self.sampler = super::Sampler::default();
        // Ticks that came in the meantime would be taken for calibration's.
        if let Some(probes) = &mut self.instruments.probes {
            probes.take_ticks();
        }
    }

    /// Notes that some time has passed with nothing attached.
    pub fn note_pause(&mut self) {
        self.observer.observation.has_gaps = true;
    }

    /// Times syscalls and switches for at most `length`, and returns them by owner. It is `None` if
    /// it must wait, because it would distort the window that is open.
    pub fn time_latencies(
        &mut self,
        length: Seconds,
        stop: Option<BorrowedFd>,
    ) -> Option<BTreeMap<u64, Latencies>> {
        if matches!(self.schedule, Schedule::Boosted { .. }) {
            return None;
        }
        let before = thread_cpu_seconds();
        let wait = |probes: &Probes| _ = wait(Some(probes), monotonic_seconds() + length, stop);
        let round = self
            .instruments
            .probes
            .as_mut()?
            .time_latencies(wait)
            .inspect_err(|cause| warn!(%cause, "cannot time syscalls and switches in this round"))
            .unwrap_or_default();
        self.spending.handling += thread_cpu_seconds() - before;
        let each = self.costs.for_budget()[0] * TIMING_COST;
        let costs = round.slowed.iter().map(|count| each * count.0);
        self.spending.probes += costs.clone().sum();
        self.spending.worst_probes += costs.fold(Seconds::ZERO, Seconds::max);
        Some(round.by_owner)
    }

    fn take_due_steps(&mut self, name: Namer) {
        let probes = self.instruments.probes.as_mut();
        let mut loans = probes.map_or(0, Probes::take_overdrafts);
        while let Some(step) = self
            .schedule
            .advance(monotonic_seconds(), loans, &self.budget)
        {
            match step {
                Step::Open { has_savings } => {
                    self.collect_samples(name);
                    self.open_window(has_savings);
                    // The loans were those of the last window.
                    loans = 0;
                }
                Step::Boost => {
                    self.read_window(true, name);
                    // That stretch was within its allowance, so no gap has to pay for it.
                    self.at_window_start = self.spending();
                }
                Step::Relax => self.collect_samples(name),
                Step::Close => self.close_window(name),
            }
            self.tune_sampler();
        }
    }

    fn open_window(&mut self, has_savings: bool) {
        self.at_window_start = self.spending();
        let (before, allowance) = (thread_cpu_seconds(), self.budget.allowance(has_savings));
        let (cpus, probes) = (&self.instruments.cpus, self.instruments.probes.as_mut());
        if probes.is_some_and(|it| it.open_window(cpus, allowance, &self.costs)) {
            (self.spending.uncounted, self.detached_at) = (self.at_window_start.uncounted, None);
        } else {
            self.schedule
                .begin_gap(monotonic_seconds(), Seconds::ZERO, &self.budget);
        }
        self.spending.handling += thread_cpu_seconds() - before;
    }

    fn close_window(&mut self, name: Namer) {
        let (windows, start) = (self.windows().len(), self.at_window_start);
        self.read_window(false, name);
        let spent = self.spending() - start;
        let in_kernel = spent.worst_probes + spent.worst_sampler;
        let cost = in_kernel + spent.handling + spent.helper + spent.processing;
        let gap = self
            .schedule
            .begin_gap(monotonic_seconds(), cost, &self.budget);
        self.observer.observation.has_gaps = true;
        if let Some(window) = self.observer.observation.windows.get_mut(windows) {
            window.represented_seconds = gap;
        }
    }

    fn read_window(&mut self, goes_on: bool, name: Namer) {
        let (before, cpus) = (thread_cpu_seconds(), &self.instruments.cpus);
        let probes = self.instruments.probes.as_mut();
        let Some(probes) = probes.filter(|it| it.is_counting()) else {
            return;
        };
        let allowance = goes_on.then(|| self.budget.allowance(false));
        let counts = probes.read_window(cpus, allowance, &self.costs);
        if !probes.is_counting() {
            self.detached_at = Some(monotonic_seconds());
            if goes_on {
                self.schedule.interrupt();
            }
        }
        if let Some(counts) = &counts {
            let costs = counts
                .tallies
                .iter()
                .map(|(.., it)| self.costs.within(it).value);
            let cost = Seconds(costs.sum());
            self.spending.probes += cost;
            self.spending.worst_probes += cost * counts.worst_cpu_share;
        } else {
            warn!("mitax stalled and lost its probes, so that time is estimated");
        }
        self.spending.handling += thread_cpu_seconds() - before;
        self.collect_samples(name);
        self.observer
            .add_window(counts, self.budget.cycle * GAPLESS_WEIGHT, name);
    }

    fn collect_samples(&mut self, name: Namer) {
        let before = thread_cpu_seconds();
        let ticks = self
            .observer
            .collect_samples(&mut self.instruments, &mut self.sampler, name);
        let cost = self.costs.sample_seconds.unwrap_or_default() * ticks.0;
        self.spending.ticks += ticks;
        self.spending.sampler += cost;
        self.spending.worst_sampler += cost * self.sampler.busiest_share();
        self.spending.processing += thread_cpu_seconds() - before;
    }

    fn tune_sampler(&mut self) {
        let (before, cost) = (thread_cpu_seconds(), self.costs.sample_seconds);
        let is_boosted = matches!(self.schedule, Schedule::Boosted { .. });
        self.sampler
            .tune(|cpus| self.budget.sample_period(cost, cpus, is_boosted));
        self.spending.handling += thread_cpu_seconds() - before;
    }
}

/// Sleeps until `until` or until the probes have something to report. Breaks if `stop` is readable.
fn wait(probes: Option<&Probes>, until: Seconds, stop: Option<BorrowedFd>) -> ControlFlow<()> {
    let signals = stop.into_iter().chain(probes.map(Probes::overdraft_signal));
    let mut signals: Vec<_> = signals
        .map(|it| PollFd::new(it, PollFlags::POLLIN))
        .collect();
    let timeout = duration(until - monotonic_seconds());
    // An interrupted wait is only a shorter one.
    let _ = ppoll(&mut signals, Some(timeout.into()), None);
    if stop.is_some() && signals[0].any() == Some(true) {
        ControlFlow::Break(())
    } else {
        ControlFlow::Continue(())
    }
}
