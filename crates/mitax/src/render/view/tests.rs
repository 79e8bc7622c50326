use expect_test::expect_file;
use mitax_model::pricing::Method;
use mitax_model::tax::snapshot::Snapshot;

use super::example::{live, live_after, snapshot_after};
use super::*;
use crate::render::prose;

fn headline(live: &Live) -> String {
    page::summary(live).headline.to_string()
}

fn edited(seconds: u32, edit: impl FnOnce(&mut Snapshot)) -> (u32, Snapshot) {
    let mut snapshot = snapshot_after(seconds);
    edit(&mut snapshot);
    (seconds, snapshot)
}

fn steady(seconds: u32) -> (u32, Snapshot) {
    edited(seconds, |_| ())
}

fn known_points(live: &Live) -> Vec<bool> {
    live.timeline
        .iter()
        .map(|point| point.share().is_some())
        .collect::<Vec<_>>()
}

/// The terminal's tests serve this file.
#[test]
fn the_json_is_as_published() {
    expect_file!["../../../tests/live.json"]
        .assert_eq(&crate::storage::json::render(&live()).unwrap());
}

#[test]
fn a_caveat_that_does_not_apply_is_not_given() {
    let live = live_after([edited(5, |snapshot| {
        snapshot.probes.clear();
        snapshot.totals.tax.as_mut().unwrap().unpriced.clear();
    })]);
    assert!(headline(&live).ends_with("busy CPU time."));
    assert_eq!(live.notes, [""; 0]);
    // A service lacks only the prices that the host lacks.
    assert_eq!(words::priced_part(&live.services[0].bill), None);
}

#[test]
fn a_price_with_no_reference_is_called_doubtful() {
    let bracket = |snapshot: &mut Snapshot| {
        snapshot.calibration.prices.unit_costs[3].method = Method::BoundaryBracket;
    };
    let notes = live_after([edited(5, bracket)]).notes.join("\n");
    assert!(
        notes.contains("kpti rests on what a syscall takes on other"),
        "{notes}"
    );
}

#[test]
fn the_figures_forget_what_is_over_two_minutes_old() {
    let busier_at_first = |seconds| {
        edited(seconds, |snapshot| {
            snapshot.busy_seconds.as_mut().unwrap().0 += 1000.0;
        })
    };
    for intervals in [24, 35, 36, 100] {
        let live = live_after((1..=intervals).map(|index| busier_at_first(5 * index)));
        assert!((60.0..=120.0).contains(&live.recent.wall_seconds.0));
        assert_eq!(amounts::share(live.recent.share()), "4.0% (3.0 to 6.0)");
    }
}

#[test]
fn before_the_first_interval_there_is_no_figure() {
    let live = live_after([]);
    assert!(headline(&live).starts_with("Measuring."));
    assert!(
        page::summary(&live)
            .text()
            .contains("Next step: Wait for the first figure.")
    );
    let service = page::of_service(&live, Some("/system.slice/redis.service"));
    assert_eq!(service.headline.answer, "Measuring.");
}

#[test]
fn time_that_could_not_be_priced_does_not_dilute_the_rest() {
    let unpriced = edited(5, |snapshot| snapshot.totals.tax = None);
    let live = live_after([unpriced.clone()]);
    assert_eq!(
        headline(&live),
        "What CPU mitigations cost here is unknown."
    );
    assert!(live.services.iter().all(|one| one.bill.share().is_none()));

    let priced = edited(10, |snapshot| snapshot.totals = snapshot_after(5).totals);
    let live = live_after([unpriced, priced]);
    assert_eq!(amounts::share(live.recent.share()), "4.0% (3.0 to 6.0)");
    assert_eq!(known_points(&live), [false, true]);
}

#[test]
fn a_counter_that_stops_for_lack_of_prices_is_not_a_tax_of_zero() {
    let stopped = edited(10, |snapshot| {
        snapshot.totals = snapshot_after(5).totals;
        let active = snapshot.host.mitigations.mechanisms.iter();
        snapshot.totals.tax.as_mut().unwrap().unpriced = active.map(|one| one.name).collect();
    });
    let live = live_after([steady(5), stopped]);
    assert_eq!(live.recent.share(), None);
    assert_eq!(known_points(&live), [true, false]);
}

#[test]
fn a_new_mode_or_a_restarted_monitor_starts_afresh_and_keeps_the_timeline() {
    let new_mode = |seconds| edited(seconds, |snapshot| snapshot.host.mitigations.mode.clear());
    let restarted = |seconds| (seconds, snapshot_after(seconds - 55));
    for later in [[55, 60].map(new_mode), [55, 60].map(restarted)] {
        let live = live_after([steady(50)].into_iter().chain(later));
        assert_eq!(words::span(live.recent.wall_seconds), "5 s");
        assert_eq!(amounts::share(live.recent.share()), "4.0% (3.0 to 6.0)");
        assert_eq!(known_points(&live), [true, false, true]);
    }
}

#[test]
fn a_service_that_expired_and_came_back_counts_from_zero() {
    let back = edited(125, |snapshot| {
        snapshot.services = snapshot_after(5).services;
    });
    let redis = &live_after([steady(60), steady(120), back]).services[0];
    assert_eq!(amounts::share(redis.bill.share()), "10% (8 to 15)");
}

#[test]
fn a_label_that_is_already_printable_is_shown_as_prometheus_has_it() {
    let label = mitax_host::printable(b"a\\b\xff\x1b");
    assert_eq!(prose::escaped(&label), label);
    assert_eq!(prose::escaped(example::HOSTILE), example::HOSTILE_AS_TEXT);
}
