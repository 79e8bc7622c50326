//! Reconstructs each mechanism's bounds in files of older releases, which stored only the total's.

use super::Period;
use crate::host::Host;
use crate::pricing::PriceList;
use crate::stats::{Estimate, Seconds};
use crate::tax::Bill;

impl Period {
    /// A line without a price keeps the bounds that it has.
    pub(crate) fn bound_lines_by(&mut self, prices: &PriceList, host: &Host) {
        let repriced = Bill::from_events(&self.counts(), prices, host);
        let Some((total, repriced_total)) = self.bill.tax_seconds.zip(repriced.tax_seconds) else {
            return;
        };
        // The counts were stored without their errors, which show in how much wider the total is.
        let (systematic, random) = (total.systematic(), total.random());
        let repriced_total = moved_to(repriced_total, total.value);
        let below = ratio(systematic.lower, repriced_total.lower).min(1.0);
        let above = ratio(systematic.upper, repriced_total.upper).max(1.0);
        for (name, line) in &mut self.bill.mechanism_seconds {
            let Some(&repriced) = repriced.mechanism_seconds.get(name) else {
                continue;
            };
            let repriced = moved_to(repriced, line.value);
            let widened = Estimate::new(repriced.lower * below, line.value, repriced.upper * above);
            let own_random = random.times(
                ratio(widened.lower, systematic.lower),
                ratio(widened.upper, systematic.upper),
            );
            *line = widened.with_random(own_random).upper_at_most(total.upper);
        }
    }
}

/// Scales an estimate to `value`, since the period may have been charged at earlier prices.
fn moved_to(repriced: Estimate<Seconds>, value: f64) -> Estimate<Seconds> {
    if value > 0.0 {
        repriced * ratio(value, repriced.value)
    } else {
        repriced.ceiling()
    }
}

/// Returns 1 if there is nothing to divide by, so that scaling by it changes nothing.
fn ratio(part: f64, whole: f64) -> f64 {
    Some(part / whole)
        .filter(|ratio| ratio.is_finite())
        .unwrap_or(1.0)
}
