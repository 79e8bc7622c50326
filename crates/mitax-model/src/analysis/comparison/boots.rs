//! Compares two boots. Their loads differed, so only the old load at the new prices gets a verdict.

use super::{Better, Comparison, Finding, Incomparable, Metric, Side};
use crate::analysis::update::{Effect, Slowdown, Update, UpdateState};
use crate::cost::Verdict;

impl Comparison {
    /// Compares two boots, given the update between them.
    pub fn of_boots(mut sides: [Side; 2], update: Update) -> Result<Self, Incomparable> {
        for series in sides.iter_mut().flat_map(|side| &mut side.series) {
            series.better = None;
        }
        let mut comparison = Self::between(&sides[0], &sides[1])?;
        if let Some(effect) = &update.effect {
            comparison.metrics.insert(0, repriced(effect, update.state));
        }
        comparison
            .metrics
            .extend(update.slowdown.as_ref().and_then(slowed));
        comparison.update = Some(update);
        Ok(comparison)
    }
}

fn repriced(effect: &Effect, state: UpdateState) -> Metric {
    let (before, rise) = (effect.before, effect.rise);
    let change = |rise: f64| {
        let after = Effect::share_after(before, rise);
        Some(after / before - 1.0).filter(|change| change.is_finite())
    };
    Metric {
        name: "repriced_tax_ratio".to_owned(),
        unit: None,
        better: Some(Better::Lower),
        before: before.0,
        after: effect.after.0,
        before_runs: vec![before.0],
        after_runs: vec![effect.after.0],
        change: change(rise.value),
        change_lower: change(rise.lower),
        change_upper: change(rise.upper),
        p_value: None,
        verdict: match state {
            UpdateState::Check => Finding::Untested,
            _ => Verdict::of(rise).into(),
        },
        loss: Some(rise.value),
    }
}

/// Returns the ratio of the old load's CPU time on the new boot to its CPU time on the old one.
fn slowed(slowdown: &Slowdown) -> Option<Metric> {
    let rise = slowdown.ratio?;
    Some(Metric {
        name: "repriced_cpu_ratio".to_owned(),
        unit: None,
        better: Some(Better::Lower),
        before: 1.0,
        after: 1.0 + rise.value,
        before_runs: vec![1.0],
        after_runs: vec![1.0 + rise.value],
        change: Some(rise.value),
        change_lower: Some(rise.lower),
        change_upper: Some(rise.upper),
        p_value: None,
        verdict: slowdown.verdict().into(),
        loss: Some(rise.value),
    })
}

impl From<Verdict> for Finding {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Slower => Self::Worse,
            Verdict::Faster => Self::Better,
            Verdict::Unchanged | Verdict::Inconclusive | Verdict::Measuring => Self::NotSignificant,
        }
    }
}
