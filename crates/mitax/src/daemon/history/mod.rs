//! Adds the daemon's snapshots to the history, and judges the last update.

#[cfg(test)]
mod tests;

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use anyhow::bail;
use mitax_measure::{MonitorRequest, SETTLING_SECONDS};
use mitax_model::analysis::history::MIN_PERIOD;
use mitax_model::analysis::update::{History, Update};
use mitax_model::cost::Verdict;
use mitax_model::pricing::Profile;
use mitax_model::stats::Seconds;
use mitax_model::tax::snapshot::Snapshot;
use tracing::{info, warn};

use crate::render::HistoryStatus;
use crate::render::view::describe;
use crate::storage::history::{DEFAULT_DIRECTORY, Store};

/// A crash loses at most this much. A young entry is saved sooner, whenever its age has doubled.
const MAX_SECONDS_UNSAVED: Seconds = Seconds(900.0);

pub struct HistoryTracker {
    history: History,
    store: Option<Store>,
    boot_id: String,
    /// The last snapshot that was added, and its time.
    added: Option<(Snapshot, Instant)>,
    /// The time when the latest snapshot came, whether it was added or not.
    tracked_at: Instant,
    unsaved_seconds: Seconds,
    saved_profile: Option<Arc<Profile>>,
    status: HistoryStatus,
}

impl HistoryTracker {
    /// Opens the history. It fails only if the user named the directory and another daemon holds
    /// it.
    pub fn open(named: Option<&Path>) -> anyhow::Result<Self> {
        let directory = named.unwrap_or(Path::new(DEFAULT_DIRECTORY));
        let (store, entries) = match Store::open(directory) {
            Ok((store, entries)) => (Some(store), entries),
            Err(error) => {
                let is_taken = error.kind() == ErrorKind::WouldBlock;
                let cause = if is_taken {
                    "another mitax is using it".to_owned()
                } else {
                    error.to_string()
                };
                if is_taken && named.is_some() {
                    let directory = directory.display();
                    bail!(
                        "cannot use {directory}: {cause}; stop that one, or choose another with --state-dir"
                    );
                }
                warn!(
                    ?directory,
                    cause,
                    "cannot keep a history; measuring goes on. Restart with a --state-dir that works"
                );
                (None, Vec::new())
            }
        };
        Ok(Self {
            history: History { entries },
            store,
            boot_id: procfs::sys::kernel::random::boot_id().unwrap_or_default(),
            added: None,
            tracked_at: Instant::now(),
            unsaved_seconds: Seconds::ZERO,
            saved_profile: None,
            status: HistoryStatus::default(),
        })
    }

    pub fn track(&mut self, snapshot: &Snapshot) -> HistoryStatus {
        self.track_at(snapshot, Instant::now(), unix_seconds())
    }

    /// Returns whether the basket should be timed more. An update needs that now, and any other
    /// boot by the time that it is a baseline.
    pub fn request(&self) -> MonitorRequest {
        let update = self.status.update.as_ref();
        let is_judged = update.is_some_and(|it| it.slowdown.is_some());
        let needs_baskets = self.history.entries.last().is_some_and(|current| {
            !current.baskets.are_enough()
                && (is_judged || current.seconds_since_start > SETTLING_SECONDS)
        });
        MonitorRequest { needs_baskets }
    }

    fn track_at(&mut self, snapshot: &Snapshot, now: Instant, wall: u64) -> HistoryStatus {
        self.tracked_at = now;
        let is_due = match self.seconds_to(snapshot, now) {
            None => {
                self.enter(snapshot, now, wall);
                true
            }
            Some(seconds) => {
                let is_timed_anew = self
                    .history
                    .current()
                    .is_some_and(|it| it.add_timings(snapshot));
                (seconds >= MIN_PERIOD && self.add(snapshot, now, wall)) || is_timed_anew
            }
        };
        if self.notice_acceptance() || is_due {
            self.save();
            self.judge();
        }
        self.save_calibration(snapshot);
        HistoryStatus {
            is_saved: self.store.as_ref().is_some_and(Store::is_saved),
            ..self.status.clone()
        }
    }

    pub fn close(mut self, last: &Snapshot) {
        // The snapshot lacks the work since the last interval, so that time must not count either.
        let now = self.tracked_at;
        if self.seconds_to(last, now).is_some() {
            self.add(last, now, unix_seconds());
        }
        self.save();
        if let Some(store) = self.store {
            store.close();
        }
    }

    /// Returns the time since the last added snapshot, or `None` if `snapshot` does not continue
    /// it.
    fn seconds_to(&self, snapshot: &Snapshot, now: Instant) -> Option<Seconds> {
        let (added, at) = self.added.as_ref()?;
        let is_same = added.host.fingerprint == snapshot.host.fingerprint;
        (is_same && snapshot.continues(added)).then(|| Seconds::from(now - *at))
    }

    fn enter(&mut self, snapshot: &Snapshot, now: Instant, wall: u64) {
        if self.unsaved_seconds > Seconds::ZERO {
            self.save();
        }
        let host = match &self.store {
            Some(store) => store.keyed(snapshot.host.clone()),
            None => snapshot.host.clone(),
        };
        let dropped = self.history.enter(&host, &self.boot_id, wall);
        let current = self.history.current().expect("one was just entered");
        current.add_timings(snapshot);
        if let Some(store) = &self.store {
            for id in dropped {
                store.remove(&id);
            }
            if !current.accepted {
                store.withdraw_acceptance(&current.id);
            }
        }
        self.added = Some((snapshot.clone(), now));
    }

    /// Adds the time since the last snapshot, and returns whether it is time to save and judge.
    fn add(&mut self, snapshot: &Snapshot, now: Instant, wall: u64) -> bool {
        let verdict = self.status.update.as_ref().and_then(Update::verdict);
        let (Some((earlier, at)), Some(current)) = (self.added.take(), self.history.current())
        else {
            return false;
        };
        let (seconds, was_measured) = (Seconds::from(now - at), current.is_measured());
        current.add(&earlier, snapshot, seconds, wall);
        self.added = Some((snapshot.clone(), now));
        self.unsaved_seconds += seconds;
        self.unsaved_seconds >= (current.seconds_since_start * 0.5).min(MAX_SECONDS_UNSAVED)
            || was_measured != current.is_measured()
            || (current.is_measured() && verdict == Some(Verdict::Measuring))
            || self.store.as_ref().is_some_and(|store| !store.is_saved())
    }

    fn notice_acceptance(&mut self) -> bool {
        let (Some(store), Some(current)) = (&self.store, self.history.current()) else {
            return false;
        };
        let is_new =
            current.baseline.is_some() && !current.accepted && store.is_accepted(&current.id);
        current.accepted |= is_new;
        is_new
    }

    fn save(&mut self) {
        if let (Some(store), Some(current)) = (&self.store, self.history.current()) {
            store.save(current);
        }
        self.unsaved_seconds = Seconds::ZERO;
    }

    fn save_calibration(&mut self, snapshot: &Snapshot) {
        if self.saved_profile != snapshot.profile
            && let Some(profile) = &snapshot.profile
            && let (Some(store), Some(current)) = (&self.store, self.history.current())
        {
            store.save_calibration(&current.id, profile);
            self.saved_profile = Some(profile.clone());
        }
    }

    fn judge(&mut self) {
        let verdict = |update: &Update| (update.state, update.verdict());
        let known = self.status.update.as_ref().map(verdict);
        self.status = HistoryStatus::new(&self.history.entries);
        match &self.status.update {
            Some(update) if known == Some(verdict(update)) => {}
            Some(update) if update.is_open() => {
                warn!(state = %update.state, "{}", describe(update));
            }
            Some(update) => info!(state = %update.state, "{}", describe(update)),
            None => {}
        }
    }
}

fn unix_seconds() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .map_or(0, |since| since.as_secs())
}
