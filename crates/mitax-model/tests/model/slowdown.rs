//! The baseline's work on a new boot, whatever has made it slower.

use mitax_model::analysis::history::Entry;
use mitax_model::analysis::update::{History, Slowdown, Update, UpdateState};
use mitax_model::cost::{Lack, Verdict, Workload};
use mitax_model::mechanism::Mechanism::{self, BufferClear, Ssbd};
use mitax_model::mechanism::{Call, Event, Operation, Policy};
use mitax_model::stats::Seconds;
use mitax_model::stored::HistoryFile;
use mitax_model::tax::snapshot::{Service, Snapshot};

use crate::fixtures::{assert_close, host};
use crate::machine::{BODY, CALLS, MITIGATED, SimulatedMachine, UNMITIGATED};

const BUSY_SECONDS: f64 = 60.0;
const SLOWER_BODIES: SimulatedMachine = SimulatedMachine {
    body_factor: 1.5,
    ..UNMITIGATED
};
const SLOWER_BY: f64 = CALLS * BODY * 0.5;

/// Half a minute on two CPUs. `/db` has a quarter of the CPU time, and makes all of the calls.
fn snapshot(machine: SimulatedMachine, mechanisms: &[Mechanism], load: f64) -> Snapshot {
    let profile = machine.profile(mechanisms, None);
    let mut snapshot = Snapshot {
        host: profile.host.clone(),
        latest_calibration: (&profile).into(),
        busy_seconds: Some(Seconds(BUSY_SECONDS)),
        ..Snapshot::default()
    };
    let tax = snapshot.totals.tax.get_or_insert_default();
    tax.add(&machine.bill(mechanisms, None).times(BUSY_SECONDS), 1.0);
    let service = |share| Service {
        cpu_seconds: Seconds(share * BUSY_SECONDS),
        ..Service::default()
    };
    let mut database = service(0.25);
    for (event, amount) in machine.work() {
        database.events[event] = amount.value * BUSY_SECONDS * load;
        snapshot.totals.events.insert(event, database.events[event]);
    }
    snapshot.services = [("/db".into(), database), ("/batch".into(), service(0.75))].into();
    snapshot
}

/// Each half minute brings a basket, at a slightly other speed of the CPU.
fn run(entry: &mut Entry, machine: SimulatedMachine, mut snapshot: Snapshot, half_minutes: u32) {
    for round in 0..half_minutes {
        let slowness = machine.slowness * (1.0 + f64::from(round) * 1e-12);
        snapshot.basket = SimulatedMachine {
            slowness,
            ..machine
        }
        .measurements()
        .timed_basket();
        entry.add(&Snapshot::default(), &snapshot, Seconds(30.0), 0);
    }
}

fn boot_for(
    machine: SimulatedMachine,
    mechanisms: &[Mechanism],
    load: f64,
    half_minutes: u32,
) -> Entry {
    let snapshot = snapshot(machine, mechanisms, load);
    let mut entry = Entry::new(snapshot.host.clone());
    run(&mut entry, machine, snapshot, half_minutes);
    entry
}

pub fn boot(machine: SimulatedMachine) -> Entry {
    boot_for(machine, &[], 1.0, 8)
}

fn since_unmitigated(after: &Entry) -> Slowdown {
    Update::between(&boot(UNMITIGATED), after).slowdown.unwrap()
}

#[test]
fn a_kernel_that_is_slower_with_no_mitigation_is_sized_on_the_old_work_whatever_runs_now() {
    for (load, slowness) in [(1.0, 1.0), (5.0, 1.0), (0.01, 2.0)] {
        let after = boot_for(
            SimulatedMachine {
                slowness,
                ..SLOWER_BODIES
            },
            &[],
            load,
            8,
        );
        let update = Update::between(&boot(UNMITIGATED), &after);
        assert_eq!(update.state, UpdateState::Unchanged);
        let slowdown = update.slowdown.unwrap();
        assert_eq!(slowdown.verdict(), Verdict::Slower);
        assert_close(slowdown.ratio.unwrap().value, SLOWER_BY);
        assert_close(slowdown.cpus.unwrap().value, 2.0 * SLOWER_BY);
        assert_close(slowdown.causes.as_ref().unwrap().other.value, SLOWER_BY);
        assert_eq!(slowdown.operations[0].name, Operation::Stat);
        assert_close(slowdown.operations[0].ratio.value, 0.4);
        let payers = slowdown.payers().collect::<Vec<_>>();
        assert_eq!((payers.len(), payers[0].name.as_str()), (1, "/db"));
        assert_close(payers[0].ratio.value, 4.0 * SLOWER_BY);
    }
}

#[test]
fn a_call_longer_than_the_baskets_may_lose_the_same_time_or_a_fifth_more_than_the_same_share() {
    let mut before = boot(UNMITIGATED);
    for period in &mut before.periods {
        for event in [Event::Syscall, Event::Call(Call::Lookup)] {
            let count = period.events.get_mut(&event).unwrap();
            *count *= 0.5;
        }
    }
    let update = Update::between(&before, &boot(SLOWER_BODIES));
    let ratio = update.slowdown.unwrap().ratio.unwrap();
    assert_close(ratio.value, 0.75 * SLOWER_BY);
    assert!(ratio.lower <= 0.5 * SLOWER_BY, "{ratio:?}");
    assert!(ratio.upper >= 1.2 * SLOWER_BY, "{ratio:?}");
}

#[test]
fn making_and_removing_files_pays_for_a_slower_lookup_of_their_names() {
    const ADDED: f64 = 200e-9;
    let mut before = boot(UNMITIGATED);
    let mut after = before.clone();
    for event in [Event::Call, Event::CallSecond] {
        for events in before.periods.iter_mut().map(|it| &mut it.events) {
            let amount = events.remove(&event(Call::Lookup)).unwrap();
            events.insert(event(Call::FileChange), amount);
        }
    }
    for basket in &mut after.baskets.0 {
        let stat = basket.rounds.get_mut(&Operation::Stat).unwrap();
        stat.seconds = stat.seconds.map(|it| it + ADDED);
    }
    let ratio = Update::between(&before, &after).slowdown.unwrap().ratio;
    // Two of a small file's five calls look its name up.
    assert_close(ratio.unwrap().value, CALLS * ADDED * 0.4);
}

#[test]
fn the_way_back_is_faster_and_a_slower_cpu_is_no_change() {
    let back = Update::between(&boot(SLOWER_BODIES), &boot(UNMITIGATED));
    assert_eq!(back.verdict(), Some(Verdict::Faster));
    let halved = since_unmitigated(&boot(SimulatedMachine {
        slowness: 2.0,
        ..UNMITIGATED
    }));
    assert_eq!(
        (halved.verdict(), halved.operations),
        (Verdict::Unchanged, vec![])
    );
}

#[test]
fn a_new_mechanism_is_told_apart_from_the_rest() {
    let slowdown = since_unmitigated(&boot_for(MITIGATED, &[BufferClear], 1.0, 8));
    assert_close(slowdown.ratio.unwrap().value, MITIGATED.truth());
    let causes = slowdown.causes.unwrap();
    assert_close(
        causes.mechanisms[&BufferClear].value,
        CALLS * MITIGATED.replayed,
    );
    assert_close(causes.other.value, CALLS * BODY * 0.25);
}

#[test]
fn loops_that_microcode_slows_leave_real_programs_anywhere_from_unchanged_to_far_slower() {
    let slowdown = since_unmitigated(&boot(SimulatedMachine {
        user_factor: 1.2,
        ..UNMITIGATED
    }));
    assert_eq!(slowdown.verdict(), Verdict::Inconclusive);
    let ratio = slowdown.ratio.unwrap();
    assert!(ratio.lower < 0.1 && ratio.upper > 0.19, "{ratio:?}");
    assert!(
        slowdown
            .operations
            .iter()
            .any(|it| it.name == Operation::Interpreter)
    );
}

#[test]
fn a_loop_in_user_code_must_move_further_than_it_does_by_itself() {
    let at = |user_factor, half_minutes| {
        boot_for(
            SimulatedMachine {
                user_factor,
                ..UNMITIGATED
            },
            &[],
            1.0,
            half_minutes,
        )
    };
    let mut restless = at(1.0, 12);
    restless.baskets.0[0] = at(1.4, 1).baskets.0.remove(0);
    for before in [restless, at(1.0, 2)] {
        let speed = |factor| Update::between(&before, &at(factor, 8)).verdict().unwrap();
        assert_eq!(
            [speed(1.3), speed(2.0)],
            [Verdict::Unchanged, Verdict::Inconclusive]
        );
    }
}

#[test]
fn live_calls_confirm_the_basket_or_are_said_to_contradict_it() {
    for (live, disagrees) in [(1.5, false), (4.0, true), (0.6, true)] {
        let work = snapshot(
            SimulatedMachine {
                body_factor: live,
                ..UNMITIGATED
            },
            &[],
            1.0,
        );
        let mut after = Entry::new(work.host.clone());
        run(&mut after, SLOWER_BODIES, work, 8);
        let slowdown = since_unmitigated(&after);
        assert_close(slowdown.ratio.unwrap().value, SLOWER_BY);
        let call = &slowdown.services[0].calls[0];
        assert_eq!((call.name, call.disagrees), (Call::Lookup, disagrees));
        assert_close(call.after_seconds / call.before_seconds, live);
    }
}

#[test]
fn baskets_beside_a_busy_hyperthread_do_not_count_where_there_are_others() {
    let mut after = boot(UNMITIGATED);
    let mut shared = after.baskets.0.clone();
    for (operation, round) in shared.iter_mut().flat_map(|it| &mut it.rounds) {
        round.seconds = round.seconds
            * if *operation == Operation::Yardstick {
                1.0
            } else {
                1.9
            };
    }
    after.baskets.0.extend(shared);
    assert_eq!(since_unmitigated(&after).verdict(), Verdict::Unchanged);
}

#[test]
fn baskets_that_other_tasks_cut_into_neither_hide_a_slowdown_nor_swell_it() {
    let mut after = boot(SLOWER_BODIES);
    after.baskets.0[0].rounds.remove(&Operation::Stat);
    after.baskets.0[1].rounds.remove(&Operation::PageFault);
    for basket in &mut after.baskets.0[2..6] {
        let round = basket.rounds.get_mut(&Operation::Stat).unwrap();
        round.seconds = round.seconds * 3.0;
    }
    let slowdown = since_unmitigated(&after);
    assert_eq!(slowdown.verdict(), Verdict::Slower);
    assert_close(slowdown.ratio.unwrap().value, SLOWER_BY);
}

#[test]
fn the_verdict_waits_for_enough_baskets_but_not_for_ever() {
    let state = |half_minutes| {
        since_unmitigated(&boot_for(SLOWER_BODIES, &[], 1.0, half_minutes)).verdict()
    };
    assert_eq!([state(6), state(7)], [Verdict::Measuring, Verdict::Slower]);
}

#[test]
fn what_is_lacking_is_named_and_the_verdict_on_the_tax_stands() {
    let lacks = |spoil: fn(&mut Entry, &mut Entry)| {
        let mut before = boot(UNMITIGATED);
        let mut after = boot_for(
            SimulatedMachine {
                replayed: 100e-9,
                ..MITIGATED
            },
            &[BufferClear],
            1.0,
            8,
        );
        spoil(&mut before, &mut after);
        let update = Update::between(&before, &after);
        assert_eq!(
            (update.state, update.slowdown),
            (UpdateState::Regressed, None)
        );
        update.lacks.unwrap()
    };
    assert_eq!(lacks(|old, _| old.baskets.0.clear()), Lack::BaselineBasket);
    assert_eq!(lacks(|_, new| new.baskets.0.clear()), Lack::Basket);
    assert_eq!(
        lacks(|old, _| old.baskets.0[0].filtered = true),
        Lack::SameSandbox
    );
    let unsampled = |old: &mut Entry, _: &mut Entry| {
        for period in &mut old.periods {
            period
                .events
                .retain(|event, _| !matches!(event, Event::CallSecond(_)));
        }
    };
    assert_eq!(lacks(unsampled), Lack::BaselineMix);
}

#[test]
fn the_weights_give_prometheus_the_same_slowdown() {
    let [old, new] = [UNMITIGATED, SLOWER_BODIES].map(boot);
    let [from, to] = [&old, &new].map(|entry| entry.baskets.typical());
    let part = |(name, weight): (Operation, f64)| {
        weight * (to[&name].seconds.value / from[&name].seconds.value - 1.0)
    };
    let sum: f64 = Workload::from(&old)
        .operation_weights()
        .into_iter()
        .map(part)
        .sum();
    assert!((sum / SLOWER_BY - 1.0).abs() < 0.01, "{sum}");
}

#[test]
fn a_slowdown_outlasts_a_further_update_and_the_files_that_keep_it() {
    let mut history = History::default();
    for (name, machine) in [
        ("a", UNMITIGATED),
        ("b", SLOWER_BODIES),
        ("c", SLOWER_BODIES),
    ] {
        let mut snapshot = snapshot(machine, &[], 1.0);
        snapshot.host.fingerprint = name.into();
        history.enter(&snapshot.host, name, 0);
        run(history.current().unwrap(), machine, snapshot, 8);
    }
    let stored = |entry: Entry| {
        let text = serde_json::to_string(&HistoryFile::from(entry)).unwrap();
        Entry::from(serde_json::from_str::<HistoryFile>(&text).unwrap())
    };
    let update =
        Update::latest(&history.entries.into_iter().map(stored).collect::<Vec<_>>()).unwrap();
    assert_eq!(update.change.unwrap().baseline_fingerprint, "a");
    assert_close(update.slowdown.unwrap().ratio.unwrap().value, SLOWER_BY);
}

#[test]
fn one_faulty_yardstick_does_not_set_the_bar() {
    let mut after = boot(SLOWER_BODIES);
    let usual = since_unmitigated(&after).ratio.unwrap();
    let round = after.baskets.0[0]
        .rounds
        .get_mut(&Operation::WideYardstick)
        .unwrap();
    round.seconds = round.seconds * 0.9;
    assert_close(since_unmitigated(&after).ratio.unwrap().upper, usual.upper);
}

#[test]
fn slower_user_code_goes_to_ssbd_for_all_and_is_nothing_where_only_mitax_had_it() {
    let slowed = SimulatedMachine {
        user_factor: 1.2,
        ..UNMITIGATED
    };
    let slowdown = since_unmitigated(&boot_for(slowed, &[Ssbd], 1.0, 8));
    assert_close(
        slowdown.causes.unwrap().mechanisms[&Ssbd].value,
        slowdown.ratio.unwrap().value,
    );

    let mut boots = [slowed, UNMITIGATED].map(boot);
    boots[0].host = host(&[(Ssbd, Policy::Seccomp)]);
    boots[1].host = host(&[(Ssbd, Policy::OptIn)]);
    for basket in boots.iter_mut().flat_map(|it| &mut it.baskets.0) {
        basket.filtered = true;
    }
    assert_eq!(
        Update::between(&boots[0], &boots[1]).verdict(),
        Some(Verdict::Unchanged)
    );
}

#[test]
fn time_that_the_first_release_measured_neither_dilutes_a_service_nor_swells_a_newer_one() {
    let sampled = snapshot(UNMITIGATED, &[], 1.0);
    let mut unsampled = sampled.clone();
    for event in Call::all().flat_map(|call| [Event::Call(call), Event::CallSecond(call)]) {
        unsampled.totals.events.remove(&event);
        unsampled.services.get_mut("/db").unwrap().events[event] = 0.0;
    }
    for old_name in ["/db", "/old-db"] {
        let mut unsampled = unsampled.clone();
        let database = unsampled.services.remove("/db").unwrap();
        unsampled.services.insert(old_name.into(), database);
        let mut before = Entry::new(sampled.host.clone());
        run(&mut before, UNMITIGATED, unsampled, 8);
        run(&mut before, UNMITIGATED, sampled.clone(), 2);
        let slowdown = Update::between(&before, &boot(SLOWER_BODIES))
            .slowdown
            .unwrap();
        assert_close(slowdown.ratio.unwrap().value, SLOWER_BY);
        assert_close(slowdown.services[0].ratio.value, 4.0 * SLOWER_BY);
    }
}
