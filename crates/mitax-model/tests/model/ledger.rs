use std::collections::{BTreeMap, BTreeSet};

use mitax_model::counting::Usage;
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

fn usage<const OWNERS: usize>(owners: [(&str, Events); OWNERS]) -> Usage {
    let mut usage = Usage::default();
    for (name, events) in owners {
        for (&event, &amount) in &events {
            *usage.total.entry(event).or_default() += amount;
        }
        usage.owners.insert(name.to_owned(), events);
    }
    usage
}

fn totals(ledger: &mut Ledger, profile: &Profile) -> Totals {
    ledger.totals(&profile.host.mitigations.mode).clone()
}

/// Everything that a view would export as a counter.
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
fn counters_never_step_back_and_services_add_up_however_the_estimates_swing() {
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
        for step in 0..60 {
            let intervals = f64::from(step % 6 + 1);
            let usage = usage(["/a", "/b", "/c"].map(|name| {
                let mut events = counts(&[(Event::CpuSecond, intervals + random.f64() / 2.0)]);
                events.extend(kinds.map(|event| {
                    let count = intervals * 1e5 * random.f64();
                    (
                        event,
                        Estimate::around(count, Margins::both(count * random.f64())).all_random(),
                    )
                }));
                (name, events)
            }));
            ledger.post(&usage, &[].into(), Seconds(3.0), &profile);
            if step % 6 == 5 {
                ledger.close_block(&usage);
            }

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
            assert_close(sum("cpu"), 3.0 * f64::from(step + 1));
            before = now;
        }
    }
}

#[test]
fn the_random_error_of_any_stretch_goes_by_the_root_of_its_length() {
    let (profile, mut ledger) = (profile(&[(BufferClear, Always)]), Ledger::default());
    let mut readings = vec![Running::default()];
    for step in 0..600 {
        // Each interval's count is off by a tenth, and each block has six intervals.
        let intervals = f64::from(step % 6 + 1);
        let mut events = syscalls(0.0);
        let count =
            Estimate::exact(1e6 * intervals).with_random(Margins::both(1e5 * intervals.sqrt()));
        events.extend([
            (Event::Syscall, count),
            (Event::CpuSecond, Estimate::exact(intervals)),
        ]);
        let usage = usage([("/a", events)]);
        ledger.post(&usage, &[].into(), Seconds(1.0), &profile);
        if step % 6 == 5 {
            ledger.close_block(&usage);
        }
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
fn an_upper_bound_grows_by_no_more_than_the_busy_time_that_the_kernel_counted() {
    let (profile, mut ledger) = (profile(&[(BufferClear, Always)]), Ledger::default());
    let mut upper_after = |most_syscalls, busy_seconds| {
        // The samples say one second each time.
        let mut events = syscalls(1000.0);
        events.insert(Event::Syscall, Estimate::new(0.0, 1000.0, most_syscalls));
        let usage = usage([("/a", events)]);
        ledger.post(&usage, &[].into(), Seconds(busy_seconds), &profile);
        ledger.close_block(&usage);
        let counters = counters(&mut ledger, &profile);
        [counters["host upper"], counters["/a upper"]]
    };
    let sure = upper_after(1000.0, 1.0);
    let unsure = upper_after(1e12, 0.8);
    for (before, after) in sure.into_iter().zip(unsure) {
        assert_close(after - before, 0.8);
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
    let usage = usage([("/a", events)]);
    for busy_seconds in [1.0, 0.0] {
        ledger.post(&usage, &[].into(), Seconds(busy_seconds), &profile);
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
fn an_overcharge_is_worked_off_against_the_next_block() {
    let profile = profile(&[(BufferClear, Always)]);
    let mut ledger = Ledger::default();
    let mut post = |estimate, closes| {
        let usage = usage([("/a", syscalls(estimate))]);
        ledger.post(&usage, &[].into(), Seconds(1.0), &profile);
        if closes {
            ledger.close_block(&usage);
        }
        totals(&mut ledger, &profile).events[&Event::Syscall]
    };
    assert_close(post(1000.0, false), 1000.0);
    assert_close(post(600.0, true), 1000.0);
    assert_close(post(900.0, true), 600.0 + 900.0);
}

#[test]
fn an_overcharge_that_is_written_off_does_not_hide_lighter_work() {
    let profile = profile(&[(BufferClear, Always)]);
    let mut ledger = Ledger::default();
    let [heavy, revised, light] = [1000.0, 600.0, 50.0].map(|it| usage([("/a", syscalls(it))]));
    for usage in [&heavy, &revised] {
        ledger.post(usage, &[].into(), Seconds(1.0), &profile);
    }
    ledger.close_block(&revised);
    ledger.write_off("/a");
    ledger.post(&light, &[].into(), Seconds(1.0), &profile);
    assert_close(
        totals(&mut ledger, &profile).events[&Event::Syscall],
        1050.0,
    );
}

#[test]
fn a_write_off_leaves_the_hosts_count_of_switches_exact() {
    let profile = profile(&[(BufferClear, Always)]);
    let mut ledger = Ledger::default();
    let [first, revised, next] = [(900.0, 100.0), (500.0, 500.0), (500.0, 500.0)].map(|(a, b)| {
        let switches = |count| {
            let mut events = syscalls(1.0);
            events.insert(Event::ContextSwitch, Estimate::exact(count));
            events
        };
        usage([("/a", switches(a)), ("/b", switches(b))])
    });
    for usage in [&first, &revised] {
        ledger.post(usage, &[].into(), Seconds(1.0), &profile);
    }
    ledger.close_block(&revised);
    ledger.write_off("/a");
    ledger.post(&next, &[].into(), Seconds(1.0), &profile);
    assert_close(
        totals(&mut ledger, &profile).events[&Event::ContextSwitch],
        2000.0,
    );
}

#[test]
fn a_change_of_mode_starts_new_totals_and_services_carry_on() {
    let profiles = [
        profile(&[(Kpti, Always)]),
        profile(&[(BufferClear, Always)]),
    ];
    let (mut ledger, usage) = (Ledger::default(), usage([("/a", syscalls(1000.0))]));
    for profile in &profiles {
        ledger.post(&usage, &[].into(), Seconds(1.0), profile);
        ledger.close_block(&usage);
    }
    let [kpti, other] = profiles
        .each_ref()
        .map(|profile| totals(&mut ledger, profile));
    assert_close(other.events[&Event::Syscall], 1000.0);
    let switches = |profile: &Profile, totals: &Totals| {
        (profile.host.mitigations).kpti_switches(|event| totals.events.get(&event).copied())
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
        ledger.post(
            &usage([("/a", syscalls(1000.0))]),
            &guests,
            Seconds(1.0),
            &profile,
        );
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
            &usage([("/a", events)]),
            &[].into(),
            Seconds(2.0),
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
    let usage = usage(["/gone", "/live", OVERFLOW_SERVICE].map(|name| (name, syscalls(1000.0))));
    ledger.post(&usage, &[].into(), Seconds(3.0), &profile);
    ledger.expire(&BTreeSet::from(["/live".to_owned()]));
    assert!(ledger.services.keys().eq(["/live", OVERFLOW_SERVICE]));
    assert_close(
        totals(&mut ledger, &profile).events[&Event::Syscall],
        3000.0,
    );
}

#[test]
fn no_service_pays_for_guests_where_none_ran() {
    let profile = profile(&[(BufferClear, Always), (ReducedSpeculation, Guests)]);
    let work = [
        (Event::CpuSecond, 1.0),
        (Event::UserSecond, 1.0),
        (Event::Syscall, 0.0),
    ];
    let usage = usage([("/batch", counts(&work))]);
    let upper = |exits| {
        let mut ledger = Ledger::default();
        ledger.post(
            &usage,
            &[("/vm".into(), counts(&[(Event::VmExit, exits)]))].into(),
            Seconds(1.0),
            &profile,
        );
        ledger.services["/batch"].tax.as_ref().unwrap().total.upper
    };
    assert!(upper(0.0) == 0.0 && upper(100.0) > 0.1);
}

#[test]
fn a_residue_of_rounding_takes_no_share_of_the_busy_time() {
    let time = |seconds| counts(&[(Event::CpuSecond, seconds)]);
    let mut usage = usage([("/timed", time(1.0)), ("/sampled", time(1e-17))]);
    usage.exactly_timed.insert("/timed".into());
    let mut ledger = Ledger::default();
    ledger.post(&usage, &[].into(), Seconds(1.5), &profile(&[]));
    let seconds =
        ["/timed", "/sampled", OVERFLOW_SERVICE].map(|it| ledger.services[it].cpu_seconds);
    assert_eq!(seconds, [1.0, 0.0, 0.5].map(Seconds));
}
