//! Adjusts the timings of a `mitigations=off` boot to this host's CPU speed and seccomp filter.

use super::PriceList;
use crate::assumptions::{AS_MEASURED, Factor, OTHER_BUILD, RUNNING_FILTER_SHARE};
use crate::counting::{Basket, Measurements, Region};
use crate::mechanism::{Event, Experiment, Operation};
use crate::stats::{Estimate, Margins, Ratio, Seconds, Z_95};

#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub measured: &'a Measurements,
    /// Whether it is from this kernel build. Another build's timings differ for other reasons too.
    pub is_same_build: bool,
}

/// Scales `off` to the CPU speed at which `on` was taken, if both have a basket. Real code's speed
/// lies between that of the two yardsticks.
pub fn at_speed_of(on: &Measurements, off: &Measurements) -> Measurements {
    let slowness =
        |yardstick| Some(on.operation(yardstick)?.value / off.operation(yardstick)?.value);
    let both = slowness(Operation::Yardstick).zip(slowness(Operation::WideYardstick));
    let mut scaled = off.clone();
    let Some((clock, core)) = both.filter(|(clock, core)| (clock * core).is_normal()) else {
        scaled.basket.clear();
        return scaled;
    };
    let slowness = Factor::new(clock.min(core), (clock * core).sqrt(), clock.max(core));
    for seconds in scaled
        .timings
        .values_mut()
        .chain(scaled.basket.values_mut().map(|round| &mut round.seconds))
    {
        *seconds = *seconds * slowness;
    }
    // Only the basket's operations were timed beside the yardsticks.
    for (experiment, operation) in [
        (Experiment::NullSyscall, Operation::NullSyscall),
        (Experiment::PageFault, Operation::PageFault),
    ] {
        let shift = || {
            let apart = |side: &Measurements| {
                Some(side.timing(experiment)?.value - side.operation(operation)?.value)
            };
            Some(apart(on)? - apart(&scaled)?)
        };
        let shift = shift().unwrap_or(0.0);
        let filtered =
            (experiment == Experiment::NullSyscall).then_some(Experiment::FilteredNullSyscall);
        for experiment in filtered.into_iter().chain([experiment]) {
            scaled
                .timings
                .entry(experiment)
                .and_modify(|time| *time = time.map(|end| end + shift));
        }
    }
    scaled
}

/// Returns what the basket would take here with mitigations off. It is empty if that is unknown.
pub fn unmitigated_basket(on: &Measurements, off: Reference, prices: &PriceList) -> Basket {
    let Some(filter) = filter_seconds(on, off.measured, prices) else {
        return Basket::new();
    };
    let mut basket = off.measured.basket.clone();
    basket.retain(|operation, _| !(on.filtered && operation.is_inspected_by_filters()));
    for (&operation, round) in &mut basket {
        // Its error is the same in each syscall, so it is in the count of them alone.
        round.seconds += match operation {
            Operation::NullSyscall => filter,
            _ => Estimate::exact(filter.value * operation.syscalls()),
        };
    }
    let build = if off.is_same_build {
        AS_MEASURED
    } else {
        OTHER_BUILD
    };
    let drift = build.margins().hypot(Margins::both(drift(on, &basket).0));
    for round in basket.values_mut() {
        round.seconds = round.seconds.with_relative_error(drift);
    }
    basket
}

/// Whether a seccomp filter's program ran in the null syscall, rather than a cached verdict.
pub fn runs_filter(measured: &Measurements) -> bool {
    let samples = measured.breakdowns.get(&Experiment::NullSyscall);
    let share = samples.and_then(|samples| samples.share(Region::Loaded));
    measured.filtered && share.is_none_or(|share| share.value > RUNNING_FILTER_SHARE.0)
}

/// Returns what a seccomp filter adds to each of this host's syscalls, and did not to the
/// reference's.
fn filter_seconds(
    on: &Measurements,
    off: &Measurements,
    prices: &PriceList,
) -> Option<Estimate<Seconds>> {
    let null = |side: &Measurements| side.timing(Experiment::NullSyscall);
    match (on.filtered, off.filtered) {
        (false, false) => Some(Estimate::exact(0.0)),
        (false, true) => None,
        _ if runs_filter(on) || runs_filter(off) => {
            let added = (null(on)? - null(off)?).value;
            let tax = prices.total(Event::Syscall).value;
            Some(Estimate::new(0.0, added - tax, added))
        }
        _ => Some(off.timing(Experiment::FilteredNullSyscall)? - null(off)?),
    }
}

/// Estimates the 95% margin of the noise between two boots. No mitigation makes anything faster, so
/// the operations that are faster here show one half of its distribution.
fn drift(on: &Measurements, unmitigated: &Basket) -> Ratio {
    let in_kernel = unmitigated.iter().filter(|(it, _)| it.syscalls() > 0.0);
    let faster = in_kernel.filter_map(|(&it, there)| {
        Some((1.0 - on.operation(it)?.value / there.seconds.value).max(0.0))
    });
    let squares: Vec<f64> = faster.map(|share| share * share).collect();
    Ratio(Z_95 * (2.0 * squares.iter().sum::<f64>() / squares.len().max(1) as f64).sqrt())
}
