//! The tax by the basket, against a reference.

use mitax_model::analysis::prediction::Prediction;
use mitax_model::mechanism::Event;
use mitax_model::mechanism::Mechanism::{self, BufferClear, Eibrs, Kpti, Ssbd, Stibp, Unexplained};
use mitax_model::pricing::Profile;
use mitax_model::stats::{Estimate, Ratio, Seconds};
use mitax_model::stored::ProfileFile;
use mitax_model::tax::Bill;

use crate::fixtures::{assert_close, recording};
use crate::machine::{BODY, CALLS, MITIGATED, SimulatedMachine, UNMITIGATED};

fn reference() -> Profile {
    UNMITIGATED.profile(&[], None)
}

fn total(bill: &Bill) -> Estimate<Seconds> {
    let total = bill.tax_seconds.unwrap();
    let lines = bill.mechanism_seconds.values().map(|line| line.value);
    assert_close(lines.sum(), total.value);
    assert_eq!(bill.unpriced, [].into());
    total
}

#[test]
fn a_reference_gives_the_whole_tax_and_what_has_no_price_is_unexplained() {
    let bill = MITIGATED.bill(&[BufferClear, Eibrs], Some(&reference()));
    assert_close(total(&bill).value, MITIGATED.truth());
    let lines = &bill.mechanism_seconds;
    assert_close(lines[&BufferClear].value, CALLS * MITIGATED.replayed);
    assert_close(lines[&Unexplained].value, CALLS * BODY * 0.25);
    assert!(lines[&Eibrs].upper >= lines[&Unexplained].value);
}

#[test]
fn prices_above_the_total_meet_it_halfway_with_bounds_that_hold_both() {
    let overpriced = SimulatedMachine {
        replayed: 250e-9,
        ..MITIGATED
    };
    let bill = overpriced.bill(&[BufferClear], Some(&reference()));
    let (tax, itemised) = (total(&bill), CALLS * overpriced.replayed);
    assert_close(tax.value, itemised.midpoint(overpriced.truth()));
    assert_close(bill.mechanism_seconds[&Unexplained].value, 0.0);
    assert!(tax.lower <= overpriced.truth() && itemised <= tax.upper);
}

#[test]
fn the_speed_at_which_the_reference_was_taken_does_not_matter() {
    for slowness in [0.5, 1.1, 2.0] {
        let machine = SimulatedMachine {
            slowness,
            ..UNMITIGATED
        };
        let bill = MITIGATED.bill(&[Kpti], Some(&machine.profile(&[], None)));
        assert_close(total(&bill).value, MITIGATED.truth());
        assert_close(bill.mechanism_seconds[&Kpti].value, CALLS * 50e-9);
    }
}

#[test]
fn a_reference_from_another_build_widens_the_bounds_and_one_with_no_basket_gives_no_total() {
    let with = |change: fn(&mut Profile)| {
        let mut reference = reference();
        change(&mut reference);
        MITIGATED.bill(&[BufferClear], Some(&reference))
    };
    let same = total(&with(|_| ()));
    let other = total(&with(|it| it.host.kernel_build = "#2".into()));
    assert_close(other.value, same.value);
    assert!(other.upper > same.upper);
    let released = with(|it| it.measurements.basket.clear());
    assert_close(total(&released).value, CALLS * MITIGATED.added_to_entry);
}

#[test]
fn with_no_reference_hardware_is_bounded_by_the_time_in_the_kernel() {
    let bill = MITIGATED.bill(&[Eibrs], None);
    let in_kernel = Estimate::<Seconds>::exact(Event::KernelSecond.value_in(&MITIGATED.work()));
    let share: Estimate<Ratio> = total(&bill).over(in_kernel).unwrap();
    assert!(share.is_a_range() && (0.2..0.5).contains(&share.upper));
    let both = MITIGATED.bill(&[Eibrs, Mechanism::BhiDisS], None);
    assert_close(total(&both).upper, total(&bill).upper);
}

#[test]
fn a_reference_narrows_what_slows_user_code() {
    let slowed = |user_factor| SimulatedMachine {
        user_factor,
        ..UNMITIGATED
    };
    let upper =
        |machine: SimulatedMachine, reference| total(&machine.bill(&[Stibp], reference)).upper;
    let reference = reference();
    let (free, dear) = (slowed(1.0), slowed(1.05));
    assert!(upper(free, Some(&reference)) < 0.001);
    assert!((0.045..upper(dear, None)).contains(&upper(dear, Some(&reference))));
    let ruinous = |reference| slowed(10.0).bill(&[Stibp, Ssbd], reference);
    let (tax, published) = (total(&ruinous(Some(&reference))), total(&ruinous(None)));
    assert!(tax.lower < 1e-9 && tax.value <= published.value && tax.upper <= published.upper);
}

#[test]
fn an_entry_far_dearer_than_any_unmitigated_one_has_a_floor_with_no_reference() {
    for (added_to_entry, most_width) in [(30e-9, f64::INFINITY), (1500e-9, 2.1)] {
        let machine = SimulatedMachine {
            added_to_entry,
            ..UNMITIGATED
        };
        let tax = total(&machine.bill(&[Kpti], None));
        assert!((tax.lower..tax.upper).contains(&machine.truth()), "{tax:?}");
        assert!(tax.upper / tax.lower <= most_width, "{tax:?}");
    }
}

#[test]
fn a_recording_priced_again_is_as_if_it_had_had_the_reference() {
    let mechanisms = [BufferClear, Eibrs];
    let recorded = |reference| {
        recording(
            &MITIGATED.profile(&mechanisms, reference),
            &[MITIGATED.work()],
        )
    };
    let reference = reference();
    let again = recorded(None).with_reference(&reference).unwrap();
    assert_eq!(again.bill(), recorded(Some(&reference)).bill());
    assert_ne!(again.bill(), recorded(None).bill());
    assert!(
        recorded(None)
            .with_reference(&MITIGATED.profile(&mechanisms, None))
            .is_err()
    );
}

#[test]
fn a_stored_profile_gives_the_same_total_without_its_reference() {
    let profile = MITIGATED.profile(&[BufferClear], Some(&reference()));
    let text = serde_json::to_string(&ProfileFile::from(profile.clone())).unwrap();
    let read = Profile::from(serde_json::from_str::<ProfileFile>(&text).unwrap());
    assert!(read.prices.basket.is_some());
    assert_eq!(read, profile);
}

#[test]
fn a_prediction_gives_what_a_recording_on_the_target_would() {
    let reference = reference();
    let dearer = SimulatedMachine {
        body_factor: 2.0,
        ..MITIGATED
    };
    let priced =
        |machine: SimulatedMachine| machine.profile(&[BufferClear, Eibrs], Some(&reference));
    for (source, profile, target) in [
        (UNMITIGATED, reference.clone(), dearer),
        (dearer, priced(dearer), MITIGATED),
    ] {
        let recording = recording(&profile, &[source.work()]);
        let targets = [(String::new(), (&priced(target)).into())];
        let predicted = Prediction::new(("", &(&recording).into()), &targets, &[], 1).predictions;
        assert_close(
            predicted[0].cost.bill.tax_seconds.unwrap().value,
            target.truth(),
        );
    }
}
