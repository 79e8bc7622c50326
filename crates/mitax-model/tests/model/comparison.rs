use mitax_model::analysis::comparison::{Comparison, Finding, Metric, Side};
use mitax_model::mechanism::Event;
use mitax_model::mechanism::Mechanism::{self, BufferClear, Eibrs};
use mitax_model::mechanism::Policy::Always;
use mitax_model::stats::Estimate;
use mitax_model::tax::Recording;

use crate::fixtures::{assert_close, profile, recording, syscalls};

/// Makes three runs that differ a little.
fn recorded(mechanisms: &[Mechanism], count: f64, cpu_seconds: f64) -> Recording {
    let runs = [0.999, 1.0, 1.001].map(|noise| {
        let mut events = syscalls(count * noise);
        events.insert(Event::CpuSecond, Estimate::exact(cpu_seconds * noise));
        events
    });
    let active: Vec<_> = mechanisms.iter().map(|&name| (name, Always)).collect();
    recording(&profile(&active), &runs)
}

fn compare(before: &Recording, after: &Recording) -> Comparison {
    let [before, after] = [before, after].map(|side| Side::of_recording("it".into(), side));
    Comparison::between(&before, &after).unwrap()
}

fn metric<'a>(comparison: &'a Comparison, name: &str) -> &'a Metric {
    let mut metrics = comparison.metrics.iter();
    metrics.find(|metric| metric.name == name).unwrap()
}

#[test]
fn the_mitigations_explain_their_part_of_a_slowdown() {
    let found = compare(
        &recorded(&[], 1e6, 1.0),
        &recorded(&[BufferClear], 1e6, 1.2),
    );
    assert_eq!(metric(&found, "cpu_seconds").verdict, Finding::Worse);
    assert_eq!(metric(&found, "syscalls").verdict, Finding::NotSignificant);
    assert_close(found.explained.as_ref().unwrap().ratio.unwrap(), 0.25);
    assert_close(found.mechanisms[0].after_ratio.unwrap(), 0.05 / 1.2);
    // From nothing, a relative limit would stop any tax at all.
    assert_close(metric(&found, "tax_ratio").loss.unwrap(), 0.05 / 1.2);
    assert_eq!(metric(&found, "tax_seconds").loss, None);
    assert_eq!((found.paired, found.warnings), (None, vec![]));
}

#[test]
fn a_change_of_tax_within_its_bounds_is_no_verdict_however_steady_the_runs() {
    let [before, after] = [1e6, 1.05e6].map(|count| recorded(&[BufferClear], count, 1.0));
    let found = compare(&before, &after);
    let tax = metric(&found, "tax_seconds");
    assert!(tax.p_value < Some(0.001));
    assert_eq!(tax.verdict, Finding::NotSignificant);
    assert_eq!(found.explained.unwrap().ratio, None);
}

#[test]
fn a_published_range_hides_no_loss_where_both_sides_have_it_and_proves_none_where_one_does() {
    let in_kernel = |mechanisms: &[Mechanism]| {
        let mut recording = recorded(mechanisms, 6e5, 1.0);
        for run in &mut recording.runs {
            run.counts.insert(Event::KernelSecond, Estimate::exact(0.3));
        }
        recording.priced_again()
    };
    let both = in_kernel(&[Eibrs, BufferClear]);
    let verdict = |before| metric(&compare(&in_kernel(before), &both), "tax_ratio").verdict;
    assert_eq!(verdict(&[Eibrs]), Finding::Worse);
    assert_eq!(verdict(&[BufferClear]), Finding::NotSignificant);
}

#[test]
fn commands_that_split_their_words_differently_are_two_workloads() {
    let [mut before, mut after] = [(); 2].map(|()| recorded(&[BufferClear], 1e6, 1.0));
    before.command = ["sh", "-c", "sleep 1"].map(String::from).into();
    after.command = ["sh", "-c", "sleep", "1"].map(String::from).into();
    let warnings = compare(&before, &after).warnings.join("\n");
    assert!(
        warnings.contains("sh […] had other arguments"),
        "{warnings}"
    );
    assert!(
        !compare(&before, &before)
            .warnings
            .concat()
            .contains("workload")
    );
}

#[test]
fn two_stretches_of_a_service_may_hold_unequal_work() {
    let mut service = recorded(&[BufferClear], 1e6, 1.0);
    (service.command, service.cgroup) = (Vec::new(), Some("/redis".into()));
    let warnings = compare(&service, &service).warnings.concat();
    assert!(warnings.contains("Divide by the requests"), "{warnings}");
}

#[test]
fn a_price_that_was_lost_is_no_improvement() {
    let before = recorded(&[BufferClear], 1e6, 1.0);
    let found = compare(
        &before,
        &recorded(&[BufferClear, Mechanism::BhiDisS], 1e5, 1.0),
    );
    assert_eq!(metric(&found, "tax_ratio").verdict, Finding::Lower);
    assert_eq!(found.mechanisms[1].after_ratio, None);
}

#[test]
fn other_causes_are_named_and_a_failed_run_is_left_out() {
    let (before, mut after) = (recorded(&[], 1e6, 1.0), recorded(&[], 1e6, 1.0));
    after.host.kernel = "6.13".into();
    after.host.cpu_model = "Newer".into();
    after.command = vec!["false".into()];
    after.runs[2].exit_status = 1;
    let found = compare(&before, &after);
    assert_eq!(metric(&found, "cpu_seconds").after_runs.len(), 2);
    let warnings = found.warnings.concat();
    for part in [
        "kernel differs",
        "CPU differs",
        "workload differs",
        "1 of 3 runs failed",
    ] {
        assert!(warnings.contains(part), "no {part:?} in {warnings}");
    }
}

#[test]
fn more_load_on_a_live_host_is_not_worse() {
    let [before, after] = [1.0, 5.0].map(|load| {
        let mut host = recorded(&[BufferClear], 1e6 * load, load);
        host.command.clear();
        host
    });
    let found = compare(&before, &after);
    assert_close(metric(&found, "cpu_cores").after, 2.5);
    assert_eq!(metric(&found, "cpu_cores").verdict, Finding::Higher);
    assert!(
        found
            .metrics
            .iter()
            .all(|metric| metric.verdict != Finding::Worse)
    );
}
