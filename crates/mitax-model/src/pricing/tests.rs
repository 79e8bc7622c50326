use strum::IntoEnumIterator;

use super::*;
use crate::assumptions::RETPOLINE_IN_KERNEL;
use crate::counting::{Breakdown, CoreKind, Measurements, Region, Round};
use crate::host::{Architecture, Host};
use crate::mechanism::{
    ActiveMechanism, Call, Event, Experiment, Mechanism, Operation, Policy, Pricing, Thunk, Variant,
};
use crate::stats::{Estimate, Seconds};
use crate::stored::ProfileFile;

const NANOSECOND: f64 = 1e-9;

fn host(mechanisms: &[Mechanism]) -> Host {
    host_with(mechanisms, Policy::Always, None)
}

fn host_with(mechanisms: &[Mechanism], policy: Policy, variant: Option<Variant>) -> Host {
    let mut host = Host::default();
    let active = |&name| ActiveMechanism {
        name,
        policy,
        variant,
    };
    host.mitigations.mechanisms = mechanisms.iter().map(active).collect();
    host
}

fn measured(nanoseconds: &[(Experiment, f64)]) -> Measurements {
    let timing = |&(experiment, ns)| (experiment, Estimate::exact(ns * NANOSECOND));
    Measurements {
        timings: nanoseconds.iter().map(timing).collect(),
        ..Measurements::default()
    }
}

fn round(seconds: f64) -> Round {
    Round {
        seconds: Estimate::exact(seconds),
        ..Round::default()
    }
}

fn breakdown(samples: &[(Region, u32)]) -> Breakdown {
    let mut breakdown = Breakdown::default();
    breakdown.0.extend(samples.iter().copied());
    breakdown
}

/// Returns a boot on which KPTI adds 200 ns to an entry, and VERW 50.
fn mitigated() -> Measurements {
    measured(&[
        (Experiment::NullSyscall, 350.0),
        (Experiment::PageFault, 1250.0),
        (Experiment::BufferClear, 50.0),
        (Experiment::ProcessSwitch, 2300.0),
    ])
}

fn reference() -> Profile {
    let off = measured(&[
        (Experiment::NullSyscall, 100.0),
        (Experiment::FilteredNullSyscall, 130.0),
        (Experiment::PageFault, 1000.0),
        (Experiment::ProcessSwitch, 300.0),
    ]);
    Profile::new(host(&[]), off, None)
}

fn priced(host: &Host, measured: &Measurements, reference: Option<&Profile>) -> PriceList {
    Profile::new(host.clone(), measured.clone(), reference).prices
}

fn line(prices: &PriceList, mechanism: Mechanism, event: Event) -> &UnitCost {
    let mut lines = prices.unit_costs.iter();
    let line = lines.find(|line| line.mechanism == mechanism && line.event == event);
    line.unwrap_or_else(|| panic!("no price for {mechanism} on {event} in {prices:?}"))
}

fn events(prices: &PriceList) -> Vec<Event> {
    prices.unit_costs.iter().map(|line| line.event).collect()
}

fn holds(seconds: Estimate<Seconds>, nanoseconds: f64) -> bool {
    seconds.holds(nanoseconds * NANOSECOND)
}

#[track_caller]
fn assert_costs(line: &UnitCost, nanoseconds: f64) {
    let error = line.seconds.value / NANOSECOND - nanoseconds;
    assert!(error.abs() < 1e-6, "{line:?} is not {nanoseconds} ns");
}

#[test]
fn nothing_has_a_price_until_something_is_measured() {
    let everything = host(&Mechanism::iter().collect::<Vec<_>>());
    let prices = priced(&everything, &Measurements::default(), None);
    assert_eq!(prices, PriceList::default());
}

#[test]
fn an_inactive_mechanism_has_no_price_though_it_was_measured() {
    assert_eq!(priced(&host(&[]), &mitigated(), None), PriceList::default());
}

#[test]
fn the_experiments_that_a_mechanism_asks_for_are_enough_to_price_it() {
    for mechanism in Mechanism::iter() {
        let policies: &[Policy] = match mechanism.row().pricing {
            Pricing::Replay(_) => &[Policy::Always, Policy::Guests],
            Pricing::Sampled(_) => &[Policy::Always],
            Pricing::OptIn(_) => &[Policy::OptIn, Policy::Seccomp],
            // These rest on the kernel's basic operations, and have tests of their own.
            Pricing::KernelEntry { .. }
            | Pricing::ProcessSwitch
            | Pricing::Barrier
            | Pricing::Bounded(_)
            | Pricing::Unpriced => continue,
        };
        let mut events_priced = 0;
        for &policy in policies {
            let host = host_with(&[mechanism], policy, None);
            let active = host.mitigations.mechanisms[0];
            let needed = active.experiments().into_iter();
            let measured = measured(&needed.map(|needed| (needed, 70.0)).collect::<Vec<_>>());
            let prices = priced(&host, &measured, None);
            let paid_on = active.paid_on(host.architecture).iter();
            // The thunks that no sample can meet have a test of their own.
            let is_sampled = matches!(active.pricing(), Pricing::Sampled(_));
            let is_unseen = |it| [Event::InterruptsOffSecond, Event::VmExit].contains(it);
            for &event in paid_on.filter(|&event| !(is_sampled && is_unseen(event))) {
                assert!(holds(line(&prices, mechanism, event).seconds, 70.0));
                events_priced += 1;
            }
        }
        assert!(events_priced > 0, "nothing pays {mechanism}");
    }
}

#[test]
fn branch_history_is_cleared_on_every_entry_on_arm64_but_not_on_x86() {
    let measured = measured(&[(Experiment::BhbClear, 40.0)]);
    let mut host = host(&[Mechanism::BhbClear]);
    let x86 = priced(&host, &measured, None);
    assert_eq!(events(&x86), [Event::Syscall, Event::VmExit]);
    host.architecture = Architecture::Aarch64;
    assert_eq!(events(&priced(&host, &measured, None)), Event::ENTRIES);
}

#[test]
fn without_a_reference_kpti_is_bracketed_by_what_is_left_of_a_null_syscall() {
    let host = host(&[Mechanism::Kpti, Mechanism::BufferClear]);
    let prices = priced(&host, &mitigated(), None);
    let kpti = line(&prices, Mechanism::Kpti, Event::Syscall);
    assert_eq!(kpti.method, Method::BoundaryBracket);
    assert!(holds(kpti.seconds, 0.0) && holds(kpti.seconds, 299.0));
    assert!(!holds(kpti.seconds, 600.0));
}

/// Returns a null syscall on a 1 GHz core, with these nanoseconds with interrupts off and on.
fn sampled_entry(boundary: u32, visible: u32) -> Measurements {
    let whole = f64::from(boundary + visible);
    let mut measured = measured(&[
        (Experiment::NullSyscall, whole),
        (Experiment::BufferClear, 50.0),
    ]);
    let samples = [
        (Region::SyscallEdge, boundary * 1000),
        (Region::Kernel, visible * 1000),
    ];
    measured
        .breakdowns
        .insert(Experiment::NullSyscall, breakdown(&samples));
    let yardstick = round(f64::from(Operation::YARDSTICK_CYCLES) * NANOSECOND);
    measured.basket.insert(Operation::Yardstick, yardstick);
    measured
}

fn rest_of_entry(mechanisms: &[Mechanism], measured: &Measurements) -> UnitCost {
    let prices = priced(&host(mechanisms), measured, None);
    let mut costs = prices.unit_costs.iter();
    costs
        .find(|it| it.method == Method::BoundaryBracket)
        .unwrap()
        .clone()
}

#[test]
fn what_a_replay_misses_of_an_entry_is_unexplained() {
    let rest = rest_of_entry(&[Mechanism::BufferClear], &sampled_entry(1000, 40));
    assert_eq!(rest.mechanism, Mechanism::Unexplained);
    assert_costs(&rest, 1000.0 - 50.0 - 180.0);
    assert!(
        holds(rest.seconds, 1040.0 - 50.0 - 140.0) && holds(rest.seconds, 1000.0 - 50.0 - 440.0)
    );
    assert!(!holds(rest.seconds, 400.0));
}

#[test]
fn a_host_with_nothing_at_its_boundary_is_charged_nothing_there() {
    let host = host(&[Mechanism::RsbFill, Mechanism::BhiDisS]);
    let prices = priced(&host, &sampled_entry(1000, 40), None);
    assert_eq!(events(&prices), [Event::KernelSecond]);
}

#[test]
fn a_filter_or_an_audit_hook_is_not_taken_for_the_entry() {
    let mut audited = sampled_entry(1000, 3000);
    let rest = |measured: &Measurements| rest_of_entry(&[Mechanism::BufferClear], measured);
    assert_costs(&rest(&audited), 770.0);

    assert!(!holds(rest(&audited).seconds, 1200.0));

    // With no samples, all of the syscall may be the hook's.
    audited.breakdowns.clear();
    assert!(holds(rest(&audited).seconds, 0.0));
}

#[test]
fn kpti_has_its_published_floor_only_where_the_entry_is_slow_enough_for_it() {
    let floor = |boundary| {
        let rest = rest_of_entry(&[Mechanism::Kpti], &sampled_entry(boundary, 40));
        rest.seconds.lower / NANOSECOND
    };
    assert!((350.0..382.0).contains(&floor(600)), "{}", floor(600));
    assert!(floor(400) < 1e-6);
}

#[test]
fn a_core_that_overlaps_instructions_takes_the_thunks_cost_in_kernel_code() {
    let host = host(&[Mechanism::Retpoline]);
    let price = |independent: f64| {
        let mut measured = measured(&[(Experiment::Retpoline, 0.5e9)]);
        for (operation, seconds) in [
            (Operation::Yardstick, 1.0),
            (Operation::WideYardstick, independent),
        ] {
            measured.basket.insert(operation, round(seconds));
        }
        priced(&host, &measured, None).total(Event::ThunkSecond(Thunk::Retpoline))
    };
    assert_eq!(
        price(0.25),
        Estimate::new(0.5, RETPOLINE_IN_KERNEL.value, RETPOLINE_IN_KERNEL.upper)
    );
    assert!((price(1.0).value - 0.5).abs() < 1e-9);
}

#[test]
fn one_disturbed_or_partial_calibration_moves_no_pooled_price() {
    let mut disturbed = measured(&[(Experiment::NullSyscall, 900.0)]);
    let traced = disturbed.breakdowns.entry(Experiment::NullSyscall);
    traced.or_default().0[Region::Kernel] = 1000;
    let pooled = Measurements::pooled(&[mitigated(), mitigated(), disturbed]);
    assert_eq!(pooled, mitigated());
}

#[test]
fn a_reference_prices_kpti_without_charging_verw_twice() {
    let host = host(&[Mechanism::Kpti, Mechanism::BufferClear]);
    let prices = priced(&host, &mitigated(), Some(&reference()));
    for event in Event::ENTRIES {
        let kpti = line(&prices, Mechanism::Kpti, event);
        assert_eq!(kpti.method, Method::Reference);
        assert_costs(kpti, 200.0);
        assert!(!holds(kpti.seconds, 100.0) && !holds(kpti.seconds, 400.0));
    }
}

#[test]
fn a_reference_from_another_build_does_not_narrow_the_bounds() {
    let mut host = host(&[Mechanism::Kpti]);
    host.kernel_build = "#2".into();
    let bounds = |reference| {
        let prices = priced(&host, &mitigated(), reference);
        let seconds = line(&prices, Mechanism::Kpti, Event::Syscall).seconds;
        seconds.lower..=seconds.upper
    };
    let (with, without) = (bounds(Some(&reference())), bounds(None));
    assert!(with.start() <= without.start());
    assert!(with.contains(&350e-9), "{with:?}");
}

#[test]
fn an_inherited_seccomp_filter_is_not_tax() {
    let mut on = measured(&[
        (Experiment::NullSyscall, 330.0),
        (Experiment::PageFault, 1200.0),
    ]);
    on.filtered = true;
    for in_filter in [0, 300] {
        let samples = breakdown(&[(Region::Kernel, 700), (Region::Loaded, in_filter)]);
        on.breakdowns.insert(Experiment::NullSyscall, samples);
        let prices = priced(&host(&[Mechanism::Kpti]), &on, Some(&reference()));
        assert_costs(line(&prices, Mechanism::Kpti, Event::Syscall), 200.0);
        // A filter that really runs is far more expensive than the reference's.
        on.timings
            .insert(Experiment::NullSyscall, Estimate::exact(900.0 * NANOSECOND));
    }
}

#[test]
fn two_privileged_mechanisms_share_one_boundary_line() {
    let host = host(&[Mechanism::Kpti, Mechanism::Ibrs]);
    let prices = priced(&host, &mitigated(), Some(&reference()));
    assert_eq!(events(&prices.clone().measured()), Event::ENTRIES);
    assert_costs(line(&prices, Mechanism::Boundary, Event::Syscall), 250.0);
    assert_eq!(prices.in_boundary, [Mechanism::Kpti, Mechanism::Ibrs]);
}

#[test]
fn a_call_to_firmware_is_priced_at_the_boundary_since_it_cannot_be_replayed() {
    let host = host_with(
        &[Mechanism::BhbClear],
        Policy::Always,
        Some(Variant::Firmware),
    );
    let prices = priced(&host, &mitigated(), Some(&reference()));
    assert_costs(line(&prices, Mechanism::BhbClear, Event::Syscall), 250.0);
}

#[test]
fn a_barrier_on_every_switch_is_bracketed_until_there_is_a_reference() {
    let host = host(&[Mechanism::IbpbAlways]);
    let barrier = |reference: Option<&Profile>| {
        let prices = priced(&host, &mitigated(), reference);
        line(&prices, Mechanism::IbpbAlways, Event::ProcessSwitch).clone()
    };
    assert!(holds(barrier(None).seconds, 0.0) && holds(barrier(None).seconds, 2000.0));
    assert_costs(&barrier(Some(&reference())), 2000.0);
    assert!(!holds(barrier(Some(&reference())).seconds, 0.0));
}

#[test]
fn thunks_with_interrupts_off_follow_other_kernel_code() {
    let host = host(&[Mechanism::Retpoline]);
    let hidden = |measured: &Measurements, event| {
        let prices = priced(&host, measured, None);
        line(&prices, Mechanism::Retpoline, event).clone()
    };
    let mut measured = measured(&[(Experiment::Retpoline, 1000.0)]);
    let mix = [
        (Region::User, 5000),
        (Region::Kernel, 900),
        (Region::Thunk(Thunk::Retpoline), 100),
    ];
    measured
        .breakdowns
        .insert(Experiment::SyscallMix, breakdown(&mix));
    let with_interrupts_off = hidden(&measured, Event::InterruptsOffSecond);
    assert_costs(&with_interrupts_off, 0.1e9 * RETPOLINE_IN_KERNEL.value);

    // A cycle of a millisecond, so that an exit has 0.7 s of such code.
    measured.basket.insert(Operation::Yardstick, round(1.024));
    assert_costs(
        &hidden(&measured, Event::VmExit),
        0.07e9 * RETPOLINE_IN_KERNEL.value,
    );
}

#[test]
fn a_known_bias_moves_the_price() {
    let mut measured = measured(&[(Experiment::JumpReturn, 1000.0)]);
    let mix = breakdown(&[
        (Region::Kernel, 900),
        (Region::Thunk(Thunk::CallDepth), 100),
    ]);
    measured.breakdowns.insert(Experiment::SyscallMix, mix);
    let prices = priced(&host(&[Mechanism::CallDepth]), &measured, None);
    let price = |event| line(&prices, Mechanism::CallDepth, event);
    assert_costs(price(Event::ThunkSecond(Thunk::CallDepth)), 1500.0);
    assert_costs(price(Event::InterruptsOffSecond), 150.0);
}

#[test]
fn a_fence_has_no_thunk_to_price() {
    let host = host_with(
        &[Mechanism::Retpoline],
        Policy::Always,
        Some(Variant::Lfence),
    );
    let measured = measured(&[(Experiment::Retpoline, 1000.0)]);
    let prices = priced(&host, &measured, None);
    assert_eq!(events(&prices), [Event::KernelSecond]);
    assert_eq!(prices.unit_costs[0].method, Method::Published);
}

fn on_cores(name: &str, cpus: usize, measured: Measurements) -> Measurements {
    let name = name.to_owned();
    Measurements {
        core: Some(CoreKind { name, cpus }),
        ..measured
    }
}

#[test]
fn a_hybrid_cpus_price_is_the_mean_of_its_cores_with_bounds_that_hold_on_each() {
    let [fast, slow] = [50.0, 150.0].map(|ns| measured(&[(Experiment::BufferClear, ns)]));
    let host = host(&[Mechanism::BufferClear]);
    let price = |measured: &Measurements| {
        line(
            &priced(&host, measured, None),
            Mechanism::BufferClear,
            Event::Syscall,
        )
        .seconds
    };
    let mut hybrid = on_cores("big", 1, fast.clone());
    hybrid.other_cores = vec![on_cores("little", 3, slow.clone())];
    let both = price(&hybrid);
    assert!((both.value / NANOSECOND - 125.0).abs() < 1e-6, "{both:?}");
    assert_eq!(
        (both.lower, both.upper),
        (price(&fast).lower, price(&slow).upper)
    );

    hybrid.other_cores[0].timings.clear();
    assert_eq!(price(&hybrid), price(&fast));
    let notes = Profile::new(host.clone(), hybrid, None).notes;
    assert!(
        notes[0].contains("little cores were not calibrated"),
        "{notes:?}"
    );
}

#[test]
fn each_kind_of_core_is_set_against_the_same_kind_in_the_reference() {
    let hybrid = |order: [(&str, f64); 2]| {
        let [mut first, second] = order.map(|(name, ns)| {
            let timings = [
                (Experiment::NullSyscall, ns),
                (Experiment::PageFault, ns + 900.0),
            ];
            on_cores(name, 1, measured(&timings))
        });
        first.other_cores = vec![second];
        first
    };
    let off = Profile::new(host(&[]), hybrid([("little", 400.0), ("big", 100.0)]), None);
    let off = Profile::from(ProfileFile::from(off));
    let kpti = host(&[Mechanism::Kpti]);
    let on = hybrid([("big", 300.0), ("little", 800.0)]);
    let profile = Profile::new(kpti.clone(), on.clone(), Some(&off));
    let price = profile
        .prices
        .cost(Mechanism::Kpti, Event::Syscall)
        .unwrap();
    assert!((price.value / NANOSECOND - 300.0).abs() < 1e-6, "{price:?}");
    assert_eq!(profile.notes, [""; 0]);
    assert_eq!(Profile::new(kpti, on, Some(&reference())).notes.len(), 2);
}

#[test]
fn a_hybrid_cpus_total_has_bounds_that_hold_on_its_slower_kind() {
    let hybrid = |times: f64| {
        let [mut big, little] = [("big", 100.0), ("little", 200.0)].map(|(name, ns)| {
            let mut kind = measured(&[(Experiment::NullSyscall, ns * times)]);
            for (operation, ns) in [
                (Operation::Yardstick, 100.0),
                (Operation::WideYardstick, 100.0),
                (Operation::NullSyscall, ns * times),
                (Operation::PageFault, ns * (times + 9.0)),
                (Operation::FileRead, ns * (times + 1.0)),
            ] {
                kind.basket.insert(operation, round(ns * NANOSECOND));
            }
            on_cores(name, 1, kind)
        });
        big.other_cores = vec![little];
        big
    };
    let off = Profile::new(host(&[]), hybrid(1.0), None);
    let profile = Profile::new(host(&[Mechanism::Kpti]), hybrid(2.0), Some(&off));
    let one_syscall = [(Event::Syscall, 1.0), (Event::CallSecond(Call::Other), 0.0)];
    let events = one_syscall.map(|(event, count)| (event, Estimate::exact(count)));
    let added = profile
        .prices
        .basket
        .unwrap()
        .added_to(&events.into())
        .unwrap();
    assert!(
        added.lower <= 100.0 * NANOSECOND && added.upper >= 200.0 * NANOSECOND,
        "{added:?}"
    );
}
