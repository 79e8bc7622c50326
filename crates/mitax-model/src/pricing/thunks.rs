//! Thunks, which are paid on every indirect call or return and so can only be sampled.

use super::{Method, PriceList};
use crate::assumptions::{
    AS_MEASURED, EXIT_CODE_CYCLES, LOST_OVERLAP, THUNK_DENSITY, THUNKS_AT_ENTRY,
};
use crate::counting::{Measurements, Region};
use crate::mechanism::{Event, Experiment, Mechanism, Operation, Sampled};
use crate::stats::{Count, Estimate, Ratio, Seconds, poisson};

pub fn price(prices: &mut PriceList, name: Mechanism, sampled: Sampled, measured: &Measurements) {
    let Some(replayed) = measured.timing(sampled.replay) else {
        return;
    };
    let per_sampled_second = replayed * sampled.with_unmarked_code;
    let (event, region) = (
        Event::ThunkSecond(sampled.thunk),
        Region::Thunk(sampled.thunk),
    );
    prices.add(
        name,
        event,
        Method::SampledReplay,
        per_sampled_second * sampled.in_real_code,
    );
    // Most of the entry code's time is the hardware's, so its length says little about its thunks.
    if let Some(in_handler) = measured.time_in(Experiment::NullSyscall, region) {
        let guess = THUNKS_AT_ENTRY * in_handler.value;
        // With few samples or none, their own error is the larger.
        let (lower, upper) = (
            guess.lower.min(in_handler.lower),
            guess.upper.max(in_handler.upper),
        );
        let at_entry = Estimate::<Count>::new(lower, guess.value, upper) * per_sampled_second;
        for event in Event::ENTRIES {
            prices.add(name, event, Method::Handler, at_entry);
        }
    }
    let lost_overlap = overlap(measured)
        .filter(|_| sampled.landing.is_mispredicted())
        .map(|overlap| per_sampled_second * LOST_OVERLAP * overlap);
    if let Some(lost) = lost_overlap {
        prices.add(name, event, Method::Overlap, lost);
    }
    let Some(density) = density(measured, region) else {
        return;
    };
    // A tick that falls due around a guest's exit looks like one in the guest.
    let around_an_exit =
        (measured.cycle_seconds()).map(|cycle| (Event::VmExit, EXIT_CODE_CYCLES * cycle));
    for (unseen, seconds) in [(Event::InterruptsOffSecond, AS_MEASURED)]
        .into_iter()
        .chain(around_an_exit)
    {
        let in_thunks = density * seconds;
        prices.add(
            name,
            unseen,
            Method::Density,
            per_sampled_second * in_thunks,
        );
        if let Some(lost) = lost_overlap {
            prices.add(name, unseen, Method::Overlap, lost * in_thunks.value);
        }
    }
}

/// The share of the time of independent instructions that this core saves by running them side by
/// side. `None` where that is next to nothing.
fn overlap(measured: &Measurements) -> Option<f64> {
    let seconds = |yardstick| Some(measured.operation(yardstick)?.value);
    let saved = 1.0 - seconds(Operation::WideYardstick)? / seconds(Operation::Yardstick)?;
    (saved > 0.01).then_some(saved)
}

/// What the thunks in a null syscall's handler cost, with the error of their samples alone.
pub fn in_handler(sampled: Sampled, measured: &Measurements) -> Option<Estimate<Seconds>> {
    let mut time = measured.time_in(Experiment::NullSyscall, Region::Thunk(sampled.thunk))?;
    if measured.filtered {
        // Any number of them may be the filter's.
        time.lower = 0.0;
    }
    Some(time * measured.timing(sampled.replay)?.value)
}

/// The share of the time with interrupts off that would be sampled in `region`, if it could be.
fn density(measured: &Measurements, region: Region) -> Option<Estimate<Ratio>> {
    let mix = measured.breakdowns.get(&Experiment::SyscallMix)?;
    let visible = Estimate::<Count>::exact(mix.in_interruptible_kernel().0);
    Some(poisson(mix.count(region)).over::<_, Ratio>(visible)? * THUNK_DENSITY)
}
