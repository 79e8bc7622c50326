//! Decides what to measure on this host, and has a child process measure it.
//!
//! `worker` is the child's side, and holds every timed loop. The parent asks for timings through
//! `protocol`, and samples the child to learn how known costs show in samples.

mod child;
mod probe_costs;
mod protocol;
mod sampling;
mod thunks;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::time::{Duration, Instant};

use mitax_host::Roots;
use mitax_model::counting::{Measurements, Round, TimedBasket};
use mitax_model::host::Host;
use mitax_model::mechanism::{Experiment, Landing, Operation};
use mitax_model::stats::Seconds;
use mitax_model::tax::snapshot::Probe;
use tracing::{debug, warn};

pub use protocol::WORKER_COMMAND;
pub use worker::run_worker;

use self::child::{Child, logged};
use self::protocol::{Effort, Request};
use self::sampling::SampledChild;
use crate::sources::cpus::Cpus;
use crate::sources::instruments::Instruments;
use crate::sources::symbols::Thunks;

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
/// The loops to sample, each with its effort on a kernel with thunks and on one without.
const SAMPLED_LOOPS: [(Experiment, Effort, Option<Effort>); 4] = [
    (Experiment::NullSyscall, Effort::Full, Some(Effort::Full)),
    (Experiment::PageFault, Effort::Full, Some(Effort::Brief)),
    (
        Experiment::PageAllocation,
        Effort::Brief,
        Some(Effort::Brief),
    ),
    (Experiment::SyscallMix, Effort::Full, None),
];
/// Sampling is retried, since a busy machine can spoil it and one lost price can be most of the
/// tax.
const TRIES: usize = 3;

/// The first calibration may take long, since there are no prices yet. systemd allows a start
/// longer.
pub const FIRST_DEADLINE: Duration = Duration::from_secs(240);
/// Measuring pauses during a calibration, and after 30 seconds the daemon calls itself unhealthy.
pub const LATER_DEADLINE: Duration = Duration::from_secs(25);

#[derive(Default)]
pub struct Calibrated {
    pub measurements: Measurements,
    /// The times of single null syscalls.
    pub null_syscalls: Vec<Seconds>,
    /// This is false if the child crashed or hung, so that another try may measure more.
    pub is_complete: bool,
    pub ran_out_of_time: bool,
}

/// Calibrates each kind of core. The sampler must not be running.
pub fn run(
    roots: &Roots,
    host: &Host,
    instruments: &mut Instruments,
    allowed: Duration,
) -> io::Result<Calibrated> {
    let deadline = Instant::now() + allowed;
    let mut kinds = instruments.cpus.by_kind(roots);
    let (core, cpus) = kinds.remove(0);
    let mut child = SampledChild::new(Child::new(host, &cpus, deadline), instruments);
    let mut measured = Measurements {
        core,
        ..for_prices(host, &mut child)?
    };
    let null_syscalls = child
        .process
        .ask(&Request::NullSyscalls)
        .unwrap_or_default();
    // Each window scales these by the speed of its own CPU.
    if child.instruments.is_up(Probe::ContextSwitch) && !child.process.is_late() {
        let has_thunks = !Thunks::active_on(host).replays().is_empty();
        probe_costs::measure(&mut child, has_thunks, &mut measured);
    }
    let mut has_failed = child.process.has_failed;
    drop(child);
    for (core, cpus) in kinds {
        let mut child = SampledChild::new(Child::new(host, &cpus, deadline), instruments);
        let there = for_prices(host, &mut child)
            .inspect_err(|cause| warn!(?core, %cause, "cannot calibrate this kind of core"))
            .unwrap_or_default();
        has_failed |= child.process.has_failed;
        measured.other_cores.push(Measurements { core, ..there });
    }
    let ran_out_of_time = Instant::now() >= deadline;
    if ran_out_of_time {
        warn!(
            ?allowed,
            "calibration ran out of time: does mitax have a CPU limit?"
        );
    }
    Ok(Calibrated {
        ran_out_of_time,
        measurements: measured,
        null_syscalls,
        is_complete: !has_failed && !ran_out_of_time,
    })
}

/// Measures all that one kind of core's prices rest on.
fn for_prices(host: &Host, child: &mut SampledChild) -> io::Result<Measurements> {
    // First, so that the child is in the same state on every boot.
    let mut measured = with_basket(&mut child.process)?;
    let mut needed = BTreeSet::from(ALWAYS);
    needed.extend(
        host.mitigations
            .mechanisms
            .iter()
            .flat_map(|active| active.experiments()),
    );
    if host.booted_unmitigated {
        needed.extend(FOR_A_REFERENCE);
    }
    let thunks = Thunks::active_on(host).replays();
    needed.retain(|experiment| !thunks.contains_key(experiment));
    for experiment in needed {
        let outcome = child.process.ask(&Request::Time(experiment, Effort::Full));
        measured.timings.extend(logged(experiment, outcome));
    }
    if child.instruments.is_up(Probe::Sampler) {
        measure_samples(child, &thunks, &mut measured);
    }
    Ok(measured)
}

/// Times the basket alone, which needs no probes.
pub fn time_basket(roots: &Roots, host: &Host, cpus: &Cpus) -> io::Result<Option<TimedBasket>> {
    let (_, first_kind) = cpus.by_kind(roots).remove(0);
    let mut child = Child::new(host, &first_kind, Instant::now() + LATER_DEADLINE);
    Ok(with_basket(&mut child)?.timed_basket())
}

/// Times one turn of a trial, without probes: the basket, and for a reference its other timings
/// too.
pub fn time_turn(host: &Host, for_a_reference: bool) -> io::Result<Measurements> {
    let mut child = Child::new(host, &Cpus::default(), Instant::now() + FIRST_DEADLINE);
    let mut measured = with_basket(&mut child)?;
    // Another turn makes up for other load, but not for this.
    if child.has_failed {
        let cause = "the process that times the basket crashed or hung";
        return Err(io::Error::other(cause));
    }
    for experiment in ALWAYS
        .into_iter()
        .chain(FOR_A_REFERENCE)
        .filter(|_| for_a_reference)
    {
        let outcome = child.ask(&Request::Time(experiment, Effort::Full));
        measured.timings.extend(logged(experiment, outcome));
    }
    Ok(measured)
}

fn with_basket(child: &mut Child) -> io::Result<Measurements> {
    let mut measured = Measurements {
        filtered: child.ask(&Request::IsFiltered)?,
        ..Measurements::default()
    };
    match child.ask::<Vec<Option<Round>>>(&Request::Basket) {
        Ok(rounds) => {
            let timed = Operation::all().zip(rounds);
            measured.basket = timed.filter_map(|(it, round)| Some((it, round?))).collect();
        }
        Err(cause) => warn!(%cause, "cannot time the basket"),
    }
    Ok(measured)
}

fn measure_samples(
    child: &mut SampledChild,
    thunks: &BTreeMap<Experiment, Landing>,
    measured: &mut Measurements,
) {
    let cost = logged(
        Experiment::Sample,
        retried(child, SampledChild::measure_sample_cost),
    );
    measured.timings.extend(cost);
    if cost.is_none() || child.instruments.symbols.is_none() {
        return;
    }
    for (experiment, with_thunks, without) in SAMPLED_LOOPS {
        let effort = if thunks.is_empty() {
            without
        } else {
            Some(with_thunks)
        };
        if let Some(effort) = effort {
            let outcome = retried(child, |child| child.breakdown(experiment, effort));
            measured.breakdowns.extend(logged(experiment, outcome));
        }
    }
    for (&experiment, &landing) in thunks {
        let outcome = retried(child, |child| thunks::factor(child, experiment, landing));
        measured.timings.extend(logged(experiment, outcome));
    }
}

/// Retries a failed measurement, unless the child crashed or hung, which it would do again.
fn retried<'a, Value>(
    child: &mut SampledChild<'a>,
    measure: impl Fn(&mut SampledChild<'a>) -> io::Result<Value>,
) -> io::Result<Value> {
    for _ in 1..TRIES {
        match measure(child) {
            Err(cause) if !child.process.has_failed => debug!(%cause, "measuring again"),
            outcome => return outcome,
        }
    }
    measure(child)
}
