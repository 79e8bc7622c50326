//! Which entry an update is measured against, and the limits of what is kept.

use mitax_model::analysis::history::Entry;
use mitax_model::analysis::prediction::Prediction;
use mitax_model::analysis::update::{Fact, History, MAX_ENTRIES, Update, UpdateState};
use mitax_model::cost::Workload;
use mitax_model::mechanism::{ActiveMechanism, Event, Experiment, Mechanism, Policy};
use mitax_model::pricing::{Method, UnitCost};
use mitax_model::stats::{Estimate, Margins, Seconds};
use mitax_model::stored::HistoryFile;
use mitax_model::tax::snapshot::{Service, Snapshot};
use mitax_model::tax::{Bill, TaxCounters};
use serde_json::{Value, json};

use crate::fixtures::{assert_close, counts, profile};
use crate::update::{minute, timed};

const CHEAP: &[Mechanism] = &[];
const DEAR: &[Mechanism] = &[Mechanism::BufferClear];

/// Returns the verdict, and the baseline's name.
fn boot(
    history: &mut History,
    name: &str,
    mode: &[Mechanism],
    seconds: f64,
) -> (UpdateState, String) {
    let mut snapshot = minute(&timed(mode, &[]), 10.0, 200_000.0);
    snapshot.host.fingerprint = name.into();
    snapshot.host.booted_unmitigated = name == "off";
    // The wall clock runs backwards throughout.
    let now = 1000 - history.entries.len() as u64;
    history.enter(&snapshot.host, "boot", now);
    let entry = history.current().unwrap();
    entry.add(&Snapshot::default(), &snapshot, Seconds(seconds), now);
    let baseline = entry.baseline.clone().unwrap_or_default();
    (Update::latest(&history.entries).unwrap().state, baseline)
}

fn regressed() -> History {
    let mut history = History::default();
    assert_eq!(
        boot(&mut history, "good", CHEAP, 60.0).0,
        UpdateState::NoBaseline
    );
    assert_eq!(
        boot(&mut history, "bad", DEAR, 60.0).0,
        UpdateState::Regressed
    );
    history
}

#[test]
fn a_regression_outlasts_a_reboot_and_more_updates_than_are_kept() {
    let mut history = regressed();
    let updates = (0..2 * MAX_ENTRIES).map(|number| number.to_string());
    for name in ["bad".to_owned()].into_iter().chain(updates) {
        let verdict = boot(&mut history, &name, DEAR, 60.0);
        assert_eq!(verdict, (UpdateState::Regressed, "good".into()));
    }
    assert_eq!(history.entries.len(), MAX_ENTRIES);
}

#[test]
fn time_in_which_nothing_was_measured_dilutes_neither_the_tax_nor_a_regression() {
    let mut history = History::default();
    boot(&mut history, "good", CHEAP, 60.0);
    let blind = Snapshot {
        busy_seconds: Some(Seconds(1e4)),
        ..Snapshot::default()
    };
    history
        .current()
        .unwrap()
        .add(&Snapshot::default(), &blind, Seconds(1e4), 0);
    assert_close(history.entries[0].bill().cpu_seconds.0, 10.0);
    assert_eq!(
        boot(&mut history, "bad", DEAR, 60.0).0,
        UpdateState::Regressed
    );
}

#[test]
fn a_rollback_clears_it_and_the_next_attempt_raises_it_again() {
    let mut history = regressed();
    assert_eq!(
        boot(&mut history, "good", CHEAP, 1.0).0,
        UpdateState::RolledBack
    );
    assert_eq!(
        boot(&mut history, "bad", DEAR, 1.0).0,
        UpdateState::Regressed
    );
    assert_eq!(
        boot(&mut history, "fixed", CHEAP, 60.0).0,
        UpdateState::Unchanged
    );
}

#[test]
fn a_cost_that_is_accepted_or_a_week_old_is_the_next_baseline() {
    for (is_accepted, days) in [(true, 0.0), (false, 7.0)] {
        let mut history = regressed();
        assert_eq!(
            boot(&mut history, "bad", DEAR, 600.0).0,
            UpdateState::Regressed
        );
        history.current().unwrap().accepted = is_accepted;
        let seconds = days * 86_400.0;
        assert_eq!(
            boot(&mut history, "bad", DEAR, seconds).0,
            UpdateState::Accepted
        );
        let verdict = boot(&mut history, "next", DEAR, 60.0);
        assert_eq!(verdict, (UpdateState::Unchanged, "bad".into()));
    }
}

#[test]
fn a_fingerprint_that_lasted_seconds_is_passed_over() {
    let mut history = History::default();
    boot(&mut history, "good", CHEAP, 60.0);
    assert_eq!(
        boot(&mut history, "brief", DEAR, 5.0).0,
        UpdateState::Measuring
    );
    let verdict = boot(&mut history, "bad", DEAR, 60.0);
    assert_eq!(verdict, (UpdateState::Regressed, "good".into()));
}

#[test]
fn a_new_service_enters_a_history_that_is_full_of_older_ones() {
    let mut history = History::default();
    boot(&mut history, "host", DEAR, 30.0);
    let entry = history.current().unwrap();
    let mut snapshot = minute(&timed(DEAR, &[]), 30.0, 1e5);
    let service = |seconds| Service {
        cpu_seconds: Seconds(seconds),
        ..Service::default()
    };
    snapshot.services = (0..50)
        .map(|number| (format!("/old-{number}"), service(0.5)))
        .collect();
    for period in 0..120 {
        if period == 100 {
            snapshot.services.insert("/new".into(), service(2.0));
        }
        entry.add(&Snapshot::default(), &snapshot, Seconds(30.0), 0);
    }
    assert_close(entry.services["/new"].cpu_seconds.0, 40.0);
    assert_eq!(entry.services.len(), 40);
}

#[test]
fn an_entry_keeps_the_last_day_and_stops_growing() {
    let mut history = History::default();
    boot(&mut history, "host", DEAR, 30.0);
    let entry = history.current().unwrap();
    for step in 1..6000 {
        let price = [(Experiment::BufferClear, f64::from(1 + step / 100))];
        let busy_seconds = if step < 2500 { 30.0 } else { 3.0 };
        let mut snapshot = minute(&timed(DEAR, &price), busy_seconds, 1e5);
        let passing = Service {
            cpu_seconds: Seconds(0.1),
            ..Service::default()
        };
        snapshot.services.insert(format!("/job-{step}"), passing);
        entry.add(&Snapshot::default(), &snapshot, Seconds(30.0), 0);
    }
    let total = entry.bill();
    assert!((24.0..27.0).contains(&(total.wall_seconds.0 / 3600.0)));
    assert_close(total.busy_cpus(), 0.1);
    assert_close(entry.measured_seconds.0, 6000.0 * 30.0);
    assert!(entry.services.contains_key("/db") && entry.is_plausible());
    assert!(
        serde_json::to_vec(&HistoryFile::from(entry.clone()))
            .unwrap()
            .len()
            < 48 * 1024
    );
}

#[test]
fn a_boot_can_be_the_work_of_a_prediction_with_the_lines_that_it_keeps_no_price_for() {
    let mut history = regressed();
    let entry = history.current().unwrap();
    entry.host.mitigations.mechanisms.push(ActiveMechanism {
        name: Mechanism::Eibrs,
        policy: Policy::Always,
        variant: None,
    });
    let period = &mut entry.periods[0];
    period.events.insert(Event::KernelSecond, 3.0);
    period
        .bill
        .mechanism_seconds
        .insert(Mechanism::Eibrs, Estimate::new(0.0, 0.06, 0.8));
    let (workload, lines) = (Workload::from(&*entry), entry.bill().mechanism_seconds);
    for line in [Mechanism::BufferClear, Mechanism::Eibrs] {
        let own = [(String::new(), workload.machine.clone())];
        let prediction = Prediction::new(("", &workload), &own, &[line], 60);
        let saved = -prediction
            .cores(prediction.predictions[0].cost.extra_tax.unwrap())
            .value;
        assert_close(saved, lines[&line].value);
    }
}

#[test]
fn a_boot_that_takes_a_reference_replaces_no_baseline() {
    let mut history = History::default();
    boot(&mut history, "usual", DEAR, 60.0);
    assert_eq!(
        boot(&mut history, "off", CHEAP, 60.0).0,
        UpdateState::Improved
    );
    assert_eq!(
        boot(&mut history, "usual", DEAR, 60.0).0,
        UpdateState::RolledBack
    );
    boot(&mut history, "off", CHEAP, 60.0);
    assert_eq!(
        boot(&mut history, "next", DEAR, 60.0).0,
        UpdateState::Unchanged
    );

    let mut history = History::default();
    boot(&mut history, "good", CHEAP, 60.0);
    for _ in 0..2 {
        boot(&mut history, "off", CHEAP, 60.0);
        assert_eq!(
            boot(&mut history, "bad", DEAR, 60.0).0,
            UpdateState::Regressed
        );
    }

    let mut history = History::default();
    boot(&mut history, "off", CHEAP, 60.0);
    assert_eq!(
        boot(&mut history, "usual", DEAR, 60.0).0,
        UpdateState::NoBaseline
    );
    boot(&mut history, "off", CHEAP, 8.0 * 24.0 * 3600.0);
    assert_eq!(
        boot(&mut history, "usual", DEAR, 60.0).0,
        UpdateState::Regressed
    );
}

#[test]
fn other_boot_flags_start_a_comparison_and_first_knowing_them_does_not() {
    let mut history = History::default();
    let mut boot = |flags: Option<&[&str]>| {
        let mut snapshot = minute(&timed(DEAR, &[]), 10.0, 200_000.0);
        snapshot.host.boot_flags = flags.map(|all| all.iter().copied().collect());
        history.enter(&snapshot.host, "boot", 0);
        history
            .current()
            .unwrap()
            .add(&Snapshot::default(), &snapshot, Seconds(60.0), 0);
        (
            history.entries.len(),
            Update::latest(&history.entries).unwrap().change,
        )
    };
    assert_eq!(boot(None), (1, None));
    assert_eq!(boot(Some(&["quiet", "ro"])), (1, None));
    let change = boot(Some(&["ro", "slub_debug"])).1.unwrap();
    assert_eq!(change.changed, [Fact::BootFlags]);
    assert_eq!(
        [change.added_flags, change.removed_flags].map(|flags| flags.join(" ")),
        ["slub_debug", "quiet"]
    );
    assert_eq!(boot(Some(&["quiet", "ro"])).0, 2);
}

/// Two minutes on a host with a timed price, a published range, and an opt-in that nothing uses.
/// `error` is the random one of each minute's syscalls.
fn two_minutes(error: f64) -> Entry {
    let profile = profile(&[
        (Mechanism::BufferClear, Policy::Always),
        (Mechanism::Eibrs, Policy::Always),
        (Mechanism::Ssbd, Policy::OptIn),
    ]);
    let mut events = counts(&[
        (Event::PageFault, 0.0),
        (Event::Interrupt, 0.0),
        (Event::VmExit, 0.0),
        (Event::KernelSecond, 4.0),
        (Event::SsbdSecond, 0.0),
        (Event::CpuSecond, 10.0),
    ]);
    let syscalls = Estimate::exact(2e7).with_random(Margins::both(2e7 * error));
    events.insert(Event::Syscall, syscalls);
    let mut snapshot = minute(&profile, 10.0, 0.0);
    let bill = Bill::from_events(&events, &profile.prices, &profile.host);
    snapshot
        .totals
        .tax
        .insert(TaxCounters::default())
        .add(&bill, 1.0);
    snapshot.totals.events = events
        .iter()
        .map(|(&event, it)| (event, it.value))
        .collect();
    let mut entry = Entry::new(profile.host);
    for _ in 0..2 {
        entry.add(&Snapshot::default(), &snapshot, Seconds(60.0), 0);
    }
    entry
}

fn reopened(stored: Value) -> Entry {
    serde_json::from_value::<HistoryFile>(stored)
        .unwrap()
        .into()
}

#[test]
fn a_stored_history_keeps_each_mechanisms_bounds() {
    let entry = two_minutes(0.2);
    assert_eq!(entry.bill().mechanism_seconds.len(), 4);
    let stored = json!(HistoryFile::from(entry.clone()));
    assert_eq!(reopened(stored).bill(), entry.bill());
}

#[test]
fn an_older_history_gets_each_mechanisms_bounds_from_its_prices() {
    for (error, tolerance) in [(0.0, 1e-9), (0.2, 0.1)] {
        let entry = two_minutes(error);
        let mut stored = json!(HistoryFile::from(entry.clone()));
        for period in stored["periods"].as_array_mut().unwrap() {
            period.as_object_mut().unwrap().remove("mechanism_bounds");
        }
        let found = reopened(stored).bill().mechanism_seconds;
        for (name, truth) in entry.bill().mechanism_seconds {
            let found = found[&name];
            let miss = (found.lower - truth.lower).hypot(found.upper - truth.upper);
            assert!(
                miss <= tolerance * truth.upper,
                "{name}: {found:?} {truth:?}"
            );
        }
    }
}

#[test]
fn a_prediction_without_a_mechanism_saves_its_line_with_its_bounds() {
    let mut entry = two_minutes(0.2);
    // The last calibration is not the only one that the work was charged at.
    for cost in &mut entry.calibrations[0].prices.unit_costs {
        cost.seconds = cost.seconds * 1.3;
    }
    // This price's lower bound cannot be widened.
    entry.calibrations[0].prices.unit_costs.push(UnitCost {
        mechanism: Mechanism::BufferClear,
        event: Event::KernelSecond,
        method: Method::Overlap,
        seconds: Estimate::new(0.0, 0.002, 0.004),
    });
    let workload = Workload::from(&entry);
    let own = [(String::new(), workload.machine.clone())];
    let prediction = Prediction::new(("", &workload), &own, &[Mechanism::BufferClear], 120);
    let extra = prediction.cores(prediction.predictions[0].cost.extra_tax.unwrap());
    let line = entry.bill().mechanism_seconds[&Mechanism::BufferClear];
    assert_close(-extra.value, line.value);
    assert!((-extra.upper / line.lower - 1.0).abs() < 0.01, "{extra:?}");
    let unexplained = entry.bill().mechanism_seconds[&Mechanism::Unexplained];
    assert_close(-extra.lower, (line + unexplained).upper);
}
