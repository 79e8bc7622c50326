//! Mechanisms that follow the task: IBPB, SSBD and STIBP.

use crate::estimate::Estimate;
use crate::event::Event;
use crate::host::Host;
use crate::measurements::{Experiment, Measurements};
use crate::mechanism::{ActiveMechanism, Mechanism, Policy, Variant};
use crate::price::{Method, PriceList};
use crate::profile::Profile;

/// A barrier also costs the predictions that it throws away, and a real task has more of them.
const BARRIER_MODEL_ERROR: f64 = 1.5;
/// Other code may not be slowed at all, or this many times as much as the code that was timed.
const SLOWDOWN_MODEL_ERROR: f64 = 3.0;

pub fn experiments(active: ActiveMechanism) -> &'static [Experiment] {
    match (active.name, active.policy) {
        (Mechanism::Ibpb, _) => &[Experiment::IbpbOptIn],
        (Mechanism::Ssbd, Policy::OptIn | Policy::Seccomp) => {
            &[Experiment::SsbdToggle, Experiment::SsbdSlowdown]
        }
        (Mechanism::Stibp, Policy::OptIn | Policy::Seccomp) => &[Experiment::StibpSlowdown],
        _ => &[],
    }
}

pub fn price(
    prices: &mut PriceList,
    host: &Host,
    active: ActiveMechanism,
    measured: &Measurements,
    reference: Option<&Profile>,
) {
    for &experiment in experiments(active) {
        let Some(seconds) = measured.timing(experiment) else {
            continue;
        };
        let for_other_code =
            Estimate::new(0.0, seconds.value, seconds.upper * SLOWDOWN_MODEL_ERROR);
        let (event, seconds) = match experiment {
            Experiment::IbpbOptIn => (Event::OptedInSwitch, seconds.widened(BARRIER_MODEL_ERROR)),
            Experiment::SsbdToggle => (Event::SsbdToggle, seconds.widened(BARRIER_MODEL_ERROR)),
            Experiment::SsbdSlowdown => (Event::SsbdSecond, for_other_code),
            _ => (Event::OptedInSecond, for_other_code),
        };
        prices.add(active.name, event, Method::Prctl, seconds);
    }
    match active.name {
        Mechanism::IbpbAlways => price_always(prices, host, measured, reference),
        // A barrier after a guest has fewer predictions to throw away, or as many.
        Mechanism::IbpbVmexit if active.variant != Some(Variant::ExitToUser) => {
            if let Some(barrier) = measured.timing(Experiment::IbpbOptIn) {
                prices.add(
                    active.name,
                    Event::VmExit,
                    Method::Prctl,
                    Estimate::new(0.0, barrier.value, barrier.upper * BARRIER_MODEL_ERROR),
                );
            }
        }
        _ => {}
    }
}

/// Nobody can opt out, so the barrier is in what a switch between processes costs over one between
/// threads, along with the load of the page table.
fn price_always(
    prices: &mut PriceList,
    host: &Host,
    measured: &Measurements,
    reference: Option<&Profile>,
) {
    let Some(mut with) = measured.timing(Experiment::ProcessSwitch) else {
        return;
    };
    // Threads pay for sharing their files, which can hide a cheap barrier. That is less than a syscall.
    with.upper += measured
        .timing(Experiment::NullSyscall)
        .unwrap_or_default()
        .value;
    let bracket = |value| Estimate::new(0.0, value, with.upper * BARRIER_MODEL_ERROR);
    let without = reference.and_then(|profile| {
        Some((
            profile,
            profile.measurements.timing(Experiment::ProcessSwitch)?,
        ))
    });
    let (method, seconds) = match without {
        Some((profile, without)) if profile.is_build_of(host) => (
            Method::Reference,
            (with - without).widened(BARRIER_MODEL_ERROR),
        ),
        Some((_, without)) => (Method::ForeignReference, bracket((with - without).value)),
        None => (Method::SwitchBracket, bracket(with.value)),
    };
    prices.add(Mechanism::IbpbAlways, Event::ProcessSwitch, method, seconds);
}
