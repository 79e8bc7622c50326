//! Replays the daemon's observations, since its metrics have no bounds on a count.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use mitax_harness::{Figure, Run};
use mitax_model::counting::{Estimator, Observation};
use mitax_model::mechanism::Event;
use mitax_model::stats::{Count, Estimate};
use serde::Serialize;

use super::counts::{CountingService, INTERVALS_PER_SPAN, MAX_UNCERTAIN_SECONDS, TrueSyscalls};
use crate::judge::report::AccuracyReport;

/// The truth is read a moment after the daemon's count, which can move it by this share.
const TRUTH_ERROR: f64 = 0.005;

/// This is one line of the files in `crates/mitax-model/tests/replays/`.
#[derive(Serialize)]
pub struct ReplayLine {
    observation: Observation,
    /// The syscalls that each cgroup really made.
    syscalls: BTreeMap<String, f64>,
}

/// Pairs each observation with what the services' own totals grew by in its interval.
pub fn intervals(run: &Run, scenario: &str) -> Result<Vec<ReplayLine>> {
    let truths: Vec<TrueSyscalls> = run.series(&format!("{scenario}-truth.jsonl"))?;
    let services: Vec<CountingService> = run.series("services.jsonl")?;
    let with_truth = |observation: Observation| {
        let is_its_end = |pair: &&[TrueSyscalls]| {
            (pair[1].seconds - observation.ended_at.0).abs() < 2.0 * MAX_UNCERTAIN_SECONDS
        };
        let pair = truths.windows(2).find(is_its_end)?;
        let growth = |CountingService { name, cgroup }: &CountingService| {
            Some((
                cgroup.clone(),
                pair[1].syscalls.get(name)? - pair[0].syscalls[name],
            ))
        };
        let syscalls = services.iter().filter_map(growth).collect();
        Some(ReplayLine {
            observation,
            syscalls,
        })
    };
    Ok(run
        .series("observations.jsonl")?
        .into_iter()
        .filter_map(with_truth)
        .collect())
}

pub fn judge_bounds(
    check: &str,
    intervals: &[ReplayLine],
    report: &mut AccuracyReport,
) -> Result<()> {
    let mut estimator = Estimator::default();
    let mut by_service = BTreeMap::<&str, Vec<(Estimate<Count>, f64)>>::new();
    for ReplayLine {
        observation,
        syscalls,
    } in intervals
    {
        let work = estimator.estimate(observation);
        for (name, &truth) in syscalls {
            let count = (work.owners.get(name)).and_then(|it| it.events.get(&Event::Syscall));
            by_service
                .entry(name)
                .or_default()
                .push((count.copied().unwrap_or_default(), truth));
        }
    }
    let spans = || {
        by_service
            .values()
            .flat_map(|it| it.windows(INTERVALS_PER_SPAN))
    };
    let holds = |span: &&[(Estimate<Count>, f64)]| {
        let count: Estimate<Count> = span.iter().map(|it| it.0).sum();
        let truth: f64 = span.iter().map(|it| it.1).sum();
        count.lower <= truth * (1.0 + TRUTH_ERROR) && truth * (1.0 - TRUTH_ERROR) <= count.upper
    };
    ensure!(spans().count() > 0, "too few observations have a truth");
    let figure = Figure::cases(spans().filter(holds).count(), spans().count(), 90);
    report.target(check, "the bounds hold in 90% of the spans", &figure);
    Ok(())
}
