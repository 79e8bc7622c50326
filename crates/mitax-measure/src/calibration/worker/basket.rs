//! Times the basket's operations in turn, each beside the yardstick, so that all of them meet the
//! same changes in the CPU's speed and those drop out.

use std::collections::BTreeMap;
use std::io;
use std::mem::replace;
use std::time::Instant;

use mitax_model::counting::Round;
use mitax_model::mechanism::Operation;
use mitax_model::stats::{Count, Estimate, Seconds, quartiles, reaching};
use nix::sys::resource::{Usage, UsageWho, getrusage};

use super::operations;
use super::timing::{self, MAX_STRETCH, TimedLoop, undisturbed};

const TURNS: u32 = 7;
/// Only the faster half of the sweeps counts, and it needs three to have a spread.
const MIN_WHOLE_SWEEPS: usize = 5;
/// Preparing and warming up a loop takes about as long as this many batches.
const SETUP_BATCHES: u32 = 3;
const BATCH_SYSCALLS: u32 = 64;
/// Turns are repeated for up to this much CPU time, unless the timings are steady sooner.
const MAX_SECONDS: f64 = 0.25;
const MAX_SECONDS_ALONE: f64 = 0.02;
/// A timing is steady once its interquartile range is under this share of its median.
const TARGET_PRECISION: f64 = 0.005;
/// This many rounds take a few microseconds, which is long beside a clock read.
const YARDSTICK_ROUNDS: u32 = 16;

#[derive(Default)]
struct OperationTimings {
    /// The times that were not preempted, in yardsticks, for each step of a sweep or for the one
    /// batch. A whole sweep would hardly ever fit between two wake-ups.
    lengths: Vec<Vec<f64>>,
    /// The mean time of a step, for each sweep that was not preempted.
    whole_sweeps: Vec<f64>,
    rounds: f64,
    page_faults: f64,
}

impl OperationTimings {
    /// Work that each sweep has, such as a refill of the free pages, can move from one step to
    /// another. That widens the steps' bounds, so whole sweeps give them where there are enough.
    fn length(&self) -> Option<Estimate<Seconds>> {
        let steps = self.lengths.iter().cloned().map(undisturbed);
        let by_steps =
            steps.sum::<Option<Estimate<Seconds>>>()? * (self.lengths.len() as f64).recip();
        let width = |it: &Estimate<Seconds>| it.upper - it.lower;
        let by_sweeps = undisturbed(self.whole_sweeps.clone())
            .filter(|_| self.whole_sweeps.len() >= MIN_WHOLE_SWEEPS)
            .map(|it| reaching(by_steps.value, [it]));
        Some(
            by_sweeps
                .filter(|it| width(it) < width(&by_steps))
                .unwrap_or(by_steps),
        )
    }
}

type AllTimings = BTreeMap<Operation, OperationTimings>;

/// Returns a round for each [`Operation`] in order, or `None` for one that could not be timed.
pub fn time() -> io::Result<Vec<Option<Round>>> {
    let mut yardstick = operations::build(Operation::Yardstick)?;
    let mut yardsticks = Vec::new();
    let mut measure = || {
        let seconds = yardstick(YARDSTICK_ROUNDS).min(yardstick(YARDSTICK_ROUNDS));
        yardsticks.push(seconds / f64::from(YARDSTICK_ROUNDS));
        seconds / f64::from(YARDSTICK_ROUNDS)
    };
    // A fork leaves every page to fault again, which would be in the next operation's time.
    let mut all = until_steady(&[Operation::Fork], MAX_SECONDS_ALONE, &mut measure);
    // Backwards, so that the partner process is forked while there is only one thread.
    let rest: Vec<_> = Operation::all()
        .rev()
        .filter(|it| ![Operation::Fork, Operation::SmallFile, Operation::Yardstick].contains(it))
        .collect();
    all.extend(until_steady(&rest, MAX_SECONDS, &mut measure));
    // The kernel frees these files some time later, so nothing is timed after them.
    all.extend(until_steady(
        &[Operation::SmallFile],
        MAX_SECONDS_ALONE,
        &mut measure,
    ));

    let unit: Estimate<Seconds> = quartiles(yardsticks).ok_or(io::ErrorKind::Unsupported)?;
    let round = |operation| {
        let Some(timings) = all.get(&operation) else {
            return (operation == Operation::Yardstick).then_some(Round {
                seconds: unit,
                page_faults: Count::ZERO,
            });
        };
        let each = operations::rounds_in_one(operation).recip();
        Some(Round {
            seconds: timings.length()? * (unit.value * each),
            page_faults: Count(timings.page_faults / timings.rounds * each),
        })
    };
    // The others are priced against these two.
    if round(Operation::NullSyscall)
        .and(round(Operation::PageFault))
        .is_none()
    {
        return Err(io::Error::other("other tasks kept taking its CPU"));
    }
    Ok(Operation::all().map(round).collect())
}

fn until_steady(
    operations: &[Operation],
    max_seconds: f64,
    yardstick: &mut dyn FnMut() -> f64,
) -> AllTimings {
    let (mut all, start, mut spent) = (AllTimings::new(), Instant::now(), 0.0);
    loop {
        spent += take_turns(operations, &mut all, yardstick);
        let is_late = start.elapsed().as_secs_f64() > max_seconds * MAX_STRETCH;
        if spent > max_seconds || is_late || are_steady(&all) {
            return all;
        }
    }
}

/// Times each operation `TURNS` times, and returns roughly the CPU time that it took. It uses fresh
/// files, sockets and partners, since their place in memory can slow an operation while they last.
fn take_turns(
    operations: &[Operation],
    all: &mut AllTimings,
    yardstick: &mut dyn FnMut() -> f64,
) -> f64 {
    let prepare = |&operation| {
        let mut work = operations::build(operation).ok()?;
        Some((
            operation,
            batch_of(operation, &mut work),
            work,
            f64::INFINITY,
        ))
    };
    let mut loops: Vec<_> = operations.iter().filter_map(prepare).collect();
    for _ in 0..TURNS {
        for (operation, batch, work, fastest) in &mut loops {
            // The other operations have taken its place in the caches and the predictors.
            work(*batch / 4);
            let (unit, faults_before) = (yardstick(), page_faults());
            let timings = all.entry(*operation).or_default();
            let steps = operations::sweep(*operation).unwrap_or(1);
            timings.lengths.resize(steps.into(), Vec::new());
            // These give way in every round, and each round is timed by itself.
            let is_a_switch = operation.sleeps() && *operation != Operation::Fork;
            let (mut seconds, mut preempted, mut all_are_whole) = (0.0, preemptions(), true);
            for lengths in &mut timings.lengths {
                let step = work(*batch);
                let is_whole = replace(&mut preempted, preemptions()) == preempted || is_a_switch;
                lengths.extend(is_whole.then(|| step / f64::from(*batch) / unit));
                seconds += step;
                all_are_whole &= is_whole;
            }
            let rounds = f64::from(*batch * u32::from(steps));
            timings
                .whole_sweeps
                .extend(all_are_whole.then(|| seconds / rounds / unit));
            timings.page_faults += page_faults() - faults_before;
            timings.rounds += rounds;
            *fastest = fastest.min(seconds);
        }
    }
    let turn: f64 = loops.iter().map(|(.., fastest)| fastest).sum();
    turn * f64::from(TURNS + SETUP_BATCHES)
}

/// Some work comes only every so many syscalls, such as fresh random numbers for the stack's offset.
/// Two boots meet as much of it only if their batches are equally long.
fn batch_of(operation: Operation, work: &mut TimedLoop) -> u32 {
    match operation {
        Operation::Fork | Operation::PageFault | Operation::PageAllocation => 1,
        _ if operation.whole_syscalls() == 0 => timing::usual_batch(work),
        _ => BATCH_SYSCALLS / operation.whole_syscalls(),
    }
}

fn are_steady(all: &AllTimings) -> bool {
    let is_steady = |timings: &&OperationTimings| {
        let length = quartiles::<Seconds>(timings.lengths[0].clone());
        length.is_some_and(|it| it.upper - it.lower < TARGET_PRECISION * it.value)
    };
    all.values().filter(is_steady).count() * 4 >= all.len() * 3
}

fn page_faults() -> f64 {
    with_children(Usage::minor_page_faults) as f64
}

fn preemptions() -> i64 {
    with_children(Usage::involuntary_context_switches)
}

fn with_children(count: fn(&Usage) -> i64) -> i64 {
    let of = |who| getrusage(who).map_or(0, |usage| count(&usage));
    of(UsageWho::RUSAGE_SELF) + of(UsageWho::RUSAGE_CHILDREN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_moves_between_the_steps_of_a_sweep_does_not_widen_its_bounds() {
        let bounds = |whole_sweeps| {
            let timings = OperationTimings {
                lengths: vec![
                    vec![1.0, 3.0, 3.0, 3.0, 3.0, 3.0, 3.0],
                    vec![3.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0],
                ],
                whole_sweeps: vec![2.0; whole_sweeps],
                ..OperationTimings::default()
            };
            let length = timings.length().unwrap();
            (length.lower, length.upper)
        };
        assert_eq!(bounds(7), (2.0, 2.0));
        assert!(bounds(2).0 < 2.0);
    }
}
