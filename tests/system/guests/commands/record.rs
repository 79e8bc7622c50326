//! `mitax record` over a duration and over several runs, and what reads its recordings.

use std::sync::LazyLock;

use mitax_harness::{Cpu, Guest, Kernel, Run, Timing};
use serde_json::Value;

static RUN: LazyLock<Run> = LazyLock::new(|| {
    let guest = Guest::new(Cpu::Amd, Kernel::V6_12).icount_shift(3);
    let run = guest.run(include_str!("record.sh"));
    run.and_then(Run::checked).unwrap()
});

fn field(file: &str, pointer: &str) -> Value {
    let mut document: Value = RUN.json(file).unwrap();
    document.pointer_mut(pointer).expect(pointer).take()
}

fn number(file: &str, pointer: &str) -> f64 {
    field(file, pointer).as_f64().expect(pointer)
}

fn runs(file: &str) -> usize {
    field(file, "/runs").as_array().unwrap().len()
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!(
        (found / expected - 1.0).abs() < 0.25,
        "{found} is not {expected}"
    );
}

#[test]
fn the_host_has_all_of_the_time_and_a_cgroup_its_own() {
    assert_near(number("host.json", "/runs/0/wall_seconds"), 1.0);
    for (file, cores) in [("host.json", 1.0), ("calls.json", 0.5)] {
        let seconds =
            ["cpu", "overhead"].map(|part| number(file, &format!("/runs/0/{part}_seconds")));
        assert_near(seconds.iter().sum(), cores);
    }
    assert_eq!(field("calls.json", "/cgroup"), "/calls");
}

#[test]
fn a_cgroup_has_its_childrens_syscalls_and_not_its_neighbours_time() {
    let timing: Timing = RUN.json("50000-calls.json").unwrap();
    let true_rate = 50_000.0 / (timing.cpu_ns as f64 / 1e9);
    let rate = |file| number(file, "/runs/0/events/syscalls") / number(file, "/runs/0/cpu_seconds");
    assert_near(rate("calls.json"), true_rate);
    assert!((0.1..0.75).contains(&(rate("host.json") / true_rate)));
}

#[test]
fn a_signal_keeps_the_finished_runs_but_for_the_warm_up() {
    assert_eq!([runs("command.json"), runs("host.json")], [3, 1]);
    assert!(RUN.text("command.txt").unwrap().contains("Mean of 3 runs"));
    for file in ["command.status", "host.status"] {
        assert_eq!(field(file, ""), 128 + 15);
    }
}

#[test]
fn with_a_mechanism_the_runs_take_turns_to_opt_in() {
    let states = RUN.text("with.states").unwrap().lines();
    let opted_in: Vec<_> = states.map(|line| line.ends_with("disabled")).collect();
    assert_eq!(opted_in, [false, true, true, false]);
    assert_eq!(runs("with.json"), 2);
    assert!(number("with.json", "/experiment/change/upper") > 0.0);
    let summary = RUN.text("with.txt").unwrap();
    assert!(
        summary.contains("in 2 pairs of runs, opting in to ibpb costs"),
        "{summary}"
    );
}

#[test]
fn a_mechanism_that_tasks_cannot_choose_is_refused() {
    assert!(
        RUN.text("unoffered.txt")
            .unwrap()
            .contains("with and without stibp")
    );
    assert!(RUN.file("unoffered.json").is_err());
}

#[test]
fn a_cgroup_that_does_not_exist_is_refused() {
    assert!(RUN.text("absent.txt").unwrap().contains("no such cgroup"));
    assert!(RUN.file("absent.json").is_err());
}

#[test]
fn compare_and_predict_read_what_record_wrote() {
    assert_eq!(field("comparison.json", "/metrics/0/name"), "cpu_cores");
    assert!(number("comparison.json", "/metrics/0/change") < -0.3);
    assert_eq!(
        field("prediction.json", "/predictions/0/mode"),
        "retpoline+rsb_fill"
    );
    let saved = -number("prediction.json", "/predictions/0/extra_cores/value");
    // Return thunks are nearly all of a null syscall's tax here.
    assert_near(saved, 100.0 * number("calls.json", "/runs/0/tax/seconds"));
}
