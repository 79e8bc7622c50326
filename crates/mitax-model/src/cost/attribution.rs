//! Attributes a change in a bill's lines to mechanisms, and says which of those are still in doubt.

use super::lines::{line_in, line_of, turns_on};
use super::repricing::{Repriced, Repricing};
use super::{Verdict, Work};
use crate::assumptions::MINIMUM_EFFECT;
use crate::mechanism::{ActiveMechanism, Mechanism};
use crate::stats::Ratio;
use crate::tax::Bill;

impl Repricing<'_> {
    /// Returns the tax's share on the first machine. What a line that is gone used to cost is now
    /// known better than when it had only a range.
    pub fn share_before(&self, bill: &Bill, change: &Repriced) -> Option<Ratio> {
        let has_fallen =
            |line| change.rises.contains_key(&line) && self.causes_of(line)[1].is_empty();
        let is_gone = |name| match name {
            Mechanism::Unexplained => {
                self.after.host.paid_on_entry().is_empty()
                    && !self.before.host.paid_on_entry().is_empty()
            }
            _ => has_fallen(line_in(self.before, name)),
        };
        let as_recorded: f64 = bill
            .mechanism_seconds
            .iter()
            .filter_map(|(&name, it)| is_gone(name).then_some(it.value / bill.cpu_seconds.0))
            .sum();
        let as_it_fell: f64 = change
            .rises
            .iter()
            .filter_map(|(&line, rise)| has_fallen(line).then_some(-rise.value))
            .sum();
        Some(Ratio(
            (bill.share()?.value - as_recorded + as_it_fell).clamp(0.0, 1.0),
        ))
    }

    /// Returns the new mechanisms that may matter, though no rise shows it. A tight loop shows the
    /// least that a mechanism costs, so a small rise in one does not clear it.
    pub fn doubtful(&self, work: &Work, change: &Repriced) -> Vec<Mechanism> {
        let (before, after) = (self.before, self.after);
        let Some(timed) = after.calibrations.last() else {
            return Vec::new();
        };
        let bill = Bill::from_events(&self.carried(work), &timed.prices, &after.host);
        let is_doubtful = |active: ActiveMechanism| {
            let line = line_of(active);
            // Another form of an old mechanism has only the difference to answer for.
            let is_new = before.host.mitigations.active(active.name).is_none();
            let rise = change.rises.get(&line).copied().unwrap_or_default();
            let most = bill
                .mechanism_seconds
                .iter()
                .filter(|&(&name, _)| is_new && line_in(after, name) == line)
                .fold(rise.upper, |most, (_, share)| most.max(share.upper));
            most >= MINIMUM_EFFECT.0 && Verdict::of(rise) != Verdict::Slower
        };
        let mitigations = &after.host.mitigations;
        mitigations.names_where(|it| turns_on(it, &before.host) && is_doubtful(it))
    }

    /// Returns the one mechanism that a shared line's change can be attributed to, or else the
    /// line.
    pub fn name_of(&self, line: Mechanism) -> Mechanism {
        if self.is_unexplained(line) {
            return Mechanism::Unexplained;
        }
        let [old, new] = self.causes_of(line);
        let without = |all: &[ActiveMechanism], others: &[ActiveMechanism]| -> Vec<_> {
            all.iter()
                .filter(|each| !others.contains(each))
                .copied()
                .collect()
        };
        let suspects = [without(&new, &old), without(&old, &new), new];
        match suspects.iter().find(|suspects| !suspects.is_empty()) {
            Some(only) if only.len() == 1 => only[0].name,
            _ => line,
        }
    }
}
