//! Compares two boots. Their loads differed, so only the old load at the new prices gets a verdict.

use super::{Better, Comparison, Finding, Incomparable, Metric, Side};
use crate::analysis::update::{Effect, Slowdown, Update, UpdateState};
use crate::cost::{Rise, Verdict};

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
    let verdict = match state {
        UpdateState::Check => Finding::Untested,
        _ => Verdict::of(rise).into(),
    };
    let values = [before.0, effect.after.0];
    modelled("repriced_tax_ratio", values, rise, change, verdict)
}

/// Returns the ratio of the old load's CPU time on the new boot to its CPU time on the old one.
fn slowed(slowdown: &Slowdown) -> Option<Metric> {
    let rise = slowdown.ratio?;
    let (values, verdict) = ([1.0, 1.0 + rise.value], slowdown.verdict().into());
    Some(modelled("repriced_cpu_ratio", values, rise, Some, verdict))
}

/// Makes a metric that has no runs to test. `change` turns a rise into a fraction of `before`.
fn modelled(
    name: &str,
    [before, after]: [f64; 2],
    rise: Rise,
    change: impl Fn(f64) -> Option<f64>,
    verdict: Finding,
) -> Metric {
    Metric {
        name: name.to_owned(),
        unit: None,
        better: Some(Better::Lower),
        before,
        after,
        before_runs: vec![before],
        after_runs: vec![after],
        change: change(rise.value),
        change_lower: change(rise.lower),
        change_upper: change(rise.upper),
        p_value: None,
        verdict,
        loss: Some(rise.value),
    }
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
