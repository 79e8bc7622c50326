//! The verdict on one entry of the history.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::baseline::{baseline_of, is_accepted};
use super::significance::{is_fall, is_regression};
use super::{Change, Effect, Lack, Slowdown, Speed};
use crate::analysis::history::Entry;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    NoBaseline,
    Measuring,
    Unchanged,
    Improved,
    /// Something changed whose cost mitax cannot give.
    Check,
    Regressed,
    Accepted,
    RolledBack,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Update {
    pub state: State,
    pub kernel: String,
    /// When the fingerprint took over, in Unix seconds.
    pub since: u64,
    pub change: Option<Change>,
    pub effect: Option<Effect>,
    /// `None` where there is nothing to judge, or something is lacking.
    #[serde(default)]
    pub slowdown: Option<Slowdown>,
    #[serde(default)]
    pub lacks: Option<Lack>,
}

impl Update {
    /// The last entry against its baseline. `None` if there is no entry.
    pub fn latest(entries: &[Entry]) -> Option<Self> {
        Some(Self::of(entries.last()?, entries))
    }

    pub fn of(entry: &Entry, entries: &[Entry]) -> Self {
        let Some(baseline) = baseline_of(entry, entries) else {
            return Self::without_effect(State::NoBaseline, entry, None);
        };
        if baseline.id == entry.id {
            Self::without_effect(State::RolledBack, entry, None)
        } else if is_accepted(entry) {
            let change = Change::between(&baseline.host, &entry.host);
            Self::without_effect(State::Accepted, entry, Some(change))
        } else {
            Self::between(baseline, entry)
        }
    }

    pub fn between(before: &Entry, after: &Entry) -> Self {
        if !before.is_measured() {
            return Self::without_effect(State::NoBaseline, after, None);
        }
        let change = Change::between(&before.host, &after.host);
        let effect = after.is_measured().then(|| Effect::between(before, after));
        let slowdown = Slowdown::between(before, after, effect.iter().flatten().next());
        let state = match &effect {
            None => State::Measuring,
            Some(Some(effect)) if is_regression(effect.rise) => State::Regressed,
            Some(Some(effect)) if !effect.has_unknowns() && !change.may_cost_unseen() => {
                if is_fall(effect.rise) {
                    State::Improved
                } else {
                    State::Unchanged
                }
            }
            _ => State::Check,
        };
        Self {
            effect: effect.flatten(),
            lacks: slowdown.as_ref().err().copied(),
            slowdown: slowdown.ok(),
            ..Self::without_effect(state, after, Some(change))
        }
    }

    /// Whether it has a cost that nobody has accepted yet.
    pub fn is_open(&self) -> bool {
        matches!(self.state, State::Regressed | State::Check) || self.speed() == Some(Speed::Slower)
    }

    pub fn speed(&self) -> Option<Speed> {
        self.slowdown.as_ref().map(|slowdown| slowdown.state)
    }

    fn without_effect(state: State, entry: &Entry, change: Option<Change>) -> Self {
        Self {
            state,
            kernel: entry.host.kernel.clone(),
            since: entry.started_at,
            change,
            effect: None,
            slowdown: None,
            lacks: None,
        }
    }
}
