//! Times the kernel's sequences and thunks against what `mitigations=off` leaves in their place.

use std::hint::black_box;
use std::io;

use mitax_model::mechanism::{ActiveMechanism, Experiment};
use mitax_model::stats::{Estimate, Seconds};

use super::architecture::{self, Caller, Routine, Sequence};
use super::timing::{self, TimedLoop, repeating, timed};
use super::work;
use crate::calibration::protocol::{Context, Effort, ThunkTiming};

/// A kernel function does about this much work between one call and the next.
const FUNCTION_ROUNDS: u64 = 3;

pub fn time(experiment: Experiment, active: &[ActiveMechanism]) -> io::Result<Estimate<Seconds>> {
    let served = active
        .iter()
        .find(|one| one.experiments().contains(&experiment));
    let Sequence { with, argument } =
        architecture::sequence(experiment, served.and_then(|one| one.variant))
            .ok_or_else(unsupported)?;
    let extra = |between: fn()| {
        let arm = |routine: Routine| {
            let (routine, between) = black_box((routine, between));
            repeating(move || {
                routine(argument);
                between();
            })
        };
        timing::extra(
            &mut arm(with),
            &mut arm(architecture::patched_out),
            Effort::Full,
        )
    };
    Ok(extra(|| ()).up_to(extra(work::brief)))
}

pub fn time_thunk(experiment: Experiment, context: Context) -> io::Result<ThunkTiming> {
    let thunk = architecture::thunk(experiment).ok_or_else(unsupported)?;

    let mut with = calling(thunk.with, context);
    Ok(ThunkTiming {
        whole: timing::each(&mut with, Effort::Brief),
        extra: timing::extra(
            &mut with,
            &mut calling(thunk.without, context),
            Effort::Full,
        ),
        addresses: thunk.addresses,
    })
}

pub fn thunk_loop(experiment: Experiment, context: Context) -> io::Result<TimedLoop<'static>> {
    let thunk = architecture::thunk(experiment).ok_or_else(unsupported)?;
    Ok(calling(thunk.with, context))
}

fn calling(caller: Caller, context: Context) -> TimedLoop<'static> {
    let rounds = match context {
        Context::Tight => 1,
        Context::AmidWork => FUNCTION_ROUNDS,
    };
    Box::new(move |count| timed(|| caller(count.into(), rounds)))
}

fn unsupported() -> io::Error {
    io::Error::new(
        io::ErrorKind::Unsupported,
        "this CPU cannot run it in user space",
    )
}
