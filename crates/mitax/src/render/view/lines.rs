//! A bill's mechanisms, one a line: those that were charged, and those that run and were not.

use std::collections::BTreeSet;

use mitax_model::host::Host;
use mitax_model::mechanism::Mechanism;
use mitax_model::tax::{Bill, Share};

use super::words;

pub struct MechanismLine {
    pub name: Mechanism,
    pub share: Share,
    /// The share in words, or why there is none.
    pub cost: String,
}

impl MechanismLine {
    /// The dearest first.
    pub fn all_of(bill: &Bill, host: &Host) -> Vec<Self> {
        let active = host.mitigations.mechanisms.iter().map(|active| active.name);
        let names: BTreeSet<_> = active
            .chain(bill.mechanism_seconds.keys().copied())
            .collect();
        let mut lines: Vec<_> = names
            .into_iter()
            .map(|name| Self::of(name, bill, host))
            .collect();
        let rank = |line: &Self| line.share.map_or(-1.0, |share| share.value);
        lines.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        lines
    }

    fn of(name: Mechanism, bill: &Bill, host: &Host) -> Self {
        let is_unpriced = bill.unpriced.contains(&name);
        let share = (bill.share_of(name)).filter(|share| !is_unpriced || share.upper > 0.0);
        let is_in_boundary = bill.within_boundary(host).any(|it| it == name);
        let cost = match share {
            _ if bill.share().is_none() => words::UNKNOWN.to_owned(),
            Some(_) if is_unpriced => words::share(share) + " in part",
            Some(_) => words::share(share),
            None if is_unpriced => "unpriced".to_owned(),
            None if is_in_boundary => words::WITHIN_BOUNDARY.to_owned(),
            None => "did not run".to_owned(),
        };
        Self { name, share, cost }
    }
}
