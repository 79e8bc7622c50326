use mitax_model::analysis::advice::Remedy;
use mitax_model::analysis::prediction::{Outcome, Prediction};
use mitax_model::cost::{Machine, Workload, cost};
use mitax_model::counting::{Breakdown, Region};
use mitax_model::host::Host;
use mitax_model::mechanism::Mechanism::{BufferClear, Ibpb, Ibrs, Kpti, ReturnThunk, SmtOff};
use mitax_model::mechanism::Policy::{Always, OptIn};
use mitax_model::mechanism::{Event, Events, Experiment, Mechanism, Thunk};
use mitax_model::pricing::Profile;
use mitax_model::stats::{Count, Estimate, Signed};
use mitax_model::stored::EventSummary;
use mitax_model::tax::{Bill, Recording};

use crate::fixtures::{BUFFER_CLEAR_SECONDS, assert_close, counts, profile, recording, syscalls};
use crate::machine::{MITIGATED, SimulatedMachine, UNMITIGATED};

struct PredictedRow {
    host: Host,
    counts: Events,
    bill: Bill,
    cores: Option<Estimate<Count>>,
    extra_cores: Option<Estimate<Signed<Count>>>,
    notes: Vec<String>,
}

fn predict(recording: &Recording, target: &Profile) -> (PredictedRow, PredictedRow) {
    predict_without(recording, target, &[])
}

fn predict_without(
    recording: &Recording,
    target: &Profile,
    off: &[Mechanism],
) -> (PredictedRow, PredictedRow) {
    let prediction = Prediction::new(
        ("", &recording.into()),
        &[(String::new(), target.into())],
        off,
        100,
    );
    let row = |it: &Outcome| PredictedRow {
        host: it.cost.host.clone(),
        counts: it.cost.events.clone(),
        bill: it.cost.bill.clone(),
        cores: prediction.tax_cores(it),
        extra_cores: it.cost.extra_tax.map(|tax| prediction.cores(tax)),
        notes: it.notes.clone(),
    };
    (row(&prediction.recorded), row(&prediction.predictions[0]))
}

/// Calibration found a tenth of its kernel samples in the thunk, and half of that time is tax.
fn with_return_thunk() -> Profile {
    let mut plain = profile(&[(ReturnThunk, Always)]);
    let mut mix = Breakdown::default();
    (
        mix.0[Region::Kernel],
        mix.0[Region::Thunk(Thunk::ReturnThunk)],
    ) = (900, 100);
    let measured = &mut plain.measurements;
    measured.breakdowns.insert(Experiment::SyscallMix, mix);
    measured
        .timings
        .insert(Experiment::JumpReturn, Estimate::exact(0.5));
    Profile::new(plain.host, plain.measurements, None)
}

#[test]
fn a_dearer_mode_adds_its_events_its_time_and_its_cores() {
    let unmitigated = recording(&profile(&[]), &[syscalls(1e6), syscalls(3e6)]);
    let (recorded, predicted) = predict(&unmitigated, &profile(&[(BufferClear, Always)]));
    let buffer_clears = |it: &PredictedRow| EventSummary::new(&it.counts, &it.host).buffer_clears;
    let tax = 2e6 * BUFFER_CLEAR_SECONDS;
    assert_eq!(buffer_clears(&recorded), Some(0));
    assert_eq!(buffer_clears(&predicted), Some(2_000_000));
    assert_close(predicted.bill.cpu_seconds.0, 1.0 + tax);
    assert_close(predicted.bill.share().unwrap().value, tax / (1.0 + tax));
    // Each of the 100 hosts does it in two seconds.
    assert_close(predicted.extra_cores.unwrap().value, 50.0 * tax);
}

#[test]
fn the_share_and_the_cores_are_one_figure_however_unsure_the_recording() {
    let mut events = syscalls(1e6);
    events.insert(Event::Syscall, Estimate::new(0.0, 1e6, 1e7));
    let recording = recording(&profile(&[(Kpti, Always)]), &[events]);
    let (recorded, predicted) = predict(&recording, &profile(&[(BufferClear, Always)]));
    assert_eq!(recorded.bill, recording.bill());
    for outcome in [recorded, predicted] {
        let (share, cores) = (outcome.bill.share().unwrap(), outcome.cores.unwrap());
        let busy = 100.0 * outcome.bill.busy_cpus();
        assert_close(share.value * busy, cores.value);
        assert_close(share.upper * busy, cores.upper.min(busy));
    }
}

#[test]
fn the_recordings_own_profile_gives_the_recorded_tax() {
    let own = profile(&[(Kpti, Always), (BufferClear, Always)]);
    let (recorded, predicted) = predict(&recording(&own, &[syscalls(1e6)]), &own);
    assert_close(
        predicted.bill.tax_seconds.unwrap().value,
        recorded.bill.tax_seconds.unwrap().value,
    );
    let extra = predicted.extra_cores.unwrap();
    assert!(extra.lower.abs().max(extra.upper.abs()) < 1e-9, "{extra:?}");
}

#[test]
fn a_saving_is_as_sure_as_the_line_that_goes_however_unsure_the_rest() {
    let target = profile(&[(Kpti, Always), (BufferClear, Always)]);
    let recording = recording(&target, &[syscalls(1e6)]);
    let (_, predicted) = predict_without(&recording, &target, &[BufferClear]);
    assert_eq!(predicted.host.mitigations.mode, "kpti");
    let saving = predicted.extra_cores.unwrap();
    assert_close(-saving.value, 50.0 * 1e6 * BUFFER_CLEAR_SECONDS);
    assert!(saving.upper < 0.7 * saving.value, "{saving:?}");
}

#[test]
fn removing_what_has_no_price_of_its_own_promises_nothing() {
    let target = profile(&[(Kpti, Always), (Ibrs, Always), (SmtOff, Always)]);
    let recording = recording(&target, &[syscalls(1e6)]);
    let (_, predicted) = predict_without(&recording, &target, &[SmtOff, Ibrs]);
    assert!(predicted.extra_cores.unwrap().upper >= 0.0);
    let notes = predicted.notes.concat();
    assert!(notes.contains("smt_off is unpriced") && notes.contains("cannot be split"));
    assert_eq!(
        predict_without(&recording, &target, &[SmtOff, Ibrs, Kpti])
            .1
            .bill
            .tax_seconds,
        Some(Estimate::exact(0.0))
    );
}

#[test]
fn a_new_thunk_is_priced_from_the_kernel_time_and_without_that_is_unknown() {
    let mut unmitigated = recording(&profile(&[]), &[syscalls(0.0)]);
    let unknown = predict(&unmitigated, &with_return_thunk()).1;
    assert_eq!(unknown.bill.unpriced, [ReturnThunk].into());
    unmitigated.runs[0].kernel_seconds = Some(Estimate::exact(0.19));
    let known = predict(&unmitigated, &with_return_thunk()).1;
    assert_close(known.bill.tax_seconds.unwrap().value, 0.01);
}

#[test]
fn a_thunk_that_the_work_ran_with_keeps_the_works_own_density() {
    let mut events = syscalls(0.0);
    events.extend(counts(&[(Event::ThunkSecond(Thunk::ReturnThunk), 0.3)]));
    let recording = recording(&with_return_thunk(), &[events]);
    let mut elsewhere = with_return_thunk();
    elsewhere.host.cpu_id = "another".into();
    assert_close(
        predict(&recording, &elsewhere)
            .1
            .bill
            .tax_seconds
            .unwrap()
            .value,
        0.15,
    );
}

#[test]
fn opting_in_is_unknown_if_the_recorded_kernel_did_not_offer_it() {
    let mut events = syscalls(1e6);
    events.extend(counts(&[(Event::OptedInSwitch, 0.0)]));
    let target = profile(&[(BufferClear, Always), (Ibpb, OptIn)]);
    let unpriced = |source: &Profile| {
        let recording = recording(source, std::slice::from_ref(&events));
        predict(&recording, &target).1.bill.unpriced
    };
    assert_eq!(unpriced(&profile(&[])), [Ibpb].into());
    assert_eq!(unpriced(&target), [].into());
}

#[test]
fn the_unexplained_goes_with_the_last_mechanism_at_entry_and_advice_says_the_same() {
    let own = MITIGATED.profile(&[BufferClear], None);
    let recording = recording(&own, &[syscalls(1e6)]);
    let (recorded, predicted) = predict_without(&recording, &own, &[BufferClear]);
    assert!(recorded.bill.mechanism_seconds[&Mechanism::Unexplained].value > 0.0);
    assert_eq!(predicted.bill.tax_seconds, Some(Estimate::exact(0.0)));
    let remedy = Remedy {
        turns_off: [BufferClear].into(),
        ..Remedy::default()
    };
    let saving = remedy.saving(&recorded.bill, &recorded.host, None).unwrap();
    assert_close(saving.value, recorded.bill.tax_seconds.unwrap().value);
    assert_close(-predicted.extra_cores.unwrap().lower, 50.0 * saving.upper);
}

#[test]
fn a_slower_cpu_takes_longer_in_the_kernel_and_in_user_code_whichever_had_a_filter() {
    let slower = SimulatedMachine {
        slowness: 2.0,
        ..MITIGATED
    };
    let here = UNMITIGATED.profile(&[], None);
    let work = Workload::from(&recording(&here, &[UNMITIGATED.work()])).work;
    let mut there = slower.profile(&[BufferClear], None);
    there.host.cpu_model = "another".into();
    let mut before = Machine::from(&here);
    for is_filtered in [false, true] {
        there.measurements.filtered = is_filtered;
        before.filter_seconds = Some(mitax_model::stats::Seconds::ZERO);
        let found = cost(&work, &before, &Machine::from(&there));
        let extra = found.extra_cpu.unwrap();
        assert_close(extra.whole.value, 1.0 + 2.0 * MITIGATED.truth());
        assert_close(extra.user.value, Event::UserSecond.value_in(&work.events));
        assert_close(found.bill.cpu_seconds.0, 1.0 + extra.whole.value);
        assert!(extra.user.lower < extra.user.value / 2.0, "{extra:?}");
    }
}

#[test]
fn a_mechanism_that_another_machine_brings_and_a_setting_takes_away_changes_nothing() {
    let unmitigated = recording(&profile(&[]), &[syscalls(1e6)]);
    let (_, predicted) = predict_without(&unmitigated, &profile(&[(Kpti, Always)]), &[Kpti]);
    let extra = predicted.extra_cores.unwrap();
    assert_eq!((extra.lower, extra.upper), (0.0, 0.0));
}
