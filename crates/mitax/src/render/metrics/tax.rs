//! The host's tax, and the prices behind it.

use mitax_model::mechanism::Event;
use mitax_model::stats::{Margins, Running};
use mitax_model::tax::snapshot::Snapshot;

use super::family::{Family, Series};

pub fn families(snapshot: &Snapshot) -> Vec<Family> {
    let tax = snapshot.totals.tax.as_ref();
    let by_mechanism = |read: fn(&Running) -> f64| {
        let lines = tax.into_iter().flat_map(|tax| &tax.mechanisms);
        lines.map(move |(name, seconds)| Series::new(read(seconds)).label("mechanism", name))
    };
    vec![
        Family::counter(
            "mitax_tax_seconds_total",
            "Estimated CPU time that the same work would not have needed under mitigations=off.",
            by_mechanism(|seconds| seconds.value),
        ),
        Family::counter(
            "mitax_tax_lower_seconds_total",
            "Lower bound of the tax of all priced mechanisms.",
            tax.map(|tax| tax.total.lower),
        ),
        Family::counter(
            "mitax_tax_upper_seconds_total",
            "Upper bound of the tax of all priced mechanisms.",
            tax.map(|tax| tax.total.upper),
        ),
        Family::counter(
            "mitax_mechanism_tax_lower_seconds_total",
            "Lower bound of one mechanism's tax. These do not add up to the total's.",
            by_mechanism(|seconds| seconds.lower),
        ),
        Family::counter(
            "mitax_mechanism_tax_upper_seconds_total",
            "Upper bound of one mechanism's tax. These do not add up to the total's.",
            by_mechanism(|seconds| seconds.upper),
        ),
        Family::counter(
            "mitax_tax_systematic_margin_seconds_total",
            "The part of the tax's error that longer watching does not narrow.",
            tax.into_iter()
                .flat_map(|tax| by_bound(tax.total.systematic)),
        ),
        Family::counter(
            "mitax_tax_random_margin_squared_total",
            "The square of the part that it does narrow, which is in seconds.",
            tax.into_iter()
                .flat_map(|tax| by_bound(tax.total.random_squared)),
        ),
        Family::counter(
            "mitax_cpu_kernel_seconds_total",
            "The part of the busy time that was sampled in the kernel.",
            snapshot.totals.events.get(&Event::KernelSecond).copied(),
        ),
        Family::gauge(
            "mitax_unit_cost_seconds",
            "What one event costs because of one mechanism.",
            snapshot.calibration.prices.unit_costs.iter().map(|cost| {
                Series::new(cost.seconds.value)
                    .label("mechanism", cost.mechanism)
                    .label("event", cost.event)
                    .label("method", cost.method)
            }),
        ),
    ]
}

fn by_bound(margins: Margins) -> [Series; 2] {
    [("lower", margins.below), ("upper", margins.above)]
        .map(|(bound, margin)| Series::new(margin).label("bound", bound))
}
