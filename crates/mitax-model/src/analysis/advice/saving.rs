//! What a remedy takes off a bill.

use std::collections::BTreeSet;

use super::Remedy;
use crate::assumptions::UNSAMPLED_THUNK;
use crate::host::Host;
use crate::mechanism::{Mechanism, Policy};
use crate::stats::{Estimate, Seconds, Signed};
use crate::tax::Bill;

pub type Saving = Estimate<Signed<Seconds>>;

impl Remedy {
    /// `None` if a mechanism that it turns off has no price.
    pub fn saving(
        &self,
        bill: &Bill,
        host: &Host,
        kernel_seconds: Option<Seconds>,
    ) -> Option<Saving> {
        let whole = bill.tax_seconds?;
        let any_part = |line: Estimate<Seconds>, likely: f64| {
            Estimate::new(0.0, line.value * likely, line.upper)
        };
        let mut saved = Estimate::<Seconds>::default();
        for &name in self.turns_off.iter().chain(&self.lessens) {
            match bill.seconds_of(name) {
                Some(line) if self.turns_off.contains(&name) => saved += line,
                Some(line) => saved += any_part(line, 0.5),
                None if bill.unpriced.contains(&name) => return None,
                None => {}
            }
        }
        // One that slows the kernel's code too has a line for that, and its entries are still here.
        let at_entry =
            (host.mitigations.mechanisms.iter()).filter(|it| it.is_priced_at_kernel_entry());
        let sharers: BTreeSet<_> =
            (bill.within_boundary(host).chain(at_entry.map(|it| it.name))).collect();
        if let Some(line) = bill.seconds_of(Mechanism::Boundary) {
            let touched = sharers.iter().filter(|&&it| self.touches(it)).count();
            if !sharers.is_empty() && sharers.iter().all(|it| self.turns_off.contains(it)) {
                saved += line;
            } else if touched > 0 {
                saved += any_part(line, touched as f64 / (sharers.len().max(2)) as f64);
            }
        }
        let mut active = host.mitigations.mechanisms.iter();
        if active.any(|it| it.policy == Policy::Always && self.touches(it.name)) {
            saved += bill
                .seconds_of(Mechanism::Unexplained)
                .unwrap_or_default()
                .ceiling();
        }
        saved = saved.upper_at_most(whole.upper);
        // The part of a mechanism that has no price has no ceiling either.
        if bill.unpriced.iter().any(|&it| self.touches(it)) {
            saved = Estimate::new(
                saved.lower,
                saved.value,
                saved.upper.max(bill.cpu_seconds.0),
            );
        }
        // Only a boot can price the thunks that would take its place.
        let in_kernel =
            kernel_seconds.unwrap_or(bill.cpu_seconds) * f64::from(!self.turns_on.is_empty());
        Some(saved.change_from(UNSAMPLED_THUNK * in_kernel.0))
    }
}
