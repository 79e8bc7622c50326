//! Times the kernel's sequences and thunks against what `mitigations=off` leaves in their place.

use std::hint::black_box;
use std::io;

use mitax_model::estimate::{Estimate, Seconds};
use mitax_model::measurements::Experiment;
use mitax_model::mechanism::ActiveMechanism;

use super::timing::{self, Work, repeating};
use super::{architecture, work};
use crate::calibration::protocol::{Context, Effort, ThunkTiming};

/// Keeps to the C calling convention, and ignores its argument unless it is a loop's length.
pub type Routine = extern "C" fn(u64);

pub struct Sequence {
    pub with: Routine,
    pub argument: u64,
}

pub struct Thunk {
    pub with: Routine,
    pub without: Routine,
    /// It is padded to [`THUNK_BYTES`].
    pub body: Routine,
}

pub const THUNK_BYTES: u64 = 64;

pub fn time(experiment: Experiment, active: &[ActiveMechanism]) -> io::Result<Estimate<Seconds>> {
    let served = active
        .iter()
        .find(|&&one| Experiment::needed_for(one).contains(&experiment));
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
        timing::extra(&mut arm(with), &mut arm(architecture::patched_out))
    };
    Ok(extra(|| ()).spanning(extra(work::typical)))
}

pub fn time_thunk(experiment: Experiment, context: Context) -> io::Result<ThunkTiming> {
    let thunk = architecture::thunk(experiment).ok_or_else(unsupported)?;
    let start = thunk.body as usize as u64;
    let mut with = calling(thunk.with, context);
    Ok(ThunkTiming {
        whole: timing::each(&mut with, Effort::Brief),
        extra: timing::extra(&mut with, &mut calling(thunk.without, context)),
        addresses: start..start + THUNK_BYTES,
    })
}

pub fn thunk_loop(experiment: Experiment, context: Context) -> io::Result<Work<'static>> {
    let thunk = architecture::thunk(experiment).ok_or_else(unsupported)?;
    Ok(calling(thunk.with, context))
}

fn calling(routine: Routine, context: Context) -> Work<'static> {
    let (routine, mut state) = (black_box(routine), 1);
    match context {
        Context::Tight => repeating(move || routine(0)),
        Context::AmidWork => repeating(move || {
            routine(0);
            work::brief(&mut state);
        }),
    }
}

fn unsupported() -> io::Error {
    io::Error::new(
        io::ErrorKind::Unsupported,
        "this CPU cannot run it in user space",
    )
}
