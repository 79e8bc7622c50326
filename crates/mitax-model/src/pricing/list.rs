//! Prices each active mechanism in the way that the table names.

use super::reference::Reference;
use super::{Method, PriceList, kernel_entry, published, switches, thunks};
use crate::assumptions::{BARRIER, REPLAYED_SEQUENCE, UNTIMED_BARRIER};
use crate::counting::Measurements;
use crate::host::Host;
use crate::mechanism::{ActiveMechanism, Event, Experiment, Pricing};
use crate::stats::{Estimate, Seconds};

pub fn prices(host: &Host, measured: &Measurements, reference: Option<Reference>) -> PriceList {
    let mut prices = PriceList::default();
    // Until calibration has run, what it will measure is unknown rather than a range.
    if measured.timings.is_empty() {
        return prices;
    }
    for &active in &host.mitigations.mechanisms {
        price(&mut prices, active, host, measured, reference);
    }
    // The entry is priced last, since it takes what the other prices leave over.
    kernel_entry::price(&mut prices, host, measured, reference);
    prices
}

impl PriceList {
    /// Puts back the published ranges that [`Self::measured`] took out.
    pub(crate) fn add_published(&mut self, host: &Host) {
        for &active in &host.mitigations.mechanisms {
            let mut untimed = Self::default();
            price(&mut untimed, active, host, &Measurements::default(), None);
            let has = |event| self.costs_of(active.name).any(|it| it.event == event);
            let is_sampled = matches!(
                active.pricing(),
                Pricing::Sampled(sampled) if has(Event::ThunkSecond(sampled.thunk))
            );
            untimed
                .unit_costs
                .retain(|it| !is_sampled && !has(it.event));
            self.unit_costs.append(&mut untimed.unit_costs);
        }
    }
}

fn price(
    prices: &mut PriceList,
    active: ActiveMechanism,
    host: &Host,
    measured: &Measurements,
    reference: Option<Reference>,
) {
    let (name, paid_on) = (active.name, active.paid_on(host.architecture));
    let on_each_occurrence = |prices: &mut PriceList, method, seconds: Estimate<Seconds>| {
        for &event in paid_on.iter().filter(|event| event.is_occurrence()) {
            prices.add(name, event, method, active.ceiling_if_uncounted(seconds));
        }
    };
    let replay = |prices: &mut PriceList, sequence: Option<Experiment>| {
        if let Some(timed) = sequence.and_then(|it| measured.timing(it)) {
            on_each_occurrence(prices, Method::Replay, timed * REPLAYED_SEQUENCE);
        }
    };
    match active.pricing() {
        Pricing::Bounded(bounds) | Pricing::KernelEntry { beyond: bounds, .. } => {
            for &bound in bounds {
                let (method, seconds) = published::price(bound, host, measured, reference);
                prices.add(name, bound.event, method, seconds);
            }
        }
        Pricing::Replay(sequence) => replay(prices, Some(sequence)),
        Pricing::Sampled(sampled) => {
            replay(prices, sampled.sequence);
            thunks::price(prices, name, sampled, measured);
        }
        Pricing::OptIn(opt_in) => {
            for &(event, experiment, in_real_code) in opt_in.timed {
                if let Some(timed) = measured.timing(experiment) {
                    prices.add(name, event, Method::Prctl, timed * in_real_code);
                }
            }
            for bound in opt_in.untimed {
                if prices.cost(name, bound.event).is_none() {
                    prices.add(name, bound.event, Method::Published, bound.seconds);
                }
            }
        }
        Pricing::ProcessSwitch => {
            if let Some((method, seconds)) = switches::price(measured, reference) {
                prices.add(name, Event::ProcessSwitch, method, seconds);
            }
        }
        Pricing::Barrier => {
            // It has fewer predictions to throw away than a task's, or as many.
            let (method, each) = match measured.timing(Experiment::IbpbOptIn) {
                Some(timed) => (Method::Prctl, timed * BARRIER),
                None => (Method::Published, UNTIMED_BARRIER),
            };
            on_each_occurrence(prices, method, Estimate::new(0.0, each.value, each.upper));
        }
        Pricing::Unpriced => {}
    }
}
