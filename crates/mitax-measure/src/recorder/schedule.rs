//! When the windows and the sampler run during one run.

use std::time::Duration;

use mitax_model::stats::{Count, Seconds};
use mitax_model::tax::snapshot::Probe;

use super::detail::Detail;
use super::scope::{OWNER, Scope};
use crate::Error;
use crate::budget::{LONGEST_WINDOW_SECONDS, STALLED_WINDOW};
use crate::session::{Session, Sighting};
use crate::sources::clocks::{duration, monotonic_seconds};
use crate::sources::probes::Wanted;
use crate::sources::sample_plan::SamplePlan;

/// A command's start is unlike the rest of it, so it is counted whole and says little of the rest.
const START_SECONDS: Seconds = Seconds(0.02);
const START_WEIGHT: f64 = 0.01;
/// Slots grow with the run, so that a short one has enough windows and a long one is left in peace.
const SHORTEST_SLOT_SECONDS: Seconds = Seconds(0.025);
const MOST_WINDOW_SHARE: f64 = 0.2;
const LONGEST_SLOT_SECONDS: Seconds = Seconds(1.0);
const SLOTS_SO_FAR: f64 = 20.0;
/// The sampler starts at this share of a CPU, and halves it after each so many samples.
const FIRST_SAMPLER_SHARE: f64 = 0.05;
const SAMPLES_PER_HALVING: Count = Count(25_000.0);
/// Bounds the size of the ring.
const MOST_SAMPLES_PER_SECOND: f64 = 50_000.0;
const COLLECT_SECONDS: Seconds = Seconds(0.1);
/// Nothing is collected while probes attach, which takes a while on every CPU.
const LONGEST_UNREAD_SECONDS: Seconds = Seconds(1.0);
/// A sample with its stacks takes ten times the room.
const MOST_STACKS_PER_SECOND: f64 = MOST_SAMPLES_PER_SECOND / 10.0;
const LONGEST_PERIOD_SECONDS: Seconds = Seconds(0.01);
/// Beyond these, each CPU puts off the next start of the sampler by so long.
const FEW_CPUS: usize = 4;
const ONE_PERIOD_SECONDS_PER_CPU: Seconds = Seconds(0.025);
/// A tick that comes within a timer's slack fires that timer too. Work that it wakes then starts just
/// after a tick, and is sampled fairly only if it is over before the next. This is the usual slack.
const TIMER_SLACK_SECONDS: Seconds = Seconds(50e-6);
/// Work that runs for so many slacks after each wake-up is hardly biased.
const LONG_STINT_SLACKS: f64 = 10.0;

pub struct Schedule<'a> {
    session: &'a mut Session,
    scope: &'a mut Scope,
    detail: &'a mut Detail,
    exact: bool,
    period_seconds: Seconds,
    next_halving: Count,
    slot_seconds: Seconds,
    /// Each start of the sampler gives it another period, and takes a while on every CPU.
    seconds_with_one_period: Seconds,
    next_period_at: Seconds,
}

fn most_per_second(has_stacks: bool) -> f64 {
    if has_stacks {
        MOST_STACKS_PER_SECOND
    } else {
        MOST_SAMPLES_PER_SECOND
    }
}

pub fn most_unread_samples(has_stacks: bool) -> Count {
    Count(most_per_second(has_stacks) * LONGEST_UNREAD_SECONDS.0)
}

fn namer(scope: &mut Scope) -> impl FnMut(Sighting) -> Option<String> {
    scope.begin_batch();
    |seen| scope.includes(seen.owner).then(|| OWNER.to_owned())
}

impl<'a> Schedule<'a> {
    /// Returns with the first window open.
    pub fn start(
        session: &'a mut Session,
        scope: &'a mut Scope,
        detail: &'a mut Detail,
        cpus: usize,
        exact: bool,
    ) -> Result<Self, Error> {
        let affordable = (session.costs().sample_seconds).map_or(LONGEST_PERIOD_SECONDS, |cost| {
            cost * FIRST_SAMPLER_SHARE.recip()
        });
        let most_per_second = most_per_second(detail.frames.is_some());
        session.begin_run(OWNER);
        detail.begin_run();
        let mut schedule = Self {
            session,
            scope,
            detail,
            exact,
            period_seconds: affordable.max(Seconds(cpus as f64 / most_per_second)),
            next_halving: SAMPLES_PER_HALVING,
            slot_seconds: SHORTEST_SLOT_SECONDS,
            seconds_with_one_period: ONE_PERIOD_SECONDS_PER_CPU
                * cpus.saturating_sub(FEW_CPUS) as f64,
            next_period_at: Seconds::ZERO,
        };
        schedule.open_window();
        let mut counting = Wanted::ALL
            .probes()
            .filter(|&it| it != Probe::Sampler && it != Probe::TlbFlush);
        if let Some(down) = counting.find(|&it| exact && !schedule.session.is_up(it)) {
            return Err(Error::Probe(format!(
                "--exact needs the probes, and {down} is down"
            )));
        }
        Ok(schedule)
    }

    /// `poll` waits for the run's end, for no longer than it is told.
    pub fn until<End>(
        mut self,
        started_at: Seconds,
        least_length: Duration,
        mut poll: impl FnMut(Duration) -> Result<Option<End>, Error>,
    ) -> Result<End, Error> {
        let first_seconds = if self.exact {
            Seconds(f64::INFINITY)
        } else {
            START_SECONDS
        };
        let mut exit = self.wait(&mut poll, started_at + first_seconds)?;
        self.close_window(START_SECONDS * START_WEIGHT);
        let mut slot_start = monotonic_seconds();
        loop {
            let length = (slot_start - started_at).max(Seconds(least_length.as_secs_f64()));
            self.slot_seconds = (length * SLOTS_SO_FAR.recip())
                .max(SHORTEST_SLOT_SECONDS)
                .min(LONGEST_SLOT_SECONDS);
            let window_seconds =
                (self.slot_seconds * MOST_WINDOW_SHARE).min(LONGEST_WINDOW_SECONDS);
            let opens_at = slot_start + (self.slot_seconds - window_seconds) * fastrand::f64();
            if exit.is_none() {
                exit = self.wait(&mut poll, opens_at)?;
            }
            if let Some(exit) = exit {
                self.session.detach();
                self.collect_samples();
                return Ok(exit);
            }
            self.open_window();
            exit = self.wait(&mut poll, monotonic_seconds() + window_seconds)?;
            self.close_window(self.slot_seconds);
            slot_start = monotonic_seconds().max(slot_start + self.slot_seconds);
        }
    }

    /// `None` if the run is still going at the deadline.
    fn wait<End>(
        &mut self,
        poll: &mut impl FnMut(Duration) -> Result<Option<End>, Error>,
        deadline: Seconds,
    ) -> Result<Option<End>, Error> {
        loop {
            let left = deadline - monotonic_seconds();
            let end = poll(duration(left.min(COLLECT_SECONDS)))?;
            if end.is_some() || left <= COLLECT_SECONDS {
                return Ok(end);
            }
            self.collect_and_thin_out();
        }
    }

    fn collect_samples(&mut self) {
        (self.session).collect_samples(self.slot_seconds, &mut namer(self.scope));
        let seen = self.session.take_sightings();
        self.detail
            .add(seen.filter(|it| self.scope.includes(it.sighting.owner)));
    }

    fn collect_and_thin_out(&mut self) {
        self.collect_samples();
        if self.session.ticks() > self.next_halving && self.period_seconds < LONGEST_PERIOD_SECONDS
        {
            self.next_halving += SAMPLES_PER_HALVING;
            self.sample_every(self.period_seconds * 2.0);
        }
    }

    fn sample_every(&mut self, period_seconds: Seconds) {
        self.period_seconds = period_seconds;
        self.session
            .restart_sampler(SamplePlan::every(period_seconds));
    }

    fn open_window(&mut self) {
        if monotonic_seconds() >= self.next_period_at {
            self.sample_every(self.period_seconds);
            self.next_period_at = monotonic_seconds() + self.seconds_with_one_period;
        }
        self.collect_and_thin_out();
        self.session.open_window(if self.exact {
            Duration::MAX
        } else {
            STALLED_WINDOW
        });
    }

    fn close_window(&mut self, represented_seconds: Seconds) {
        (self.session).close_window(represented_seconds, &mut namer(self.scope));
        let stint = self.session.seconds_between_sleeps(OWNER);
        if let Some(stint) = stint.filter(|&it| it < TIMER_SLACK_SECONDS * LONG_STINT_SLACKS) {
            let fair = (TIMER_SLACK_SECONDS + stint) * 2.0;
            if self.period_seconds < fair * 0.75 {
                self.sample_every(fair);
            }
        }
    }
}

/// A run that fails leaves nothing attached.
impl Drop for Schedule<'_> {
    fn drop(&mut self) {
        self.session.detach();
    }
}
