//! How much of a change in CPU time the mitigations account for.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::sample::Sample;
use super::{Metric, Side, Verdict};
use crate::estimate::{Estimate, Seconds};
use crate::mechanism::Mechanism;

/// The means of one side, in the unit of its series `cpu_metric`.
#[derive(Clone, Debug)]
pub struct Taxed {
    pub cpu_metric: &'static str,
    pub cpu: f64,
    pub tax: Estimate<Seconds>,
    pub mechanisms: BTreeMap<Mechanism, f64>,
    pub unpriced: BTreeSet<Mechanism>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explained {
    /// The metric of CPU time. The changes are in its unit.
    pub metric: String,
    pub cpu_change: f64,
    pub tax_change: f64,
    pub tax_change_lower: f64,
    pub tax_change_upper: f64,
    /// The tax's change over the CPU time's, unless that is lost in noise.
    pub ratio: Option<f64>,
}

/// Shares of each side's own CPU time. `None` where the mechanism runs and is unpriced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MechanismShare {
    pub name: Mechanism,
    pub before_ratio: Option<f64>,
    pub after_ratio: Option<f64>,
}

impl Taxed {
    /// Over the samples whose tax is known.
    pub(super) fn of(samples: &[Sample], cpu_metric: &'static str) -> Option<Self> {
        let known: Vec<_> = samples.iter().filter(|one| one.tax.is_some()).collect();
        let mut taxed = Self {
            cpu_metric,
            cpu: 0.0,
            tax: Estimate::default(),
            mechanisms: BTreeMap::new(),
            unpriced: BTreeSet::new(),
        };
        for one in &known {
            let weight = (one.length * known.len() as f64).recip();
            taxed.cpu += one.cpu_seconds * weight;
            taxed.tax += one.tax? * weight;
            for (&mechanism, seconds) in &one.mechanisms {
                *taxed.mechanisms.entry(mechanism).or_default() += seconds * weight;
            }
            taxed.unpriced.extend(&one.unpriced);
        }
        taxed.cpu.is_normal().then_some(taxed)
    }

    fn share(&self, mechanism: Mechanism) -> Option<f64> {
        let absent = (!self.unpriced.contains(&mechanism)).then_some(0.0);
        let priced = self.mechanisms.get(&mechanism);
        priced.map(|tax| tax / self.cpu).or(absent)
    }
}

impl Explained {
    pub(super) fn of(before: &Side, after: &Side, metrics: &[Metric]) -> Option<Self> {
        let (old, new) = (before.taxed.as_ref()?, after.taxed.as_ref()?);
        let cpu = metrics.iter().find(|row| row.name == old.cpu_metric)?;
        let (cpu_change, tax_change) = (new.cpu - old.cpu, new.tax.value - old.tax.value);
        let has_changed = cpu.verdict != Verdict::NotSignificant && cpu_change != 0.0;
        Some(Self {
            metric: cpu.name.clone(),
            cpu_change,
            tax_change,
            tax_change_lower: new.tax.lower - old.tax.upper,
            tax_change_upper: new.tax.upper - old.tax.lower,
            ratio: has_changed.then(|| tax_change / cpu_change),
        })
    }
}

impl MechanismShare {
    /// Those that cost something, or may, on either side.
    pub(super) fn of(before: &Side, after: &Side) -> Vec<Self> {
        let (Some(old), Some(new)) = (&before.taxed, &after.taxed) else {
            return Vec::new();
        };
        let sides = [old, new].into_iter();
        let names: BTreeSet<_> =
            (sides.flat_map(|side| side.mechanisms.keys().chain(&side.unpriced))).collect();
        let shares = names.into_iter().map(|&name| Self {
            name,
            before_ratio: old.share(name),
            after_ratio: new.share(name),
        });
        let is_free = |share: &Self| [share.before_ratio, share.after_ratio] == [Some(0.0); 2];
        shares.filter(|share| !is_free(share)).collect()
    }
}
