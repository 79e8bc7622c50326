//! Prices each active mechanism in the way that the table names.

use super::reference::Reference;
use super::{Method, PriceList, kernel_entry, published, switches, thunks};
use crate::assumptions::{BARRIER, REPLAYED_SEQUENCE, UNSAMPLED_THUNK, UNTIMED_BARRIER};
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
    let on_each_occurrence =
        |prices: &mut PriceList, method, seconds: Option<Estimate<Seconds>>| {
            let seconds = seconds.map(|each| {
                if active.runs_uncounted() {
                    each.ceiling()
                } else {
                    each
                }
            });
            let occurrences = paid_on.iter().filter(|event| event.is_occurrence());
            for (&event, seconds) in occurrences.filter_map(|event| Some((event, seconds?))) {
                prices.add(name, event, method, seconds);
            }
        };
    let replay = |experiment| Some(measured.timing(experiment)? * REPLAYED_SEQUENCE);
    match active.pricing() {
        Pricing::Bounded(bounds) | Pricing::KernelEntry { beyond: bounds, .. } => {
            for &bound in bounds {
                let (method, seconds) = published::price(bound, host, measured, reference);
                prices.add(name, bound.event, method, seconds);
            }
        }
        Pricing::Replay(sequence) => on_each_occurrence(prices, Method::Replay, replay(sequence)),
        Pricing::Sampled(sampled) => {
            on_each_occurrence(prices, Method::Replay, sampled.sequence.and_then(replay));
            thunks::price(prices, name, sampled, measured);
            if prices
                .cost(name, Event::ThunkSecond(sampled.thunk))
                .is_none()
            {
                prices.add(
                    name,
                    Event::KernelSecond,
                    Method::Published,
                    UNSAMPLED_THUNK,
                );
            }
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
            on_each_occurrence(
                prices,
                method,
                Some(Estimate::new(0.0, each.value, each.upper)),
            );
        }
        Pricing::Unpriced => {}
    }
}
