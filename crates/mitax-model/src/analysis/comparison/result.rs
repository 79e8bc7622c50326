//! Two sides, metric by metric. Its types are those of the file that `compare --json` writes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    Explained, Incomparable, MechanismShare, Metric, Series, Side, Source, folded, warnings,
};
use crate::analysis::update::Update;
use crate::stats::{Mean, TTest};

pub const KIND: &str = "comparison";
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    kind: String,
    format: u32,
    pub before: Source,
    pub after: Source,
    pub metrics: Vec<Metric>,
    /// Across the rows of two tables, if they share a unit.
    pub paired: Option<TTest>,
    pub explained: Option<Explained>,
    pub mechanisms: Vec<MechanismShare>,
    pub only_before: Vec<String>,
    pub only_after: Vec<String>,
    pub warnings: Vec<String>,
    /// Only between two boots.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub update: Option<Update>,
}

impl Comparison {
    pub fn of(before: &Side, after: &Side) -> Result<Self, Incomparable> {
        let mut unmatched: BTreeMap<String, &Series> = (after.series.iter())
            .map(|series| (folded(&series.name), series))
            .collect();
        let mut warnings = warnings::about_sides(before, after);
        let (mut metrics, mut only_before) = (Vec::new(), Vec::new());
        for old in &before.series {
            match unmatched.remove(&folded(&old.name)) {
                Some(new) => {
                    metrics.extend(Metric::of(old, new)?);
                    warnings.extend(warnings::about_units(old, new));
                }
                None => only_before.push(old.name.clone()),
            }
        }
        if metrics.is_empty() {
            let first = |side: &Side| side.series.iter().take(1).map(|s| &*s.name).collect();
            return Err(Incomparable::Disjoint(first(before), first(after)));
        }
        let only_after = (after.series.iter().map(|series| series.name.clone()))
            .filter(|name| unmatched.contains_key(&folded(name)));
        let are_tables = before.source.host.is_none() && after.source.host.is_none();
        Ok(Self {
            kind: KIND.to_owned(),
            format: FORMAT,
            before: before.source.clone(),
            after: after.source.clone(),
            paired: are_tables
                .then(|| paired(&metrics, &mut warnings))
                .flatten(),
            explained: Explained::of(before, after, &metrics),
            mechanisms: MechanismShare::of(before, after),
            metrics,
            only_before,
            only_after: only_after.collect(),
            warnings,
            update: None,
        })
    }
}

/// On each row's mean, after less before.
fn paired(metrics: &[Metric], warnings: &mut Vec<String>) -> Option<TTest> {
    let differences: Vec<f64> = metrics.iter().map(|row| row.after - row.before).collect();
    let test = Mean::of(&differences)?.against_zero()?;
    let units: BTreeSet<_> = (metrics.iter().map(|row| row.unit.as_deref().map(folded))).collect();
    let directions: BTreeSet<_> = metrics.iter().filter_map(|row| row.better).collect();
    if units.len() > 1 || directions.len() > 1 {
        let what = if units.len() > 1 { "unit" } else { "direction" };
        warnings.push(format!(
            "The rows do not share a {what}, so a paired test across them would mean nothing."
        ));
        return None;
    }
    if units.contains(&None) {
        warnings.push("The rows have no unit: the paired test takes them to share one.".into());
    }
    Some(test)
}
