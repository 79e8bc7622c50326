use mitax_model::analysis::advice::Remedy;
use mitax_model::analysis::prediction::Prediction;
use mitax_model::assumptions::UNDER_SSBD;
use mitax_model::mechanism::Mechanism::{
    self, BufferClear, Ibpb, Kpti, L1dFlush, RsbFill, SmtOff, Ssbd,
};
use mitax_model::mechanism::Policy::{self, Always, Guests, OptIn};
use mitax_model::mechanism::{Event, Events, Experiment, Variant};
use mitax_model::pricing::Profile;
use mitax_model::stats::{Estimate, Margins, Seconds};
use mitax_model::stored::RecordingFile;
use mitax_model::tax::{Bill, Interleaved, Recording};

use crate::fixtures::{
    BUFFER_CLEAR_SECONDS, L1D_FLUSH_SECONDS, assert_close, counts, profile, recording, syscalls,
};

fn tax(mechanisms: &[(Mechanism, Policy)], events: &Events) -> Option<Bill> {
    let profile = profile(mechanisms);
    Some(Bill::from_events(events, &profile.prices, &profile.host))
        .filter(|bill| bill.tax_seconds.is_some())
}

#[track_caller]
fn assert_is_nothing(bill: &Bill) {
    assert_eq!(bill.tax_seconds, Some(Estimate::exact(0.0)));
    assert!(bill.mechanism_seconds.is_empty() && bill.unpriced.is_empty());
}

#[test]
fn no_line_has_a_higher_bound_than_the_total() {
    let mut events = syscalls(1e6);
    events.insert(Event::Syscall, Estimate::new(5e5, 1e6, 2e6).all_random());
    events.extend(counts(&[(Event::ContextSwitch, 1.0)]));
    let bill = tax(&[(BufferClear, Always), (RsbFill, Always)], &events).unwrap();
    assert!(bill.mechanism_seconds[&BufferClear].upper <= bill.tax_seconds.unwrap().upper);
}

#[test]
fn the_tax_is_events_times_their_cost_and_its_lines_add_up() {
    let mut events = syscalls(1e6);
    events.extend(counts(&[
        (Event::PageFault, 1e5),
        (Event::ContextSwitch, 1e3),
    ]));
    let tax = tax(&[(BufferClear, Always), (RsbFill, Always)], &events).unwrap();
    assert_close(
        tax.mechanism_seconds[&BufferClear].value,
        1.1e6 * BUFFER_CLEAR_SECONDS,
    );
    assert_close(
        tax.tax_seconds.unwrap().value,
        tax.mechanism_seconds.values().map(|line| line.value).sum(),
    );
    assert!(tax.mechanism_seconds[&RsbFill].value > 0.0);
    assert_eq!(
        (tax.main_mechanism(), tax.unpriced),
        (Some(BufferClear), [].into())
    );
}

#[test]
fn doubt_about_a_count_widens_the_bounds_of_the_tax() {
    let mut events = syscalls(1e6);
    let sure = tax(&[(BufferClear, Always)], &events)
        .unwrap()
        .tax_seconds
        .unwrap();
    events.insert(Event::Syscall, Estimate::around(1e6, Margins::both(5e5)));
    let unsure = tax(&[(BufferClear, Always)], &events)
        .unwrap()
        .tax_seconds
        .unwrap();
    assert_close(unsure.value, sure.value);
    assert!(unsure.lower < sure.lower && sure.upper < unsure.upper);
}

#[test]
fn with_no_mechanism_the_tax_is_exactly_zero() {
    assert_is_nothing(&tax(&[], &syscalls(1e6)).unwrap());
}

#[test]
fn what_cannot_be_priced_is_listed_and_never_shown_as_zero() {
    assert_eq!(tax(&[(SmtOff, Always)], &syscalls(1e6)), None);
    let part = tax(&[(BufferClear, Always), (SmtOff, Always)], &syscalls(1e6)).unwrap();
    assert_eq!(part.unpriced, [SmtOff].into());
    assert!(!part.mechanism_seconds.contains_key(&SmtOff));
}

#[test]
fn turning_off_what_is_priced_only_in_part_may_save_any_amount() {
    let profile = profile(&[(Mechanism::BufferClear, Policy::Always)]);
    let saving = |exits: &[_]| {
        let entries = Event::ENTRIES.map(|it| (it, 1000.0));
        let events = counts(&[&entries[..], &[(Event::CpuSecond, 2.0)], exits].concat());
        let bill = Bill::from_events(&events, &profile.prices, &profile.host);
        let remedy = Remedy {
            turns_off: [Mechanism::BufferClear].into(),
            ..Remedy::default()
        };
        remedy.saving(&bill, &profile.host, None).unwrap()
    };
    let (whole, part) = (saving(&[(Event::VmExit, 0.0)]), saving(&[]));
    assert!(whole.upper < 0.01);
    assert_close(part.lower, whole.lower);
    assert_close(part.upper, 2.0);
}

#[test]
fn kpti_alone_may_be_any_part_of_a_boundary_that_it_shares_with_ibrs() {
    let host = profile(&[(Kpti, Always), (Mechanism::Ibrs, Always)]).host;
    let lines = [(Mechanism::Boundary, 2.0), (Mechanism::Ibrs, 1.0)];
    let bill = Bill {
        cpu_seconds: Seconds(10.0),
        tax_seconds: Some(Estimate::exact(3.0)),
        mechanism_seconds: lines.map(|(name, it)| (name, Estimate::exact(it))).into(),
        ..Bill::default()
    };
    let ends = |turns_off: &[Mechanism]| {
        let remedy = Remedy {
            turns_off: turns_off.iter().copied().collect(),
            ..Remedy::default()
        };
        let saving = remedy.saving(&bill, &host, None).unwrap();
        (saving.lower, saving.upper)
    };
    assert_eq!(ends(&[Kpti]), (0.0, 2.0));
    assert_eq!(ends(&[Mechanism::Ibrs]), (1.0, 3.0));
    assert_eq!(ends(&[Kpti, Mechanism::Ibrs]), (3.0, 3.0));
}

#[test]
fn a_mechanism_whose_events_were_not_counted_is_unpriced() {
    let mut events = syscalls(0.0);
    events.remove(&Event::Syscall);
    let tax = tax(&[(BufferClear, Always)], &events).unwrap();
    assert_eq!(tax.unpriced, [BufferClear].into());
}

#[test]
fn an_opt_in_that_could_not_be_timed_has_a_range_once_a_task_uses_it() {
    let used_for = |seconds| {
        let events = counts(&[(Event::SsbdSecond, seconds), (Event::SsbdToggle, 0.0)]);
        tax(&[(Ssbd, OptIn)], &events).unwrap()
    };
    assert_eq!(used_for(0.0).tax_seconds, Some(Estimate::exact(0.0)));
    let used = used_for(1.0);
    assert_close(used.tax_seconds.unwrap().upper, UNDER_SSBD.upper);
    assert!(used.tax_seconds.unwrap().is_a_range() && used.unpriced.is_empty());
}

#[test]
fn guests_pay_by_kvms_counts_of_exits_and_flushes_and_not_by_the_hosts_syscalls() {
    let mut events = syscalls(1e6);
    events.extend(counts(&[
        (Event::VmExit, 5000.0),
        (Event::GuestFlush, 300.0),
    ]));
    let tax = tax(&[(BufferClear, Guests), (L1dFlush, Guests)], &events).unwrap();
    assert_close(
        tax.mechanism_seconds[&BufferClear].value,
        5000.0 * BUFFER_CLEAR_SECONDS,
    );
    assert_close(
        tax.mechanism_seconds[&L1dFlush].value,
        300.0 * L1D_FLUSH_SECONDS,
    );
    assert_eq!(tax.unpriced, [].into());
}

#[test]
fn twice_the_work_pays_twice_the_tax_even_in_tlb_refills() {
    let once = syscalls(1e5);
    let twice = once
        .iter()
        .map(|(&event, &count)| (event, count * 2.0))
        .collect();
    let [once, twice] = [once, twice].map(|events| {
        tax(&[(Kpti, Always)], &events)
            .unwrap()
            .tax_seconds
            .unwrap()
    });
    assert_close(twice.value, once.value * 2.0);
    assert_close(twice.upper, once.upper * 2.0);
}

#[test]
fn a_refill_that_a_process_switch_causes_anyway_is_not_tax() {
    let alone = syscalls(1e5);
    let mut switching = alone.clone();
    switching.extend(counts(&[(Event::ProcessSwitch, 5e4)]));
    let [alone, switching] = [alone, switching].map(|events| {
        tax(&[(Kpti, Always)], &events)
            .unwrap()
            .tax_seconds
            .unwrap()
    });
    assert!(switching.value < alone.value, "{switching:?} {alone:?}");
    assert_close(switching.upper, alone.upper);
}

#[test]
fn what_cannot_be_counted_for_guests_is_at_most_paid_on_each_exit() {
    let mut profile = profile(&[(RsbFill, Always), (BufferClear, Guests)]);
    for active in &mut profile.host.mitigations.mechanisms {
        active.variant = (active.name == BufferClear).then_some(Variant::AssignedDevice);
    }
    let profile = Profile::new(profile.host, profile.measurements, None);
    let events = counts(&[(Event::ContextSwitch, 1.0), (Event::VmExit, 1000.0)]);
    let tax = Bill::from_events(&events, &profile.prices, &profile.host);
    let line = tax.mechanism_seconds[&BufferClear];
    assert_eq!((line.value, tax.unpriced), (0.0, [].into()));
    assert!(line.upper > 1000.0 * BUFFER_CLEAR_SECONDS);
}

fn interleaved(plain: &[f64]) -> Recording {
    let mut events = syscalls(1e6);
    events.extend(counts(&[
        (Event::SsbdSecond, 1.0),
        (Event::SsbdToggle, 0.0),
    ]));
    let profile = profile(&[(BufferClear, Always), (Ssbd, OptIn)]);
    let mut recording = recording(&profile, &vec![events; plain.len()]);
    recording.interleaved = Some(Interleaved {
        mechanism: Ssbd,
        plain_cpu_seconds: plain.iter().copied().map(Seconds).collect(),
    });
    recording.priced_again()
}

#[test]
fn a_cost_that_interleaved_runs_measured_takes_the_place_of_its_price() {
    let recording = interleaved(&[0.79, 0.8, 0.81]);
    let line = recording.bill().share_of(Ssbd).unwrap();
    assert_close(line.value, 0.2);
    // Student's t for three pairs is 4.303.
    assert!(
        (line.upper - 0.2 - 4.303 * 0.01 / 3_f64.sqrt()).abs() < 1e-4,
        "{line:?}"
    );
    assert_close(
        recording.bill().share().unwrap().value,
        0.2 + 1e6 * BUFFER_CLEAR_SECONDS,
    );

    let stored = serde_json::to_value(RecordingFile::from(recording)).unwrap();
    assert_eq!(stored["experiment"]["mechanism"], "ssbd");
    assert_close(
        stored["experiment"]["change"]["value"].as_f64().unwrap(),
        0.25,
    );
    let read = Recording::from(serde_json::from_value::<RecordingFile>(stored).unwrap());
    let again = read.with_reference(&profile(&[])).unwrap();
    assert_close(again.bill().share_of(Ssbd).unwrap().value, 0.2);
}

#[test]
fn runs_that_were_no_slower_give_a_range_from_zero_and_one_pair_gives_nothing() {
    let cost = interleaved(&[1.01, 1.03, 0.99]).measured_cost().unwrap();
    assert!(
        cost.value == 0.0 && (0.01..0.1).contains(&cost.upper),
        "{cost:?}"
    );
    assert!(
        interleaved(&[1.01, 1.03, 0.99])
            .measured_change()
            .unwrap()
            .value
            < 0.0
    );
    let lone = interleaved(&[0.8]);
    assert_eq!(lone.measured_cost(), None);
    assert_close(lone.bill().share_of(Ssbd).unwrap().upper, UNDER_SSBD.upper);
}

#[test]
fn a_measured_cost_keeps_its_bounds_in_a_prediction() {
    let recording = interleaved(&[0.79, 0.8, 0.81]);
    let own = [(String::new(), (&recording.profile).into())];
    let predicted =
        Prediction::new(("", &(&recording).into()), &own, &[BufferClear], 1).predictions;
    let share = predicted[0].cost.bill.share().unwrap();
    assert!((0.2..0.25).contains(&share.upper), "{share:?}");
}

#[test]
fn an_opt_in_that_nobody_was_seen_to_make_is_bounded_at_its_usual_price() {
    let mut profile = profile(&[(Ibpb, OptIn)]);
    let spread = Estimate::new(1e-6, 4e-6, 20e-6);
    profile
        .measurements
        .timings
        .insert(Experiment::IbpbOptIn, spread);
    let profile = Profile::new(profile.host, profile.measurements, None);
    let upper = |switches| {
        let events = [(Event::OptedInSwitch, switches)].into();
        let bill = Bill::from_events(&events, &profile.prices, &profile.host);
        bill.tax_seconds.unwrap().upper
    };
    assert_close(
        upper(Estimate::new(0.0, 0.0, 1000.0)),
        1000.0 * spread.value,
    );
    assert!(upper(Estimate::exact(1000.0)) >= 1000.0 * spread.upper);
}
