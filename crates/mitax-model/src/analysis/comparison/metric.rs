//! Tests one series for a change, with Welch's t-test and Fieller's interval.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::{Better, Gate, MeasuredSeries, Side, folded};
use crate::stats::Mean;

const SIGNIFICANCE: f64 = 0.05;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    pub name: String,
    pub unit: Option<String>,
    pub better: Option<Better>,
    /// `before` and `after` are the means of the runs.
    pub before: f64,
    pub after: f64,
    pub before_runs: Vec<f64>,
    pub after_runs: Vec<f64>,
    /// The change as a fraction of `before`, or `None` if that is zero.
    pub change: Option<f64>,
    pub change_lower: Option<f64>,
    pub change_upper: Option<f64>,
    pub p_value: Option<f64>,
    pub verdict: Finding,
    /// The regression that a limit is checked against. Any loss from zero is infinite.
    #[serde(skip)]
    pub loss: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Finding {
    Worse,
    Better,
    /// `Higher` and `Lower` are for a metric with no better direction.
    Higher,
    Lower,
    #[strum(serialize = "not significant")]
    NotSignificant,
    /// There were too few runs for a test.
    Untested,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Incomparable {
    #[error("they have no metric in common: one starts with {0:?}, and the other with {1:?}")]
    Disjoint(String, String),
    #[error(
        "they have no command in common: give those that belong together the same --command-name"
    )]
    Commands,
    #[error("{name:?} is in {before:?} before and in {after:?} after: give both the same unit")]
    Unit {
        name: String,
        before: String,
        after: String,
    },
    #[error("one says that higher is better for {0:?}, and the other lower")]
    Direction(String),
}

impl Incomparable {
    pub(super) fn disjoint(before: &Side, after: &Side) -> Self {
        let mut all = before.series.iter().chain(&after.series);
        if all.all(|series| series.command.is_some()) {
            return Self::Commands;
        }
        let first = |side: &Side| side.series.iter().take(1).map(|it| &*it.name).collect();
        Self::Disjoint(first(before), first(after))
    }
}

impl Metric {
    /// Whether the runs differ, and only the bounds of their one calibration leave it in doubt.
    pub fn is_within_bounds(&self) -> bool {
        self.verdict == Finding::NotSignificant && self.p_value.is_some_and(|p| p < SIGNIFICANCE)
    }

    /// Returns `None` if either series is empty.
    pub(super) fn between(
        old: &MeasuredSeries,
        new: &MeasuredSeries,
    ) -> Result<Option<Self>, Incomparable> {
        check_alike(old, new)?;
        let (Some(before), Some(after)) = (Mean::of(&old.values), Mean::of(&new.values)) else {
            return Ok(None);
        };
        let better = old.better.or(new.better);
        let rise = after.value - before.value;
        let p_value = after.against(before).map(|test| test.p_value);
        let holds = |series: &MeasuredSeries, other: Mean| {
            // A range that both sides assume is wrong by as much on both.
            let bounds = if old.assumed == new.assumed {
                series.measured_bounds
            } else {
                series.bounds
            };
            bounds.is_some_and(|[lower, upper]| (lower..=upper).contains(&other.value))
        };
        let verdict = match (p_value, better) {
            (None, _) => Finding::Untested,
            (Some(SIGNIFICANCE..), _) => Finding::NotSignificant,
            _ if holds(old, after) || holds(new, before) => Finding::NotSignificant,
            (_, None) if rise > 0.0 => Finding::Higher,
            (_, None) => Finding::Lower,
            // The tax may only have moved to where it cannot be priced.
            _ if rise < 0.0 && !new.unpriced.is_subset(&old.unpriced) => Finding::Lower,
            (_, Some(better)) if (better == Better::Higher) == (rise > 0.0) => Finding::Better,
            _ => Finding::Worse,
        };
        let harm = better.map(|better| if better == Better::Lower { rise } else { -rise });
        let loss = harm.and_then(|harm| match old.gate {
            Gate::Relative if harm != 0.0 => Some(harm / before.value.abs()),
            Gate::Relative | Gate::Points => Some(harm),
            Gate::Exempt => None,
        });
        let interval = after.change_interval(before);
        Ok(Some(Self {
            name: old.name.clone(),
            unit: old.unit.clone().or_else(|| new.unit.clone()),
            better,
            before: before.value,
            after: after.value,
            before_runs: old.values.clone(),
            after_runs: new.values.clone(),
            change: after.change_from(before),
            change_lower: interval.map(|[lower, _]| lower),
            change_upper: interval.map(|[_, upper]| upper),
            p_value,
            verdict,
            loss,
        }))
    }
}

fn check_alike(old: &MeasuredSeries, new: &MeasuredSeries) -> Result<(), Incomparable> {
    if let (Some(before), Some(after)) = (&old.unit, &new.unit)
        && folded(before) != folded(after)
    {
        return Err(Incomparable::Unit {
            name: old.name.clone(),
            before: before.clone(),
            after: after.clone(),
        });
    }
    match old.better.zip(new.better) {
        Some((before, after)) if before != after => Err(Incomparable::Direction(old.name.clone())),
        _ => Ok(()),
    }
}
