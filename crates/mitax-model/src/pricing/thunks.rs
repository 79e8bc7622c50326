//! Prices thunks, which are paid on every indirect call or return and so can only be sampled.

use super::{Method, PriceList};
use crate::assumptions::{
    EXIT_CODE_CYCLES, THUNKS_AT_ENTRY, UNSAMPLED_THUNK, UNSEEN_THUNK_DENSITY,
};
use crate::counting::{Measurements, Region};
use crate::mechanism::{Event, Experiment, Mechanism, Sampled};
use crate::stats::{Count, Estimate, Ratio, Seconds, poisson, reaching};

pub fn price(prices: &mut PriceList, name: Mechanism, sampled: Sampled, measured: &Measurements) {
    let Some(per_second) = per_sampled_second(sampled, measured) else {
        prices.add(
            name,
            Event::KernelSecond,
            Method::Published,
            UNSAMPLED_THUNK,
        );
        return;
    };
    let region = Region::Thunk(sampled.thunk);
    let event = Event::ThunkSecond(sampled.thunk);
    prices.add(name, event, Method::SampledReplay, per_second);

    // The guesses below have far wider errors of their own.
    let per_second = Estimate::<Seconds>::exact(per_second.value);
    // Most of the entry code's time is the hardware's, so its length says little about its thunks.
    if let Some(in_handler) = measured.time_in(Experiment::NullSyscall, region) {
        // With few samples or none, their own error is the larger.
        let guess = Estimate::exact(in_handler.value) * THUNKS_AT_ENTRY;
        let at_entry: Estimate<Count> = reaching(guess.value, [guess, in_handler]).retyped();
        for event in Event::ENTRIES {
            prices.add(name, event, Method::Handler, at_entry * per_second);
        }
    }
    let Some(density) = density(measured, region) else {
        return;
    };
    let unseen = per_second * density;
    prices.add(name, Event::InterruptsOffSecond, Method::Density, unseen);
    // A tick that falls due around a guest's exit looks like one in the guest.
    if let Some(cycle) = measured.cycle_seconds() {
        let around_an_exit = unseen * (EXIT_CODE_CYCLES * cycle);
        prices.add(name, Event::VmExit, Method::Density, around_an_exit);
    }
}

/// Returns the tax in each second that is sampled in the thunk. Where it comes from kernel code on
/// another CPU, its bounds also cover what the replay gives on this one.
fn per_sampled_second(sampled: Sampled, measured: &Measurements) -> Option<Estimate<Seconds>> {
    let replayed = measured.timing(sampled.replay)? * sampled.with_unmarked_code;
    Some(match sampled.in_kernel_code {
        Some(factor) if measured.overlaps_instructions() => reaching(
            factor.value,
            [factor.retyped(), Estimate::exact(replayed.value)],
        ),
        _ => replayed * sampled.in_real_code,
    })
}

/// Returns what the thunks in a null syscall's handler cost, with the error of their samples alone.
pub fn in_handler(sampled: Sampled, measured: &Measurements) -> Option<Estimate<Seconds>> {
    let mut time = measured.time_in(Experiment::NullSyscall, Region::Thunk(sampled.thunk))?;
    if measured.filtered {
        // Any number of them may be the filter's.
        time.lower = 0.0;
    }
    Some(time * per_sampled_second(sampled, measured)?.value)
}

/// Returns the share of the time with interrupts off that would be sampled in `region`, if it could
/// be.
fn density(measured: &Measurements, region: Region) -> Option<Estimate<Ratio>> {
    let mix = measured.breakdowns.get(&Experiment::SyscallMix)?;
    let visible = Estimate::<Count>::exact(mix.in_interruptible_kernel().0);
    Some(poisson(mix.count(region)).over::<_, Ratio>(visible)? * UNSEEN_THUNK_DENSITY)
}
