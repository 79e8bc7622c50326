//! Prices each kind of core by itself, and merges the results into one list.
//!
//! Work may run on any kind, so a price is the mean weighted by their number of CPUs, with bounds
//! that hold on each.

use super::reference::{Reference, at_speed_of, unmitigated_basket};
use super::{BasketPrices, PriceList, Profile, UnitCost, list};
use crate::counting::{Basket, Measurements};
use crate::host::Host;
use crate::stats::{Estimate, Seconds, reaching};

struct PricedCore<'a> {
    measured: &'a Measurements,
    prices: PriceList,
    /// The basket's times with mitigations off. It is empty without a reference.
    unmitigated: Basket,
}

pub fn prices(host: &Host, measured: &Measurements, reference: Option<&Profile>) -> PriceList {
    let kinds: Vec<_> = measured
        .on_each_kind()
        .map(|measured| PricedCore::priced(host, measured, reference))
        .collect();
    let (mut prices, mut unmitigated) = (kinds[0].prices.clone(), kinds[0].unmitigated.clone());
    if kinds.len() > 1 {
        let line = |it: &UnitCost| (it.mechanism, it.event, it.method);
        for cost in kinds.iter().flat_map(|kind| &kind.prices.unit_costs) {
            if prices.unit_costs.iter().all(|it| line(it) != line(cost)) {
                prices.unit_costs.push(cost.clone());
            }
        }
        for cost in &mut prices.unit_costs {
            let wanted = line(cost);
            cost.seconds = across_kinds(&kinds, |kind| {
                let mut costs = kind.prices.unit_costs.iter();
                Some(costs.find(|it| line(it) == wanted)?.seconds)
            });
        }
        for (&operation, round) in &mut unmitigated {
            let Some(here) = measured.operation(operation) else {
                continue;
            };
            round.seconds = across_kinds(&kinds, |kind| {
                let on = kind.measured.operation(operation)?.value;
                let off = kind.unmitigated.get(&operation)?.seconds;
                // Sampled time loses the same share as on that kind, and a counted event as long.
                let (by_share, by_count) =
                    (off * (here.value / on), off.map(|it| it + here.value - on));
                Some(reaching(by_share.value, [by_share, by_count]))
            });
        }
    }
    prices.basket = BasketPrices::between(measured, unmitigated);
    prices
}

pub fn notes(measured: &Measurements, reference: Option<&Profile>) -> Vec<String> {
    let note = |kind: &Measurements| {
        let name = kind.core_name()?;
        if kind.timings.is_empty() {
            Some(format!(
                "The {name} cores were not calibrated, so the bounds may not hold for work on them."
            ))
        } else if reference?.measurements.on_kind_of(kind).is_none() {
            Some(format!(
                "The reference has no timings from the {name} cores, so the bounds may not hold. Take it again."
            ))
        } else {
            None
        }
    };
    measured.on_each_kind().filter_map(note).collect()
}

impl<'a> PricedCore<'a> {
    fn priced(host: &Host, measured: &'a Measurements, reference: Option<&Profile>) -> Self {
        let same_kind = reference.and_then(|it| it.measurements.on_kind_of(measured));
        let is_alike = measured.core.is_none() || same_kind.is_some();
        let scaled =
            reference.map(|it| at_speed_of(measured, same_kind.unwrap_or(&it.measurements)));
        let off = scaled.as_ref().map(|measured| Reference {
            measured,
            is_same_build: is_alike && reference.is_some_and(|it| it.is_build_of(host)),
        });
        let prices = list::prices(host, measured, off);
        // Two series of kernels differ by more than most taxes.
        let is_near = reference.is_some_and(|it| it.host.kernel_series() == host.kernel_series());
        let unmitigated = off
            .filter(|_| is_near && !host.is_unmitigated())
            .map(|off| unmitigated_basket(measured, off, &prices));
        Self {
            measured,
            prices,
            unmitigated: unmitigated.unwrap_or_default(),
        }
    }
}

/// Returns the weighted mean, with bounds that cover every kind. At least one must have a figure.
fn across_kinds(
    kinds: &[PricedCore],
    figure: impl Fn(&PricedCore) -> Option<Estimate<Seconds>>,
) -> Estimate<Seconds> {
    let (mut lower, mut sum, mut upper, mut all_cpus) = (f64::INFINITY, 0.0, 0.0, 0.0);
    for (kind, figure) in kinds.iter().filter_map(|it| Some((it, figure(it)?))) {
        let cpus = kind.measured.core.as_ref().map_or(1, |it| it.cpus.max(1)) as f64;
        (lower, upper) = (figure.lower.min(lower), figure.upper.max(upper));
        sum += figure.value * cpus;
        all_cpus += cpus;
    }
    Estimate::new(lower, sum / all_cpus, upper)
}
