//! Thunks, which are paid on every indirect call or return and so can only be sampled.

use crate::estimate::{Count, Estimate, Ratio, Seconds};
use crate::event::Event;
use crate::measurements::{Experiment, Measurements};
use crate::mechanism::{ActiveMechanism, Mechanism, Variant};
use crate::price::{Method, PriceList};
use crate::region::Region;
use crate::statistics::poisson;

/// Kernel code is colder than the replay, and some of it turns interrupts off where no symbol says so.
const MODEL_ERROR: f64 = 1.25;
/// How far the thunk density of code with interrupts off may be from that of other kernel code.
const DENSITY_MODEL_ERROR: f64 = 1.6;
/// How far the number of thunks in the entry code may be from that in a null syscall's handler.
const ENTRY_MODEL_ERROR: f64 = 2.5;
/// Call-depth tracking also has a prologue in each function, which no symbol marks.
const CALL_DEPTH_UNSEEN: f64 = 2.0;

pub fn experiment(active: ActiveMechanism) -> Option<Experiment> {
    thunk(active).map(|(experiment, ..)| experiment)
}

fn thunk(active: ActiveMechanism) -> Option<(Experiment, Event, Region)> {
    Some(match (active.name, active.variant) {
        (Mechanism::Retpoline, Some(Variant::Lfence)) => return None,
        (Mechanism::Retpoline, _) => (
            Experiment::Retpoline,
            Event::RetpolineSecond,
            Region::Retpoline,
        ),
        (Mechanism::ReturnThunk, Some(Variant::SafeRet)) => (
            Experiment::SafeReturn,
            Event::ReturnThunkSecond,
            Region::ReturnThunk,
        ),
        (Mechanism::ReturnThunk, _) => (
            Experiment::JumpReturn,
            Event::ReturnThunkSecond,
            Region::ReturnThunk,
        ),
        (Mechanism::ItsThunk, _) => (
            Experiment::JumpReturn,
            Event::ItsThunkSecond,
            Region::ItsThunk,
        ),
        (Mechanism::CallDepth, _) => (
            Experiment::JumpReturn,
            Event::CallDepthSecond,
            Region::CallDepth,
        ),
        _ => return None,
    })
}

pub fn price(prices: &mut PriceList, active: ActiveMechanism, measured: &Measurements) {
    let Some((experiment, event, region)) = thunk(active) else {
        return;
    };
    let Some(mut per_sampled_second) = measured.timing(experiment) else {
        return;
    };
    if active.name == Mechanism::CallDepth {
        per_sampled_second.upper *= CALL_DEPTH_UNSEEN;
    }
    prices.add(
        active.name,
        event,
        Method::SampledReplay,
        per_sampled_second.widened(MODEL_ERROR),
    );
    // Most of the entry code's time is the hardware's, so its length says little about its thunks.
    if let Some(in_handler) = measured.time_in(Experiment::NullSyscall, &[region]) {
        let mut sampled = Estimate::<Count>::exact(in_handler.value).widened(ENTRY_MODEL_ERROR);
        // With few samples or none, their own error is the larger.
        sampled.upper = sampled.upper.max(in_handler.upper);
        sampled.lower = sampled.lower.min(in_handler.lower);
        for event in Event::ENTRIES {
            prices.add(
                active.name,
                event,
                Method::Handler,
                sampled * per_sampled_second,
            );
        }
    }
    if let Some((method, density)) = density(measured, region) {
        prices.add(
            active.name,
            Event::InterruptsOffSecond,
            method,
            per_sampled_second * density,
        );
    }
}

/// What the thunks in a null syscall's handler cost, with the error of their samples alone.
pub fn in_handler(active: ActiveMechanism, measured: &Measurements) -> Option<Estimate<Seconds>> {
    let (experiment, _, region) = thunk(active)?;
    let mut sampled = measured.time_in(Experiment::NullSyscall, &[region])?;
    if measured.filtered {
        // Any number of them may be the filter's.
        sampled.lower = 0.0;
    }
    Some(sampled * measured.timing(experiment)?.value)
}

/// The share of the time with interrupts off that would be sampled in `region`, if it could be.
fn density(measured: &Measurements, region: Region) -> Option<(Method, Estimate<Ratio>)> {
    if let Some(share) = measured
        .interrupts_off
        .and_then(|samples| samples.share(&[region]))
    {
        return Some((Method::Pmu, share));
    }
    let mix = measured.breakdowns.get(&Experiment::SyscallMix)?;
    let visible = Estimate::<Count>::exact(mix.count(Region::INTERRUPTIBLE_KERNEL));
    Some((
        Method::Density,
        poisson(mix.count(&[region]))
            .over(visible)?
            .widened(DENSITY_MODEL_ERROR),
    ))
}
