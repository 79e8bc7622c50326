//! Decides what to measure on this host, and has a child process measure it.

mod child;
mod protocol;
mod sampling;
mod worker;

use std::collections::BTreeSet;
use std::io;

use mitax_model::estimate::{Estimate, Seconds};
use mitax_model::histogram::Histogram;
use mitax_model::host::Host;
use mitax_model::measurements::{Experiment, Measurements};
use mitax_model::probe_cost::Probed;
use mitax_model::snapshot::Probe;
use tracing::warn;

pub use protocol::WORKER_COMMAND;
pub use worker::run_worker;

use self::child::Child;
use self::protocol::{Effort, Request};
use self::sampling::Sampling;
use crate::instruments::Instruments;
use crate::probes::Probes;

const ALWAYS: [Experiment; 3] = [
    Experiment::NullSyscall,
    Experiment::PageFault,
    Experiment::ProcessSwitch,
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

#[derive(Default)]
pub struct Calibrated {
    pub measurements: Measurements,
    pub null_syscalls: Option<Histogram>,
    /// False if the child crashed or hung, so that another try may measure more.
    pub is_complete: bool,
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
        is_complete: !child.has_failed,
    })
}

/// In one window, and briefly, since it slows the whole host.
fn measure_probes(
    child: &mut Child,
    instruments: &mut Instruments,
    sampling: Option<&Sampling>,
    measured: &mut Measurements,
) {
    if !instruments.is_up(Probe::ContextSwitch) {
        return;
    }
    let before = time_operations(child);
    let Some(open) = (instruments.probes.as_mut()).and_then(Probes::open_window) else {
        return;
    };
    for Probed {
        operation, with, ..
    } in Probed::ALL
    {
        if let Some(sampling) = sampling.filter(|_| measured.breakdowns.contains_key(&operation)) {
            let outcome = sampling.breakdown(child, instruments, operation, Effort::Brief);
            measured.breakdowns.extend(logged(with, outcome));
        }
    }
    // Last, so that the pace and the second plain timings are of the same moment.
    let during = time_operations(child);
    let window = (instruments.probes.as_mut()).and_then(|probes| probes.close_window(open));
    let after = time_operations(child);

    for (probed, ((before, during), after)) in Probed::ALL
        .into_iter()
        .zip(before.into_iter().zip(during).zip(after))
    {
        let plain = before.and_then(|before| Ok(before.spanning(after?)));
        measured.timings.extend(logged(probed.with, during));
        measured.timings.extend(logged(probed.without, plain));
    }
    let own = child.ask::<u32>(&Request::Cpu).ok();
    let mut cpus = window.iter().flat_map(|window| &window.cpus);
    if let Some(cpu) = cpus.find(|cpu| Some(cpu.id) == own) {
        measured
            .timings
            .insert(Experiment::Pace, Estimate::exact(cpu.pace_seconds));
    }
}

fn time_operations(child: &mut Child) -> [io::Result<Estimate<Seconds>>; 3] {
    Probed::ALL.map(|probed| child.ask(&Request::Time(probed.operation, Effort::Brief)))
}

fn logged<Value>(
    experiment: Experiment,
    outcome: io::Result<Value>,
) -> Option<(Experiment, Value)> {
    let outcome = outcome.inspect_err(|cause| warn!(?experiment, %cause, "cannot measure"));
    Some((experiment, outcome.ok()?))
}
