//! Reconciles two estimates of the kernel's tax: the mechanisms' prices, and the basket's total.

use super::sum;
use crate::mechanism::{Event, Events, Mechanism};
use crate::pricing::{Method, PriceList, UnitCost};
use crate::stats::{Estimate, Margins, Seconds};

/// The running sums of both estimates, which average out the noise in their difference. Reconciling
/// each short interval by itself would bias the tax toward whichever was higher there.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reconciler {
    itemised: f64,
    whole: f64,
}

pub struct Reconciled {
    /// These prices have no basket, and their unit costs add up to the total by themselves.
    pub prices: PriceList,
    /// The tax of all the events that the basket covers.
    pub total: Estimate<Seconds>,
    pub unexplained: Estimate<Seconds>,
}

impl Reconciler {
    /// Halves the weight of the work so far.
    pub(super) fn decay(&mut self) {
        (self.itemised, self.whole) = (self.itemised / 2.0, self.whole / 2.0);
    }

    /// Adds these events and reconciles their prices. Returns `None` if the basket cannot price
    /// them.
    pub(crate) fn reconcile(&mut self, events: &Events, prices: &PriceList) -> Option<Reconciled> {
        let whole: Estimate<Seconds> = prices.basket.as_ref()?.added_to(events)?.retyped();
        let mut settled = PriceList {
            basket: None,
            ..prices.clone()
        };
        // The basket's total already includes the unexplained part of each kernel entry.
        settled.remove_line(Mechanism::Unexplained);
        let is_measured =
            |cost: &UnitCost| cost.event.is_in_basket() && cost.method != Method::Published;
        let measured = settled.unit_costs.iter().filter(|cost| is_measured(cost));
        let itemised = sum::count_times_price(
            measured.filter_map(|cost| Some((*events.get(&cost.event)?, cost))),
        );
        self.itemised += itemised.value;
        self.whole += whole.value;

        // Where the mechanisms come to more than the total, the truth is taken to lie halfway.
        let (scale, unexplained) = if self.itemised > self.whole {
            (1.0_f64.midpoint(self.whole / self.itemised), 0.0)
        } else {
            (
                1.0,
                whole.value * (1.0 - self.itemised / self.whole.max(f64::MIN_POSITIVE)),
            )
        };
        let value = itemised.value * scale + unexplained;
        let disagreement = Margins::both(itemised.value * (1.0 - scale));
        let systematic =
            Estimate::<Seconds>::around(value, whole.systematic().margins() + disagreement);
        // The mechanisms give the total a floor, unless the basket rules that out.
        let floor = itemised.systematic().lower;
        let least = if floor <= whole.upper {
            floor * scale
        } else {
            0.0
        };
        let total = Estimate::new(systematic.lower.max(least), value, systematic.upper)
            .with_random(whole.random());

        for cost in settled
            .unit_costs
            .iter_mut()
            .filter(|cost| cost.event.is_in_basket())
        {
            cost.seconds = if is_measured(cost) {
                cost.seconds.with_value(cost.seconds.value * scale)
            } else {
                Estimate::exact(0.0)
            };
        }
        let unexplained = (total - itemised).with_value(unexplained);
        let in_kernel = Event::KernelSecond.value_in(events).max(f64::EPSILON);
        let share = unexplained * in_kernel.recip();
        settled.add(
            Mechanism::Unexplained,
            Event::KernelSecond,
            Method::Basket,
            share,
        );
        Some(Reconciled {
            prices: settled,
            total,
            unexplained,
        })
    }
}
