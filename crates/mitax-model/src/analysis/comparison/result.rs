//! Compares two sides metric by metric. `compare --json` writes these types as they are.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    Explained, Incomparable, MeasuredSeries, MechanismShare, Metric, Side, Source, folded, warnings,
};
use crate::analysis::update::Update;
use crate::stats::{Mean, TTest};
use crate::tax::safe_subject;

pub const KIND: &str = "comparison";
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    kind: String,
    format: u32,
    pub before: Source,
    pub after: Source,
    pub metrics: Vec<Metric>,
    /// A paired t-test across the rows of two tables, if they share a unit.
    pub paired: Option<TTest>,
    pub explained: Option<Explained>,
    pub mechanisms: Vec<MechanismShare>,
    pub only_before: Vec<String>,
    pub only_after: Vec<String>,
    pub warnings: Vec<String>,
    /// The update, if the sides are two boots.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub update: Option<Update>,
}

impl Comparison {
    pub fn between(before: &Side, after: &Side) -> Result<Self, Incomparable> {
        let mut unmatched: BTreeMap<String, &MeasuredSeries> = after
            .series
            .iter()
            .map(|series| (series.key(), series))
            .collect();
        let mut warnings = warnings::about_sides(before, after);
        let (mut metrics, mut only_before) = (Vec::new(), Vec::new());
        for old in &before.series {
            match unmatched.remove(&old.key()) {
                Some(new) => {
                    metrics.extend(Metric::between(old, new)?);
                    warnings.extend(warnings::about_units(old, new));
                }
                None => only_before.push(old.name.clone()),
            }
        }
        if metrics.is_empty() {
            return Err(Incomparable::disjoint(before, after));
        }
        let only_after = after
            .series
            .iter()
            .filter(|series| unmatched.contains_key(&series.key()))
            .map(|series| series.name.clone());
        let are_tables = before.source.host.is_none() && after.source.host.is_none();
        // Each column of a wide table is another quantity.
        let columns: BTreeSet<_> = before.series.iter().map(|series| &series.column).collect();
        Ok(Self {
            kind: KIND.to_owned(),
            format: FORMAT,
            before: before.source.clone(),
            after: after.source.clone(),
            paired: (are_tables && columns.len() == 1)
                .then(|| paired(&metrics, &mut warnings))
                .flatten(),
            explained: Explained::between(before, after, &metrics),
            mechanisms: MechanismShare::between(before, after),
            metrics,
            only_before,
            only_after: only_after.collect(),
            warnings,
            update: None,
        })
    }

    /// Removes the commands' arguments that earlier releases stored.
    pub fn hide_arguments(&mut self) {
        let [before, after] = [&mut self.before, &mut self.after].map(|source| {
            source.subject = source.subject.as_deref().map(safe_subject);
            source.subject.as_deref().unwrap_or_default()
        });
        for warning in &mut self.warnings {
            if warning.starts_with(warnings::WORKLOAD_DIFFERS) {
                *warning = warnings::about_workloads(before, after);
            }
        }
    }
}

/// Runs a paired t-test on the differences between the rows' means.
fn paired(metrics: &[Metric], warnings: &mut Vec<String>) -> Option<TTest> {
    let differences: Vec<f64> = metrics.iter().map(|row| row.after - row.before).collect();
    let test = Mean::of(&differences)?.against_zero()?;
    let units: BTreeSet<_> = metrics
        .iter()
        .map(|row| row.unit.as_deref().map(folded))
        .collect();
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
