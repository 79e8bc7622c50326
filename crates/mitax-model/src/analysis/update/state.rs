//! Gives the verdict on one entry of the history.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::baseline::{baseline_of, is_accepted};
use super::{Causes, Compared, Difference, Effect, Slowdown, live_calls};
use crate::analysis::history::Entry;
use crate::cost::{Lack, Pair, Verdict, Workload};
use crate::stats::Seconds;

/// A boot that has run so long gets a verdict on the baskets that it has.
const MAX_MEASURING: Seconds = Seconds(210.0);

/// Where an update stands. Once it is measured, this is the verdict on the mitigations' part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum UpdateState {
    NoBaseline,
    Measuring,
    Unchanged,
    Inconclusive,
    Improved,
    /// Something changed whose cost mitax cannot give.
    Check,
    Regressed,
    Accepted,
    RolledBack,
}

impl UpdateState {
    fn judged(effect: &Effect, difference: &Difference) -> Self {
        match Verdict::of(effect.rise) {
            Verdict::Slower => Self::Regressed,
            _ if effect.has_unknowns() || difference.may_cost_unseen() => Self::Check,
            Verdict::Faster => Self::Improved,
            Verdict::Unchanged => Self::Unchanged,
            Verdict::Inconclusive => Self::Inconclusive,
            Verdict::Measuring => Self::Measuring,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Update {
    pub state: UpdateState,
    pub kernel: String,
    /// When the fingerprint took over, in Unix seconds.
    pub since: u64,
    pub change: Option<Difference>,
    pub effect: Option<Effect>,
    /// The whole change, or `None` where there is nothing to judge or `lacks` says what is missing.
    #[serde(default)]
    pub slowdown: Option<Slowdown>,
    #[serde(default)]
    pub lacks: Option<Lack>,
}

impl Update {
    /// Judges the last entry against its baseline, if there is an entry.
    pub fn latest(entries: &[Entry]) -> Option<Self> {
        Some(Self::of(entries.last()?, entries))
    }

    pub fn of(entry: &Entry, entries: &[Entry]) -> Self {
        let Some(baseline) = baseline_of(entry, entries) else {
            return Self::without_effect(UpdateState::NoBaseline, entry, None);
        };
        if baseline.id == entry.id {
            Self::without_effect(UpdateState::RolledBack, entry, None)
        } else if is_accepted(entry) {
            let change = Difference::between(&baseline.host, &entry.host);
            Self::without_effect(UpdateState::Accepted, entry, Some(change))
        } else {
            Self::between(baseline, entry)
        }
    }

    pub fn between(before: &Entry, after: &Entry) -> Self {
        if !before.is_measured() {
            return Self::without_effect(UpdateState::NoBaseline, after, None);
        }
        let change = Difference::between(&before.host, &after.host);
        let [old, new] = &[before, after].map(Workload::from);
        let pair = Pair::new(&old.machine, &new.machine);
        let compared = Compared::new(&pair, old, Some(new));
        let effect = Effect::new(&compared).filter(|_| after.is_measured());
        let slowdown = slowdown(&compared, effect.as_ref(), [old, new], is_measuring(after));
        let state = match &effect {
            _ if !after.is_measured() => UpdateState::Measuring,
            Some(effect) => UpdateState::judged(effect, &change),
            None => UpdateState::Check,
        };
        Self {
            effect,
            lacks: slowdown.as_ref().err().copied(),
            slowdown: slowdown.ok(),
            ..Self::without_effect(state, after, Some(change))
        }
    }

    /// Whether it has a cost that nobody has accepted yet.
    pub fn is_open(&self) -> bool {
        matches!(self.state, UpdateState::Regressed | UpdateState::Check)
            || self.verdict() == Some(Verdict::Slower)
    }

    /// Returns the verdict on the whole change, whatever its cause.
    pub fn verdict(&self) -> Option<Verdict> {
        self.slowdown.as_ref().map(Slowdown::verdict)
    }

    fn without_effect(state: UpdateState, entry: &Entry, change: Option<Difference>) -> Self {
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

/// Whether the boot is young and still lacks baskets.
fn is_measuring(entry: &Entry) -> bool {
    entry.seconds_since_start < MAX_MEASURING
        && !(entry.baskets.are_enough() && entry.is_measured())
}

fn slowdown(
    compared: &Compared,
    effect: Option<&Effect>,
    boots: [&Workload; 2],
    is_measuring: bool,
) -> Result<Slowdown, Lack> {
    let change = match compared.change.cpu {
        Err(lack @ (Lack::BaselineBasket | Lack::BaselineMix)) => return Err(lack),
        _ if is_measuring => return Ok(Slowdown::default()),
        change => change?,
    };
    let mut slowdown = Slowdown::new(compared)?;
    slowdown.causes = effect.map(|it| Causes::new(change, it, boots));
    for service in &mut slowdown.services {
        service.calls = live_calls::compare(&service.name, compared.pair, boots);
    }
    Ok(slowdown)
}
