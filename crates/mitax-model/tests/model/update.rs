//! The verdict on a change of fingerprint.

use mitax_model::analysis::comparison::{Comparison, Side};
use mitax_model::analysis::history::Entry;
use mitax_model::analysis::update::{Fact, Update, UpdateState};
use mitax_model::assumptions::RETPOLINE_IN_KERNEL;
use mitax_model::host::{self, Vulnerability};
use mitax_model::mechanism::Experiment::{self, BufferClear, NullSyscall};
use mitax_model::mechanism::{Event, Mechanism, Policy, Thunk};
use mitax_model::pricing::Profile;
use mitax_model::stats::{Estimate, Seconds};
use mitax_model::tax::Bill;
use mitax_model::tax::snapshot::{Service, Snapshot};

use crate::fixtures::{assert_close, counts, host, profile};

/// A minute of work, in which each CPU second has that many syscalls.
pub fn minute(profile: &Profile, busy_seconds: f64, syscall_rate: f64) -> Snapshot {
    let events = counts(&[
        (Event::Syscall, syscall_rate * busy_seconds),
        (Event::PageFault, 0.0),
        (Event::Interrupt, 0.0),
        (Event::VmExit, 0.0),
        (Event::CpuSecond, busy_seconds),
    ]);
    let mut snapshot = Snapshot {
        host: profile.host.clone(),
        latest_calibration: profile.into(),
        busy_seconds: Some(Seconds(busy_seconds)),
        ..Snapshot::default()
    };
    let bill = Bill::from_events(&events, &profile.prices, &profile.host);
    if bill.tax_seconds.is_some() {
        snapshot.totals.tax.get_or_insert_default().add(&bill, 1.0);
    }
    snapshot.totals.events = events
        .iter()
        .map(|(&event, it)| (event, it.value))
        .collect();
    // The smaller service makes the syscalls.
    for (name, share, syscalls) in [("/db", 0.1, syscall_rate), ("/batch", 0.9, 0.0)] {
        let mut service = Service {
            cpu_seconds: Seconds(share * busy_seconds),
            ..Service::default()
        };
        service.events[Event::Syscall] = syscalls * busy_seconds;
        snapshot.services.insert(name.into(), service);
    }
    snapshot
}

/// A timing of no nanoseconds is one that failed.
pub fn timed(mechanisms: &[Mechanism], nanoseconds: &[(Experiment, f64)]) -> Profile {
    let always: Vec<_> = mechanisms
        .iter()
        .map(|&name| (name, Policy::Always))
        .collect();
    let Profile {
        host,
        mut measurements,
        ..
    } = profile(&always);
    let timings = &mut measurements.timings;
    timings.remove(&Experiment::TypicalRefill);
    for &(experiment, each) in nanoseconds {
        timings.insert(experiment, Estimate::exact(each * 1e-9));
    }
    timings.retain(|_, timing| timing.value > 0.0);
    Profile::new(host, measurements, None)
}

fn entry(profiles: &[Profile], busy_seconds: f64, syscall_rate: f64) -> Entry {
    let mut entry = Entry::new(profiles[0].host.clone());
    for profile in profiles {
        let snapshot = minute(profile, busy_seconds, syscall_rate);
        entry.add(&Snapshot::default(), &snapshot, Seconds(60.0), 0);
    }
    entry
}

fn usual(mechanisms: &[Mechanism], nanoseconds: &[(Experiment, f64)]) -> Entry {
    entry(&[timed(mechanisms, nanoseconds)], 10.0, 200_000.0)
}

fn clearing(nanoseconds: &[f64]) -> Entry {
    let profile = |&each: &f64| timed(&[Mechanism::BufferClear], &[(BufferClear, each)]);
    entry(
        &nanoseconds.iter().map(profile).collect::<Vec<_>>(),
        10.0,
        200_000.0,
    )
}

#[test]
fn a_new_mechanism_is_priced_on_the_old_workload_whatever_runs_now() {
    let clears = [timed(&[Mechanism::BufferClear], &[])];
    for (busy_seconds, syscall_rate) in [(10.0, 200_000.0), (50.0, 1e6), (2.0, 10.0)] {
        let after = entry(&clears, busy_seconds, syscall_rate);
        let update = Update::between(&usual(&[], &[]), &after);
        assert_eq!(update.state, UpdateState::Regressed);
        let effect = update.effect.unwrap();
        assert_close(effect.rise.value, 0.01);
        assert_close(effect.after.0, 0.01 / 1.01);
        assert_close(effect.services["/db"], 0.1);
        assert_eq!(effect.main_mechanism, Some(Mechanism::BufferClear));
        assert_eq!(effect.main_service.unwrap(), "/db");
    }
}

#[test]
fn a_fall_whose_bound_is_past_all_of_the_busy_time_leaves_no_tax_in_a_comparison() {
    let boots = [clearing(&[50.0]), usual(&[], &[])];
    let mut update = Update::between(&boots[0], &boots[1]);
    update.effect.as_mut().unwrap().rise.lower = -1.5;
    let sides = boots.map(|boot| Side::of_boot("it".into(), &boot));
    let found = Comparison::of_boots(sides, update).unwrap();
    assert_eq!(found.metrics[0].change_lower, Some(-1.0));
}

#[test]
fn guests_that_come_or_go_are_nothing_to_check() {
    let (without, mut with) = (clearing(&[50.0]), clearing(&[50.0]));
    let for_guests =
        [Mechanism::SplitHugePages, Mechanism::IbpbVcpu].map(|it| (it, Policy::Guests));
    with.host
        .mitigations
        .mechanisms
        .extend(host(&for_guests).mitigations.mechanisms);
    for update in [
        Update::between(&without, &with),
        Update::between(&with, &without),
    ] {
        assert_eq!(update.state, UpdateState::Unchanged);
        let change = update.change.unwrap();
        assert_eq!((change.turned_on, change.turned_off), (vec![], vec![]));
    }
}

#[test]
fn a_price_for_one_more_event_is_no_change_either_way() {
    let (whole, mut part) = (clearing(&[50.0]), clearing(&[50.0]));
    // What a null syscall leaves unexplained is compared apart.
    part.calibrations[0].null_syscall = None;
    part.calibrations[0]
        .prices
        .unit_costs
        .retain(|cost| cost.event != Event::Syscall);
    assert_eq!(Update::between(&part, &whole).state, UpdateState::Unchanged);
    assert_eq!(Update::between(&whole, &part).state, UpdateState::Unchanged);
}

#[test]
fn other_traffic_at_the_same_prices_is_no_change() {
    let after = entry(&[timed(&[Mechanism::BufferClear], &[])], 50.0, 1e6);
    let update = Update::between(&clearing(&[50.0]), &after);
    assert_eq!(update.state, UpdateState::Unchanged);
    assert!(update.effect.unwrap().mechanisms.is_empty());
}

#[test]
fn the_same_rise_in_a_price_counts_on_a_steady_host_and_not_on_a_noisy_one() {
    let state = |before| Update::between(&clearing(before), &clearing(&[90.0])).state;
    assert_eq!(
        state(&[49.0, 51.0, 50.0, 48.0, 52.0, 50.5]),
        UpdateState::Regressed
    );
    assert_eq!(
        state(&[30.0, 70.0, 50.0, 35.0, 65.0, 50.5]),
        UpdateState::Unchanged
    );
    assert_eq!(state(&[50.0]), UpdateState::Unchanged);
}

#[test]
fn a_rise_under_the_minimum_effect_shows_only_in_the_service_that_pays_it() {
    let after = usual(&[Mechanism::BufferClear], &[(BufferClear, 15.0)]);
    let update = Update::between(&usual(&[], &[]), &after);
    assert_eq!(update.state, UpdateState::Unchanged);
    assert_close(update.effect.unwrap().services["/db"], 0.03);
}

#[test]
fn the_earlier_boot_is_the_reference_for_a_bracket_in_both_directions() {
    let plain = usual(&[], &[(NullSyscall, 100.0)]);
    let isolated = usual(&[Mechanism::Kpti], &[(NullSyscall, 400.0)]);
    let on = Update::between(&plain, &isolated);
    assert_eq!(on.state, UpdateState::Regressed);
    assert_close(on.effect.unwrap().mechanisms[&Mechanism::Kpti].value, 0.06);

    let off = Update::between(&isolated, &plain);
    assert_eq!(off.state, UpdateState::Improved);
    let effect = off.effect.unwrap();
    assert_close(effect.before.0, 0.06);
    assert!(effect.after.0 < 1e-12);
}

#[test]
fn what_an_entry_leaves_unexplained_comes_and_goes_with_its_mechanisms() {
    let plain = usual(&[], &[(NullSyscall, 100.0)]);
    let clears = |each| usual(&[Mechanism::BufferClear], &[(NullSyscall, each)]);
    let effect = |before, after| Update::between(before, after).effect.unwrap();
    let (usual, dearer) = (clears(450.0), clears(1450.0));
    assert_close(
        effect(&plain, &usual).mechanisms[&Mechanism::Unexplained].value,
        0.06,
    );
    assert!(effect(&usual, &plain).after.0 < 1e-12);
    assert_close(effect(&usual, &dearer).rise.value, 0.2);
}

#[test]
fn ibrs_is_named_although_it_shares_a_line_with_kpti() {
    let before = usual(&[Mechanism::Kpti], &[(NullSyscall, 400.0)]);
    let after = usual(
        &[Mechanism::Kpti, Mechanism::Ibrs],
        &[(NullSyscall, 1400.0)],
    );
    let effect = Update::between(&before, &after).effect.unwrap();
    assert_eq!(effect.main_mechanism, Some(Mechanism::Ibrs));
    assert_close(effect.rise.value, 0.2);
}

#[test]
fn a_new_mechanism_whose_cost_is_lost_in_noise_is_to_be_checked() {
    let after = usual(&[Mechanism::Kpti], &[(NullSyscall, 360.0)]);
    let update = Update::between(&usual(&[], &[]), &after);
    assert_eq!(update.state, UpdateState::Check);
    assert_eq!(update.effect.unwrap().doubtful, [Mechanism::Kpti]);
}

#[test]
fn a_seccomp_filter_around_calibration_is_not_taken_for_a_regression() {
    let before = usual(&[Mechanism::Kpti], &[(NullSyscall, 100.0)]);
    let mut after = usual(&[Mechanism::Kpti], &[(NullSyscall, 900.0)]);
    assert_eq!(
        Update::between(&before, &after).state,
        UpdateState::Regressed
    );
    after.calibrations[0].filtered = true;
    assert_eq!(Update::between(&before, &after).state, UpdateState::Check);
}

#[test]
fn what_is_unpriced_never_reads_as_an_improvement() {
    let before = clearing(&[50.0]);
    for (after, unpriced) in [
        (clearing(&[0.0]), Mechanism::BufferClear),
        (usual(&[Mechanism::Eibrs], &[]), Mechanism::Eibrs),
    ] {
        let update = Update::between(&before, &after);
        assert_eq!(update.state, UpdateState::Check);
        assert_eq!(update.effect.unwrap().unpriced, [unpriced]);
    }
    let lost = Update::between(&before, &clearing(&[0.0])).effect.unwrap();
    assert_close(lost.after.0, lost.before.0);
}

#[test]
fn new_microcode_is_to_be_checked_with_the_shift_in_time_for_each_entry() {
    let mut after = entry(&[timed(&[Mechanism::BufferClear], &[])], 10.0, 100_000.0);
    after.host.microcode = Some("0x2".into());
    let update = Update::between(&clearing(&[50.0]), &after);
    assert_eq!(update.state, UpdateState::Check);
    assert_eq!(update.change.unwrap().changed, [Fact::Microcode]);
    assert_close(update.effect.unwrap().cpu_per_entry_change.unwrap(), 1.0);
}

#[test]
fn too_little_work_on_either_side_gives_no_verdict() {
    let (idle, busy) = (entry(&[timed(&[], &[])], 0.1, 1e5), clearing(&[50.0]));
    assert_eq!(Update::between(&idle, &busy).state, UpdateState::NoBaseline);
    assert_eq!(Update::between(&busy, &idle).state, UpdateState::Measuring);
}

#[test]
fn a_new_thunk_is_charged_to_the_old_workloads_time_in_the_kernel() {
    let with_time = |mut entry: Entry, times: &[(Event, f64)]| {
        entry.unpriced.clear();
        entry.periods[0].events.extend(times.iter().copied());
        entry
    };
    let before = with_time(usual(&[], &[]), &[(Event::KernelSecond, 2.0)]);
    let after = with_time(
        usual(&[Mechanism::Retpoline], &[(Experiment::Retpoline, 1e9)]),
        &[
            (Event::KernelSecond, 8.0),
            (Event::ThunkSecond(Thunk::Retpoline), 0.8),
        ],
    );
    let update = Update::between(&before, &after);
    assert_eq!(update.state, UpdateState::Regressed);
    assert_close(
        update.effect.unwrap().rise.value,
        0.02 * RETPOLINE_IN_KERNEL.value,
    );
}

#[test]
fn a_policy_turns_a_mechanism_on_only_when_it_widens() {
    let under = |policy| entry(&[profile(&[(Mechanism::Ssbd, policy)])], 10.0, 1.0);
    let turned_on = |before, after| {
        let update = Update::between(&under(before), &under(after));
        update.change.map(|change| change.turned_on).unwrap()
    };
    assert_eq!(turned_on(Policy::OptIn, Policy::Seccomp), [Mechanism::Ssbd]);
    assert_eq!(turned_on(Policy::Seccomp, Policy::OptIn), []);
}

#[test]
fn ibpb_for_all_is_priced_by_the_boot_that_could_time_it() {
    let mut before = usual(
        &[Mechanism::Ibpb, Mechanism::BufferClear],
        &[(Experiment::IbpbOptIn, 4000.0)],
    );
    before.periods[0]
        .events
        .insert(Event::ProcessSwitch, 200_000.0);
    let mut after = usual(
        &[Mechanism::IbpbAlways, Mechanism::BufferClear],
        &[(Experiment::ProcessSwitch, 1.0)],
    );
    after.unpriced.clear();
    let update = Update::between(&before, &after);
    assert_eq!(update.state, UpdateState::Regressed);
    assert_close(
        update.effect.unwrap().mechanisms[&Mechanism::IbpbAlways].value,
        0.08,
    );
}

#[test]
fn kpti_still_runs_in_a_comparison_when_ibrs_joins_it_in_the_boundary() {
    let boots = [
        usual(&[Mechanism::Kpti], &[(NullSyscall, 400.0)]),
        usual(&[Mechanism::Kpti, Mechanism::Ibrs], &[(NullSyscall, 900.0)]),
    ];
    let update = Update::between(&boots[0], &boots[1]);
    let sides = boots.map(|boot| Side::of_boot("it".into(), &boot));
    let shares = Comparison::of_boots(sides, update).unwrap().mechanisms;
    for name in [Mechanism::Kpti, Mechanism::Ibrs] {
        let share = shares.iter().find(|it| it.name == name).unwrap();
        assert_eq!(
            (share.after_ratio, share.within_boundary),
            (None, [false, true])
        );
    }
}

#[test]
fn a_change_closes_the_cves_that_were_open_or_unknown() {
    let reporting = |files: &[(host::State, &str, &[&str])]| {
        let mut entry = clearing(&[50.0]);
        let file = |&(state, detail, cves): &(_, &str, &[&str])| Vulnerability {
            name: cves[0].into(),
            state,
            detail: detail.into(),
            cves: cves.iter().map(|&it| it.into()).collect(),
            unknown_wording: Vec::new(),
        };
        entry.host.mitigations.vulnerabilities = files.iter().map(file).collect();
        entry
    };
    let (mitigated, v2) = (host::State::Mitigated, &["CVE-2017-5715", "CVE-2022-0001"]);
    let before = reporting(&[
        (host::State::Vulnerable, "", &["open"]),
        (mitigated, "Retpolines; BHI: Vulnerable", v2),
    ]);
    let after = reporting(&[
        (mitigated, "PTI", &["open"]),
        (mitigated, "Retpolines; BHI: SW loop", v2),
        (mitigated, "Safe RET", &["new"]),
        (host::State::NotAffected, "", &["never"]),
    ]);
    let closed = |old, new| Update::between(old, new).change.unwrap().closed_cves;
    assert_eq!(closed(&before, &after), ["open", "CVE-2022-0001", "new"]);
    assert_eq!(closed(&after, &before), [""; 0]);
}
