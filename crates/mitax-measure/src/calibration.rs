//! Decides what to measure on this host, and has a child process measure it.

mod child;
mod protocol;
mod sampling;
mod worker;

use std::collections::BTreeSet;
use std::io;

use mitax_model::histogram::Histogram;
use mitax_model::host::Host;
use mitax_model::measurements::{Experiment, Measurements};
use tracing::warn;

pub use protocol::WORKER_COMMAND;
pub use worker::run_worker;

use self::child::Child;
use self::protocol::{Effort, Request};
use self::sampling::Sampling;
use crate::instruments::Instruments;
use crate::probes::Probes;

const ALWAYS: [Experiment; 5] = [
    Experiment::NullSyscall,
    Experiment::PageFault,
    Experiment::ThreadSwitch,
    Experiment::ProcessSwitch,
    Experiment::SyscallMix,
];
const FOR_A_REFERENCE: [Experiment; 3] = [
    Experiment::FilteredNullSyscall,
    Experiment::TypicalRefill,
    Experiment::FullRefill,
];
const THUNKS: [Experiment; 3] = [
    Experiment::Retpoline,
    Experiment::JumpReturn,
    Experiment::SafeReturn,
];
const PROBED: [(Experiment, Experiment); 3] = [
    (Experiment::ProbedSyscall, Experiment::NullSyscall),
    (Experiment::ProbedPageFault, Experiment::PageFault),
    (Experiment::ProbedSwitch, Experiment::ThreadSwitch),
];

#[derive(Default)]
pub struct Calibrated {
    pub measurements: Measurements,
    pub null_syscalls: Option<Histogram>,
}

/// The sampler must not be running.
pub fn run(
    host: &Host,
    instruments: &mut Instruments,
    free_cpus: &[usize],
) -> io::Result<Calibrated> {
    let mut child = Child::new(host, free_cpus);
    let mut measured = Measurements {
        filtered: child.ask(&Request::IsFiltered)?,
        ..Measurements::default()
    };
    let mut needed = BTreeSet::from(ALWAYS);
    needed.extend(
        host.mitigations
            .mechanisms
            .iter()
            .copied()
            .flat_map(Experiment::needed_for),
    );
    if host.booted_unmitigated {
        needed.extend(FOR_A_REFERENCE);
    }
    let (thunks, timed): (Vec<_>, Vec<_>) =
        needed.into_iter().partition(|one| THUNKS.contains(one));
    for experiment in timed {
        let outcome = child.ask(&Request::Time(experiment, Effort::Full));
        measured.timings.extend(logged(experiment, outcome));
    }
    let null_syscalls = child
        .ask::<Vec<f64>>(&Request::NullSyscalls)
        .ok()
        .map(|timings| {
            let mut histogram = Histogram::default();
            for seconds in timings {
                histogram.observe(seconds);
            }
            histogram
        });

    let sampling = Sampling::start(&mut child, instruments, &mut measured);
    if let Some(sampling) = &sampling {
        sampling.measure_kernel(&mut child, instruments, !thunks.is_empty(), &mut measured);
        for &experiment in &thunks {
            let outcome = sampling.thunk_factor(&mut child, instruments, experiment);
            measured.timings.extend(logged(experiment, outcome));
        }
    }
    let sampling = sampling.filter(|_| !thunks.is_empty());
    measure_probes(&mut child, instruments, sampling.as_ref(), &mut measured);
    Ok(Calibrated {
        measurements: measured,
        null_syscalls,
    })
}

/// In one window, and briefly, since it slows the whole host.
fn measure_probes(
    child: &mut Child,
    instruments: &mut Instruments,
    sampling: Option<&Sampling>,
    measured: &mut Measurements,
) {
    let Some(open) = (instruments.probes.as_mut()).and_then(Probes::open_window) else {
        return;
    };
    for (probed, plain) in PROBED {
        let outcome = child.ask(&Request::Time(plain, Effort::Brief));
        measured.timings.extend(logged(probed, outcome));
        if let Some(sampling) = sampling.filter(|_| measured.breakdowns.contains_key(&plain)) {
            let outcome = sampling.breakdown(child, instruments, plain, Effort::Brief);
            measured.breakdowns.extend(logged(probed, outcome));
        }
    }
    if let Some(probes) = &mut instruments.probes {
        probes.close_window(open);
    }
}

fn logged<Value>(
    experiment: Experiment,
    outcome: io::Result<Value>,
) -> Option<(Experiment, Value)> {
    let outcome = outcome.inspect_err(|cause| warn!(?experiment, %cause, "cannot measure"));
    Some((experiment, outcome.ok()?))
}
