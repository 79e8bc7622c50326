//! Mechanisms that are a fixed sequence of instructions which user space can run too.

use crate::host::Host;
use crate::measurements::{Experiment, Measurements};
use crate::mechanism::{ActiveMechanism, Mechanism, Variant};
use crate::price::{Method, PriceList};

/// A loop that does nothing else keeps the sequence in the caches and finds the buffers empty.
const MODEL_ERROR: f64 = 1.15;

pub fn experiment(active: ActiveMechanism) -> Option<Experiment> {
    match active.name {
        Mechanism::BufferClear => Some(Experiment::BufferClear),
        Mechanism::BhbClear if active.variant != Some(Variant::Firmware) => {
            Some(Experiment::BhbClear)
        }
        Mechanism::RsbFill => Some(Experiment::RsbFill),
        Mechanism::ReturnThunk => Some(Experiment::Untraining),
        Mechanism::L1dFlush => Some(Experiment::L1dFlush),
        _ => None,
    }
}

pub fn price(
    prices: &mut PriceList,
    host: &Host,
    active: ActiveMechanism,
    measured: &Measurements,
) {
    let Some(seconds) = experiment(active).and_then(|experiment| measured.timing(experiment))
    else {
        return;
    };
    for &event in active
        .paid_on(host.architecture)
        .iter()
        .filter(|event| event.is_occurrence())
    {
        prices.add(
            active.name,
            event,
            Method::Replay,
            seconds.widened(MODEL_ERROR),
        );
    }
}
