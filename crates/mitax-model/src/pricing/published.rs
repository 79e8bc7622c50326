//! Prices what no experiment on a mitigated boot shows, by a published range that a reference can
//! narrow.

use super::Method;
use super::reference::Reference;
use crate::assumptions::BEYOND_USER_LOOPS;
use crate::counting::Measurements;
use crate::host::Host;
use crate::mechanism::{Bound, Pricing};
use crate::stats::{Estimate, Ratio, Seconds};

pub fn price(
    bound: Bound,
    host: &Host,
    measured: &Measurements,
    reference: Option<Reference>,
) -> (Method, Estimate<Seconds>) {
    let published = bound.seconds_on(&host.cpu_id);
    let taxed_share = |&operation| {
        let unmitigated = reference?.measured.operation(operation)?;
        let untaxed: Estimate<Ratio> = unmitigated.over(measured.operation(operation)?)?;
        Some(Estimate::exact(1.0) - untaxed)
    };
    let shares: Vec<_> = bound.shown_by.iter().filter_map(taxed_share).collect();
    let Some(most) = shares
        .iter()
        .copied()
        .reduce(|a, b| a.each_with(b, f64::max))
    else {
        return (Method::Published, published);
    };
    // The same loops show all of the mechanisms that slow them, and nothing says how that splits.
    let slows_them = |other: &Bound| other.shown_by == bound.shown_by;
    let causes = host.mitigations.mechanisms.iter().filter(
        |active| matches!(active.pricing(), Pricing::Bounded(all) if all.iter().any(slows_them)),
    );
    let sum: f64 = shares.iter().map(|share| share.value).sum();
    let mean = sum / (shares.len() * causes.count()) as f64;
    let in_real_code = Estimate::<Seconds>::new(0.0, mean, most.upper) * BEYOND_USER_LOOPS;
    // The loops are built to suffer, so they can only show that real programs suffer less.
    (Method::Basket, in_real_code.each_with(published, f64::min))
}
