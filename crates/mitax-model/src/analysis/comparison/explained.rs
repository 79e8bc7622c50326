//! Works out how much of a change in CPU time the mitigations account for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Finding, Metric, Side};
use crate::mechanism::Mechanism;
use crate::tax::Bill;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explained {
    /// The name of the CPU time's metric. The changes are in its unit.
    pub metric: String,
    pub cpu_change: f64,
    pub tax_change: f64,
    pub tax_change_lower: f64,
    pub tax_change_upper: f64,
    /// The change in tax divided by the change in CPU time, if the latter is significant.
    pub ratio: Option<f64>,
}

/// A mechanism's share of each side's CPU time, which is `None` where it has no price of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MechanismShare {
    pub name: Mechanism,
    pub before_ratio: Option<f64>,
    pub after_ratio: Option<f64>,
    /// Whether the `boundary` line holds its cost, before and after.
    #[serde(default)]
    pub within_boundary: [bool; 2],
    /// Whether some of its cost is unpriced, and so missing from its share, before and after.
    #[serde(default)]
    pub in_part: [bool; 2],
}

impl Explained {
    pub(super) fn between(before: &Side, after: &Side, metrics: &[Metric]) -> Option<Self> {
        let ((old, cpu_metric), (new, _)) = (before.taxed.as_ref()?, after.taxed.as_ref()?);
        let cpu = metrics.iter().find(|row| row.name == *cpu_metric)?;
        let cpu_change = (new.cpu_seconds - old.cpu_seconds).0;
        let tax_change = new.tax_seconds?.change_from(old.tax_seconds?);
        let has_changed = cpu.verdict != Finding::NotSignificant && cpu_change != 0.0;
        Some(Self {
            metric: cpu.name.clone(),
            cpu_change,
            tax_change: tax_change.value,
            tax_change_lower: tax_change.lower,
            tax_change_upper: tax_change.upper,
            ratio: has_changed.then(|| tax_change.value / cpu_change),
        })
    }
}

impl MechanismShare {
    /// Returns the mechanisms that cost something, or may, on either side.
    pub(super) fn between(before: &Side, after: &Side) -> Vec<Self> {
        let (Some((old, _)), Some((new, _))) = (&before.taxed, &after.taxed) else {
            return Vec::new();
        };
        let sides = [(old, &before.source.host), (new, &after.source.host)];
        let within = sides.map(|(bill, host)| {
            host.iter()
                .flat_map(|host| bill.within_boundary(host))
                .collect::<BTreeSet<_>>()
        });
        let charged = [old, new].map(|bill| bill.mechanism_seconds.keys().chain(&bill.unpriced));
        let names: BTreeSet<_> = charged
            .into_iter()
            .flatten()
            .chain(within.iter().flatten())
            .collect();
        let share = |bill: &Bill, within: &BTreeSet<_>, name| {
            let runs = bill.unpriced.contains(&name) || within.contains(&name);
            bill.share_of(name)
                .map(|share| share.value)
                .or((!runs).then_some(0.0))
        };
        let shares = names.into_iter().map(|&name| Self {
            name,
            before_ratio: share(old, &within[0], name),
            after_ratio: share(new, &within[1], name),
            within_boundary: within.each_ref().map(|side| side.contains(&name)),
            in_part: [old, new].map(|bill| bill.unpriced.contains(&name)),
        });
        let is_free = |share: &Self| {
            [share.before_ratio, share.after_ratio] == [Some(0.0); 2] && share.in_part == [false; 2]
        };
        shares.filter(|share| !is_free(share)).collect()
    }
}
