//! When the windows and the sampler run during one run.

use std::time::Duration;

use mitax_model::budget::LONGEST_WINDOW_SECONDS;
use mitax_model::probe_cost::ProbeCosts;

use super::Scope;
use crate::Error;
use crate::instruments::Instruments;
use crate::observer::Observer;
use crate::probes::{Attachment, OpenWindow};
use crate::system::monotonic_seconds;

pub const OWNER: &str = "recorded";
/// A command's start is unlike the rest of it, so it is counted whole and says little of the rest.
const START_SECONDS: f64 = 0.02;
const START_WEIGHT: f64 = 0.01;
/// Slots grow with the run, so that a short one has enough windows and a long one is left in peace.
const SHORTEST_SLOT_SECONDS: f64 = 0.025;
const MOST_WINDOW_SHARE: f64 = 0.2;
const LONGEST_SLOT_SECONDS: f64 = 1.0;
const SLOTS_SO_FAR: f64 = 20.0;
/// The sampler starts at this share of a CPU, and halves it after each so many samples.
const FIRST_SAMPLER_SHARE: f64 = 0.05;
const SAMPLES_PER_HALVING: f64 = 25_000.0;
/// These two keep the ring from filling.
const MOST_SAMPLES_PER_SECOND: f64 = 50_000.0;
const COLLECT_SECONDS: f64 = 0.1;
const LONGEST_PERIOD_SECONDS: f64 = 0.01;

pub struct Watch<'a> {
    instruments: &'a mut Instruments,
    scope: &'a mut Scope,
    exact: bool,
    first_window: Option<OpenWindow>,
    observer: Observer,
    sampler: Option<Attachment>,
    period_seconds: f64,
    next_halving: f64,
    slot_seconds: f64,
}

fn namer(scope: &mut Scope) -> impl FnMut(u64, f64) -> Option<String> {
    scope.begin_batch();
    |owner, _samples| scope.includes(owner).then(|| OWNER.to_owned())
}

impl<'a> Watch<'a> {
    /// Returns with the first window open.
    pub fn start(
        instruments: &'a mut Instruments,
        scope: &'a mut Scope,
        costs: ProbeCosts,
        cpus: usize,
        exact: bool,
    ) -> Result<Self, Error> {
        let affordable = costs
            .sample_seconds
            .map_or(LONGEST_PERIOD_SECONDS, |cost| cost / FIRST_SAMPLER_SHARE);
        let mut watch = Self {
            instruments,
            scope,
            exact,
            first_window: None,
            observer: Observer::new(costs),
            sampler: None,
            period_seconds: affordable.max(cpus as f64 / MOST_SAMPLES_PER_SECOND),
            next_halving: SAMPLES_PER_HALVING,
            slot_seconds: SHORTEST_SLOT_SECONDS,
        };
        watch.observer.evidence.owner(OWNER);
        watch.restart_sampler();
        watch.first_window = watch.open_window();
        if exact && watch.first_window.is_none() {
            let cause = "--exact needs the probes, and they are down";
            return Err(Error::Probe(cause.to_owned()));
        }
        Ok(watch)
    }

    /// `poll` waits for the run's end, for no longer than it is told.
    pub fn until<End>(
        mut self,
        started_at: f64,
        least_length: Duration,
        mut poll: impl FnMut(Duration) -> Result<Option<End>, Error>,
    ) -> Result<(End, Observer), Error> {
        let first_seconds = if self.exact {
            f64::INFINITY
        } else {
            START_SECONDS
        };
        let mut exit = self.wait(&mut poll, started_at + first_seconds)?;
        let first = self.first_window.take();
        self.close_window(first, START_SECONDS * START_WEIGHT);
        let mut slot_start = monotonic_seconds();
        loop {
            let length = (slot_start - started_at).max(least_length.as_secs_f64());
            self.slot_seconds =
                (length / SLOTS_SO_FAR).clamp(SHORTEST_SLOT_SECONDS, LONGEST_SLOT_SECONDS);
            let window_seconds =
                (self.slot_seconds * MOST_WINDOW_SHARE).min(LONGEST_WINDOW_SECONDS);
            let opens_at = slot_start + fastrand::f64() * (self.slot_seconds - window_seconds);
            if exit.is_none() {
                exit = self.wait(&mut poll, opens_at)?;
            }
            if let Some(exit) = exit {
                return Ok((exit, self.finish()));
            }
            self.restart_sampler();
            let window = self.open_window();
            exit = self.wait(&mut poll, monotonic_seconds() + window_seconds)?;
            self.close_window(window, self.slot_seconds);
            slot_start = monotonic_seconds().max(slot_start + self.slot_seconds);
        }
    }

    /// `None` if the run is still going at the deadline.
    fn wait<End>(
        &mut self,
        poll: &mut impl FnMut(Duration) -> Result<Option<End>, Error>,
        deadline: f64,
    ) -> Result<Option<End>, Error> {
        loop {
            let left = (deadline - monotonic_seconds()).max(0.0);
            let end = poll(Duration::from_secs_f64(left.min(COLLECT_SECONDS)))?;
            if end.is_some() || left <= COLLECT_SECONDS {
                return Ok(end);
            }
            self.collect();
        }
    }

    fn collect(&mut self) {
        self.observer
            .collect_samples(self.instruments, self.slot_seconds, &mut namer(self.scope));
        if self.observer.ticks > self.next_halving && self.period_seconds < LONGEST_PERIOD_SECONDS {
            self.next_halving += SAMPLES_PER_HALVING;
            self.period_seconds *= 2.0;
            self.restart_sampler();
        }
    }

    fn restart_sampler(&mut self) {
        self.sampler = None;
        self.sampler = (self.instruments.probes.as_mut())
            .and_then(|probes| probes.start_sampler(self.period_seconds));
    }

    fn open_window(&mut self) -> Option<OpenWindow> {
        self.collect();
        self.instruments.probes.as_mut()?.open_window()
    }

    fn close_window(&mut self, open: Option<OpenWindow>, represented_seconds: f64) {
        if let (Some(probes), Some(open)) = (&mut self.instruments.probes, open)
            && let Some(window) = probes.close_window(open)
        {
            self.observer.evidence.probed = probes.counted_events();
            self.observer
                .add_window(&window, represented_seconds, &mut namer(self.scope));
        }
    }

    fn finish(mut self) -> Observer {
        self.sampler = None;
        self.observer
            .collect_samples(self.instruments, self.slot_seconds, &mut namer(self.scope));
        self.observer
    }
}
