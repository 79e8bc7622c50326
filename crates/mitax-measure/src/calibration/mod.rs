//! Decides what to measure on this host, and has a child process measure it.

mod child;
mod probe_costs;
mod protocol;
mod sampling;
mod thunks;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::io;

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
/// Each with its effort on a kernel that has thunks, and on one that has none.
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
/// A busy machine can spoil what is sampled, and one lost price can be most of the tax.
const TRIES: usize = 3;

#[derive(Default)]
pub struct Calibrated {
    pub measurements: Measurements,
    /// Round trips, timed one at a time.
    pub null_syscalls: Vec<Seconds>,
    /// False if the child crashed or hung, so that another try may measure more.
    pub is_complete: bool,
}

/// The sampler must not be running.
pub fn run(host: &Host, instruments: &mut Instruments) -> io::Result<Calibrated> {
    let mut child = SampledChild::new(host, instruments);
    // First, so that the child is in the same state on every boot.
    let mut measured = with_basket(&mut child.process)?;
    let mut needed = BTreeSet::from(ALWAYS);
    needed.extend((host.mitigations.mechanisms.iter()).flat_map(|active| active.experiments()));
    if host.booted_unmitigated {
        needed.extend(FOR_A_REFERENCE);
    }
    let thunks = Thunks::of(host).replays();
    needed.retain(|experiment| !thunks.contains_key(experiment));
    for experiment in needed {
        let outcome = child.process.ask(&Request::Time(experiment, Effort::Full));
        measured.timings.extend(logged(experiment, outcome));
    }
    let null_syscalls = child
        .process
        .ask(&Request::NullSyscalls)
        .unwrap_or_default();

    if child.instruments.is_up(Probe::Sampler) {
        measure_samples(&mut child, &thunks, &mut measured);
    }
    if child.instruments.is_up(Probe::ContextSwitch) {
        probe_costs::measure(&mut child, !thunks.is_empty(), &mut measured);
    }
    Ok(Calibrated {
        measurements: measured,
        null_syscalls,
        is_complete: !child.process.has_failed,
    })
}

/// The basket alone, which needs no probes.
pub fn time_basket(host: &Host, cpus: &Cpus) -> io::Result<Option<TimedBasket>> {
    Ok(with_basket(&mut Child::new(host, cpus))?.timed_basket())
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
        if let Some(effort) = if thunks.is_empty() {
            without
        } else {
            Some(with_thunks)
        } {
            let outcome = retried(child, |child| child.breakdown(experiment, effort));
            measured.breakdowns.extend(logged(experiment, outcome));
        }
    }
    for (&experiment, &landing) in thunks {
        let outcome = retried(child, |child| thunks::factor(child, experiment, landing));
        measured.timings.extend(logged(experiment, outcome));
    }
}

/// A child that crashed or hung would do so again.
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
