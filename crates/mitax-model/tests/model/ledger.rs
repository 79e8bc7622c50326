use std::collections::{BTreeMap, BTreeSet};

use mitax_model::counting::{EstimatedEvents, IntervalEvents};
use mitax_model::mechanism::Mechanism::{
    BufferClear, Kpti, L1dFlush, ReducedSpeculation, Retpoline, RsbFill, Ssbd,
};
use mitax_model::mechanism::Policy::{Always, Guests, OptIn};
use mitax_model::mechanism::{Event, Events, Thunk};
use mitax_model::pricing::Profile;
use mitax_model::stats::{Estimate, Margins, Running, Seconds};
use mitax_model::tax::Ledger;
use mitax_model::tax::snapshot::{OVERFLOW_SERVICE, Totals};

use crate::fixtures::{L1D_FLUSH_SECONDS, assert_close, counts, profile, syscalls};

fn work<const OWNERS: usize>(owners: [(&str, Events); OWNERS]) -> IntervalEvents {
    let mut work = IntervalEvents::default();
    for (name, events) in owners {
        for (&event, &amount) in &events {
            *work.total.events.entry(event).or_default() += amount;
        }
        let usage = EstimatedEvents {
            events,
            ..EstimatedEvents::default()
        };
        work.owners.insert(name.to_owned(), usage);
    }
    work
}

fn totals(ledger: &mut Ledger, profile: &Profile) -> Totals {
    ledger.totals_mut(&profile.host.mitigations.mode).clone()
}

/// Returns everything that a view would export as a counter.
fn counters(ledger: &mut Ledger, profile: &Profile) -> BTreeMap<String, f64> {
    let totals = totals(ledger, profile);
    let mut counters = BTreeMap::new();
    let mut taxes = vec![("host", &totals.tax)];
    for (name, service) in &ledger.services {
        counters.insert(format!("{name} cpu"), service.cpu_seconds.0);
        taxes.push((name, &service.tax));
    }
    for (name, tax) in taxes {
        let tax = tax.as_ref().unwrap();
        assert!(tax.total.lower <= tax.total.value && tax.total.value <= tax.total.upper);
        counters.insert(format!("{name} lower"), tax.total.lower);
        counters.insert(format!("{name} tax"), tax.total.value);
        counters.insert(format!("{name} upper"), tax.total.upper);
        let Running {
            systematic,
            random_squared,
            ..
        } = tax.total;
        for (kind, margins) in [("systematic", systematic), ("random", random_squared)] {
            counters.insert(format!("{name} {kind} below"), margins.below);
            counters.insert(format!("{name} {kind} above"), margins.above);
        }
        let lines = tax.mechanisms.iter();
        counters.extend(lines.map(|(line, seconds)| (format!("{name} {line}"), seconds.value)));
    }
    counters.extend(
        totals
            .events
            .iter()
            .map(|(event, &count)| (event.to_string(), count)),
    );
    counters
}

#[test]
fn counters_never_step_back_and_services_add_up_and_none_pays_more_than_its_cpu_time() {
    let profile = profile(&[(BufferClear, Always), (Kpti, Always), (RsbFill, Always)]);
    let kinds = [
        Event::Syscall,
        Event::PageFault,
        Event::ContextSwitch,
        Event::ProcessSwitch,
    ];
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut ledger, mut before) = (Ledger::default(), BTreeMap::new());
        for _ in 0..60 {
            let work = work(["/a", "/b", "/c"].map(|name| {
                let mut events = counts(&[(Event::CpuSecond, random.f64().powi(8))]);
                events.extend(kinds.map(|event| {
                    let count = 1e5 * random.f64();
                    (
                        event,
                        Estimate::around(count, Margins::both(count * random.f64())).all_random(),
                    )
                }));
                (name, events)
            }));
            ledger.post(work, &[].into(), &profile);

            let now = counters(&mut ledger, &profile);
            for (name, earlier) in &before {
                assert!(now[name] >= *earlier, "{name} fell with seed {seed}");
            }
            let sum = |of| {
                ["/a", "/b", "/c"]
                    .map(|name| now[&format!("{name} {of}")])
                    .iter()
                    .sum()
            };
            assert_close(sum("tax"), now["host tax"]);
            assert_close(sum("cpu"), ledger.busy_seconds.0);
            let grown = |name| now[name] - before.get(name).unwrap_or(&0.0);
            assert!(grown("/a upper") <= grown("/a cpu") + 1e-12, "seed {seed}");
            before = now;
        }
    }
}

#[test]
fn the_random_error_of_any_stretch_goes_by_the_root_of_its_length() {
    let (profile, mut ledger) = (profile(&[(BufferClear, Always)]), Ledger::default());
    let mut readings = vec![Running::default()];
    for _ in 0..600 {
        let mut events = syscalls(0.0);
        events.insert(
            Event::Syscall,
            Estimate::exact(1e6).with_random(Margins::both(1e5)),
        );
        ledger.post(work([("/a", events)]), &[].into(), &profile);
        readings.push(totals(&mut ledger, &profile).tax.unwrap().total);
    }
    let one = readings[1].since(readings[0]);
    for (from, to) in [(0, 600), (597, 598), (303, 339)] {
        let (stretch, length) = (readings[to].since(readings[from]), (to - from) as f64);
        let is_near = |found: f64, expected: f64| (found / expected - 1.0).abs() < 1e-6;
        assert!(is_near(
            stretch.random().above,
            one.random().above * length.sqrt()
        ));
        assert!(is_near(
            stretch.systematic().upper,
            one.systematic().upper * length
        ));
    }
}

#[test]
fn an_idle_interval_does_not_make_a_mechanism_priced() {
    let (profile, mut ledger) = (
        profile(&[(BufferClear, Always), (Retpoline, Always)]),
        Ledger::default(),
    );
    let mut events = syscalls(1000.0);
    events.extend(counts(&[
        (Event::ThunkSecond(Thunk::Retpoline), 0.1),
        (Event::InterruptsOffSecond, 0.1),
    ]));
    for busy_seconds in [1.0, 0.0] {
        let events = events
            .iter()
            .map(|(&event, &it)| (event, it * busy_seconds));
        ledger.post(work([("/a", events.collect())]), &[].into(), &profile);
        for tax in [
            &totals(&mut ledger, &profile).tax,
            &ledger.services["/a"].tax,
        ] {
            assert_eq!(
                tax.as_ref().unwrap().unpriced,
                [Retpoline].into(),
                "{busy_seconds}"
            );
        }
    }
}

#[test]
fn a_change_of_mode_starts_new_totals_and_services_carry_on() {
    let profiles = [
        profile(&[(Kpti, Always)]),
        profile(&[(BufferClear, Always)]),
    ];
    let (mut ledger, work) = (Ledger::default(), work([("/a", syscalls(1000.0))]));
    for profile in &profiles {
        ledger.post(work.clone(), &[].into(), profile);
    }
    let [kpti, other] = profiles
        .each_ref()
        .map(|profile| totals(&mut ledger, profile));
    assert_close(other.events[&Event::Syscall], 1000.0);
    let switches = |profile: &Profile, totals: &Totals| {
        profile
            .host
            .mitigations
            .kpti_switches(|event| totals.events.get(&event).copied())
    };
    assert_eq!(switches(&profiles[0], &kpti), Some(2000.0));
    assert_eq!(switches(&profiles[1], &other), Some(0.0));
    assert_close(
        ledger.services["/a"].tax.as_ref().unwrap().total.value,
        kpti.tax.unwrap().total.value + other.tax.unwrap().total.value,
    );
}

#[test]
fn flushes_for_guests_are_charged_each_interval_to_their_machines_service() {
    let (profile, mut ledger) = (profile(&[(L1dFlush, Guests)]), Ledger::default());
    let guests = [("/vm".into(), counts(&[(Event::GuestFlush, 100.0)]))].into();
    for _ in 0..2 {
        ledger.post(work([("/vm", syscalls(1000.0))]), &guests, &profile);
    }
    let totals = totals(&mut ledger, &profile);
    assert_close(
        totals.mechanism_events[&(L1dFlush, Event::GuestFlush)].0,
        200.0,
    );
    for tax in [&totals.tax, &ledger.services["/vm"].tax] {
        assert_close(tax.as_ref().unwrap().total.value, 200.0 * L1D_FLUSH_SECONDS);
    }
}

#[test]
fn exposure_is_kept_only_where_a_task_has_the_choice() {
    let exposed = |policy| {
        let events = counts(&[(Event::CpuSecond, 2.0), (Event::SsbdSecond, 0.5)]);
        let mut ledger = Ledger::default();
        ledger.post(
            work([("/a", events)]),
            &[].into(),
            &profile(&[(Ssbd, policy)]),
        );
        ledger.services["/a"].exposed_seconds.get(&Ssbd).copied()
    };
    assert_eq!(
        (exposed(OptIn), exposed(Always)),
        (Some(Seconds(0.5)), None)
    );
}

#[test]
fn expiry_drops_a_service_but_not_the_overflow_or_what_the_host_paid() {
    let (profile, mut ledger) = (profile(&[(BufferClear, Always)]), Ledger::default());
    let work = work(["/gone", "/live", OVERFLOW_SERVICE].map(|name| (name, syscalls(1000.0))));
    ledger.post(work, &[].into(), &profile);
    ledger.review(&BTreeSet::from(["/live".to_owned()]));
    assert!(ledger.services.keys().eq(["/live", OVERFLOW_SERVICE]));
    assert_close(
        totals(&mut ledger, &profile).events[&Event::Syscall],
        3000.0,
    );
}

#[test]
fn no_service_pays_for_guests_where_none_ran() {
    let profile = profile(&[(BufferClear, Always), (ReducedSpeculation, Guests)]);
    let events = [
        (Event::CpuSecond, 1.0),
        (Event::UserSecond, 1.0),
        (Event::Syscall, 0.0),
    ];
    let work = work([("/batch", counts(&events))]);
    let upper = |exits| {
        let mut ledger = Ledger::default();
        ledger.post(
            work.clone(),
            &[("/vm".into(), counts(&[(Event::VmExit, exits)]))].into(),
            &profile,
        );
        ledger.services["/batch"].tax.as_ref().unwrap().total.upper
    };
    assert!(upper(0.0) == 0.0 && upper(100.0) > 0.1);
}
