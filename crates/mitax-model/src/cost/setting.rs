//! Computes what turning mechanisms off saves. Advice, the fleet's options and `--without` share
//! it.

use std::collections::BTreeSet;

use super::Cost;
use crate::assumptions::UNSAMPLED_THUNK;
use crate::host::Host;
use crate::mechanism::{ActiveMechanism, Event, Mechanism, Policy};
use crate::stats::{Estimate, Ratio, Seconds, Signed};
use crate::tax::Bill;

const ALL: Estimate<Ratio> = Estimate::exact(1.0);

/// What a boot option or another setting does to the mechanisms.
#[derive(Clone, Debug, Default)]
pub struct Setting {
    pub turns_off: BTreeSet<Mechanism>,
    /// The mechanisms that keep running, but cost less.
    pub lessens: BTreeSet<Mechanism>,
    /// The mechanisms that replace others. Only a boot can price them.
    pub turns_on: BTreeSet<Mechanism>,
}

impl Setting {
    /// Returns `None` if the tax is unknown. `kernel_seconds` bounds what the new thunks cost.
    pub fn saving(
        &self,
        bill: &Bill,
        host: &Host,
        kernel_seconds: Option<Seconds>,
    ) -> Option<Estimate<Signed<Seconds>>> {
        let (mut saved, _) = self.split(bill, host)?;
        // What has no price has no ceiling either.
        if bill.unpriced.iter().any(|&it| self.touches(it)) {
            saved = Estimate::new(saved.lower, saved.value, bill.cpu_seconds.0);
        }
        let exposed = kernel_seconds.unwrap_or(bill.cpu_seconds).0;
        Some(saved.change_from(UNSAMPLED_THUNK * (exposed * f64::from(!self.turns_on.is_empty()))))
    }

    /// Returns `cost` as it would be under this setting. `as_it_ran` is the work's own bill.
    pub fn apply(&self, mut cost: Cost, as_it_ran: &Bill) -> Cost {
        let is_elsewhere = cost.bill != *as_it_ran;
        let kernel_seconds = Event::KernelSecond
            .seconds_in(&cost.events)
            .map(|it| Seconds(it.value));
        let saving = self.saving(&cost.bill, &cost.host, kernel_seconds);
        let less = |extra: Estimate<Signed<Seconds>>| Some(extra - saving?);
        cost.extra_tax = cost.extra_tax.and_then(less);
        if let Ok(extra) = &mut cost.extra_cpu {
            let unknown = Estimate::new(-cost.bill.cpu_seconds.0, 0.0, 0.0);
            let rise = less(Estimate::default()).unwrap_or(unknown);
            let in_user_code = self.saved_in_user_code(&cost.bill, &cost.host).retyped();
            extra.whole += rise;
            extra.kernel += Estimate::around(rise.value + in_user_code.value, rise.margins());
            extra.user = extra.user - in_user_code;
            for part in [&mut extra.whole, &mut extra.kernel, &mut extra.user] {
                *part = part.at_least(-as_it_ran.cpu_seconds.0);
            }
        }
        if let Some((saved, kept)) = self.split(&cost.bill, &cost.host) {
            let lines = cost
                .bill
                .mechanism_seconds
                .iter()
                .filter_map(|(&line, &seconds)| {
                    let part = self.part_of(line, &cost.bill, &cost.host);
                    (part != ALL).then(|| (line, seconds * (ALL - part)))
                });
            cost.bill.mechanism_seconds = lines.collect();
            cost.bill.tax_seconds = Some(kept);
            // A line that comes with the other machine and goes again leaves no error behind.
            if let Some(paid) = as_it_ran.tax_seconds.filter(|_| is_elsewhere) {
                let change = kept.change_from(paid);
                cost.extra_tax = cost
                    .extra_tax
                    .map(|it| it.at_least(change.lower).at_most(change.upper));
            }
            cost.bill.cpu_seconds = Seconds((cost.bill.cpu_seconds.0 - saved.value).max(0.0));
        }
        cost.bill.unpriced.retain(|it| !self.turns_off.contains(it));
        cost.host.mitigations.remove(&self.turns_off);
        cost
    }

    /// Returns the lines that this setting takes an unknown part of, since others share them.
    pub fn shared_lines(&self, bill: &Bill, host: &Host) -> impl Iterator<Item = Mechanism> {
        [Mechanism::Boundary, Mechanism::Unexplained]
            .into_iter()
            .filter(|&line| {
                let part = self.part_of(line, bill, host);
                bill.mechanism_seconds.contains_key(&line) && part.lower < part.upper
            })
    }

    fn touches(&self, mechanism: Mechanism) -> bool {
        self.turns_off.contains(&mechanism) || self.lessens.contains(&mechanism)
    }

    /// Returns the tax that goes and the tax that stays.
    fn split(&self, bill: &Bill, host: &Host) -> Option<(Estimate<Seconds>, Estimate<Seconds>)> {
        let whole = bill.tax_seconds?;
        let (mut saved, mut kept) = (Estimate::default(), Estimate::default());
        for &line in bill.mechanism_seconds.keys() {
            let (seconds, part) = (bill.seconds_of(line)?, self.part_of(line, bill, host));
            saved += seconds * part;
            kept += seconds * (ALL - part);
        }
        if kept == Estimate::default() {
            return Some((whole, kept));
        }
        let rest = whole - saved;
        let kept = Estimate::new(
            kept.lower.max(rest.lower),
            kept.value,
            kept.upper.min(rest.upper),
        );
        Some((saved.upper_at_most(whole.upper), kept))
    }

    /// Returns the part of one line that goes.
    fn part_of(&self, line: Mechanism, bill: &Bill, host: &Host) -> Estimate<Ratio> {
        let sharers = sharers(line, bill, host);
        let touched = sharers.iter().filter(|&&it| self.touches(it)).count();
        if touched == 0 {
            Estimate::exact(0.0)
        } else if sharers.is_subset(&self.turns_off) {
            ALL
        } else if line == Mechanism::Unexplained {
            ALL.ceiling()
        } else {
            Estimate::new(0.0, touched as f64 / sharers.len().max(2) as f64, 1.0)
        }
    }

    fn saved_in_user_code(&self, bill: &Bill, host: &Host) -> Estimate<Seconds> {
        let is_in_user_code = |it: &&ActiveMechanism| {
            it.paid_on(host.architecture)
                .iter()
                .all(|event| !event.is_in_basket() && !event.is_occurrence())
        };
        let lines = host.mitigations.mechanisms.iter().filter(is_in_user_code);
        lines
            .filter_map(|it| Some(bill.seconds_of(it.name)? * self.part_of(it.name, bill, host)))
            .sum()
    }
}

/// Returns the mechanisms whose cost may be in `line`.
fn sharers(line: Mechanism, bill: &Bill, host: &Host) -> BTreeSet<Mechanism> {
    let those = |is_wanted: &dyn Fn(ActiveMechanism) -> bool| -> BTreeSet<_> {
        host.mitigations
            .names_where(|it| it.policy == Policy::Always && is_wanted(it))
    };
    match line {
        // One that slows the kernel's code too has a line for that, and its entries are still here.
        Mechanism::Boundary => bill
            .within_boundary(host)
            .chain(those(&ActiveMechanism::is_priced_at_kernel_entry))
            .collect(),
        Mechanism::Unexplained => {
            // A reference's total takes the place of the published ranges.
            let has_only_a_ceiling = |it: ActiveMechanism| {
                it.is_bounded()
                    && it.paid_on(host.architecture).contains(&Event::KernelSecond)
                    && bill
                        .seconds_of(it.name)
                        .is_none_or(|line| line.value == 0.0)
            };
            let likely =
                those(&|it| it.is_paid_on_entry(host.architecture) || has_only_a_ceiling(it));
            if likely.is_empty() {
                those(&|_| true)
            } else {
                likely
            }
        }
        _ => [line].into(),
    }
}
