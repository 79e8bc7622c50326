//! The daemon's loop from observations to counters, on minutes that a real CPU went through.
//!
//! `make accuracy-silicon ARGS="--check counts"` writes such files. These are from a two-core Zen 3
//! virtual machine, where each service counted its own syscalls.

use std::collections::BTreeMap;
use std::fs;

use mitax_model::counting::{Estimator, Observation};
use mitax_model::mechanism::Event;
use mitax_model::pricing::Profile;
use mitax_model::stats::{Count, Estimate};
use mitax_model::stored::ProfileFile;
use mitax_model::tax::{GuestEvents, Ledger};
use serde::Deserialize;

#[derive(Deserialize)]
struct ReplayLine {
    observation: Observation,
    syscalls: BTreeMap<String, f64>,
}

/// One service's syscalls over a whole replay.
#[derive(Debug, Default)]
struct ReplayedSyscalls {
    estimate: Estimate<Count>,
    truth: f64,
}

fn replay(name: &str) -> BTreeMap<String, ReplayedSyscalls> {
    let profile = include_str!("../../../mitax/tests/samples/profile/6687819.json");
    let profile = Profile::from(serde_json::from_str::<ProfileFile>(profile).unwrap());
    let lines = fs::read_to_string(format!("tests/replays/{name}.jsonl")).unwrap();
    let (mut estimator, mut ledger) = (Estimator::default(), Ledger::default());
    let mut outcomes = BTreeMap::<String, ReplayedSyscalls>::new();
    for line in lines.lines() {
        let ReplayLine {
            observation,
            syscalls,
        } = serde_json::from_str(line).unwrap();
        let (work, before) = (estimator.estimate(&observation), ledger.services.clone());
        for (service, truth) in syscalls {
            let count = work
                .owners
                .get(&service)
                .map(|it| it.events[&Event::Syscall]);
            let outcome = outcomes.entry(service).or_default();
            outcome.estimate += count.unwrap_or_default();
            outcome.truth += truth;
        }
        ledger.post(work, &GuestEvents::new(), &profile);
        for (name, before) in before {
            let now = &ledger.services[&name];
            let [paid_before, paid] = [&before, now].map(|it| it.tax.as_ref().unwrap().total.upper);
            let cpu_seconds = now.cpu_seconds - before.cpu_seconds;
            assert!(
                (0.0..=cpu_seconds.0 + 1e-9).contains(&(paid - paid_before)),
                "{name}"
            );
        }
    }
    for (service, outcome) in &outcomes {
        let posted = ledger.services[service].events[Event::Syscall];
        assert!((posted - outcome.estimate.value).abs() < 10.0, "{service}");
    }
    assert!(outcomes.len() >= 2);
    outcomes
}

#[test]
fn a_light_load_is_counted_exactly() {
    for (service, ReplayedSyscalls { estimate, truth }) in replay("light") {
        assert_eq!(estimate, Estimate::exact(estimate.value), "{service}");
        assert!((estimate.value / truth - 1.0).abs() < 0.002, "{service}");
    }
}

#[test]
fn a_heavy_load_is_estimated_closely_and_each_service_is_inside_its_bounds() {
    for name in ["heavy", "hog", "postgres"] {
        let outcomes = replay(name);
        let estimated: f64 = outcomes.values().map(|it| it.estimate.value).sum();
        let truth: f64 = outcomes.values().map(|it| it.truth).sum();
        let error = estimated / truth - 1.0;
        assert!(error.abs() < 0.15, "{name}: {error}");
        for (service, ReplayedSyscalls { estimate, truth }) in outcomes {
            let holds = estimate.lower < truth && truth < estimate.upper;
            assert!(holds, "{service}: {estimate:?} for {truth}");
        }
    }
}
