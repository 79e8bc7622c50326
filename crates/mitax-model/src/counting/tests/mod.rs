mod simulation;

use self::simulation::{PROBE_SECONDS, Phase, Simulation, calibrated};
use super::*;
use crate::mechanism::{Event, Thunk};
use crate::stats::{Count, Estimate, Ratio, Seconds, median};

const STEADY: &[Phase] = &[Phase::new(1e6, 0.6)];
const QUIET: &[Phase] = &[Phase::new(1e5, 0.1)];
const BURSTS: &[Phase] = &[Phase::new(2e6, 0.8), Phase::new(0.0, 0.0)];
/// The samples cannot tell these two apart: only the windows can.
const SHIFTING: &[Phase] = &[Phase::new(2e6, 0.5), Phase::new(2e5, 0.5)];

fn usage(simulation: &Simulation) -> Usage {
    Usage::of(&simulation.evidence, &simulation.counted, &calibrated())
}

fn holds(estimate: Estimate<Count>, truth: f64) -> bool {
    (estimate.lower..=estimate.upper).contains(&truth)
}

#[track_caller]
fn assert_within(tolerance: f64, value: f64, truth: f64) {
    assert!(
        (value - truth).abs() <= truth * tolerance,
        "{value} is not within {tolerance} of {truth}"
    );
}

/// The estimate and the truth in each of a hundred half-minutes.
fn trials(phases: &[Phase]) -> impl Iterator<Item = (Estimate<Count>, f64)> {
    (0..100).map(|seed| {
        let simulation = Simulation::new(seed).run("a", phases, 30, 1.0);
        (
            usage(&simulation).total[&Event::Syscall],
            simulation.syscalls["a"],
        )
    })
}

#[track_caller]
fn assert_unbiased(phases: &[Phase]) {
    let ratios = trials(phases).map(|(estimate, truth)| estimate.value / truth);
    assert_within(0.04, ratios.sum::<f64>() / 100.0, 1.0);
}

#[test]
fn the_bounds_hold_the_true_number_of_syscalls() {
    for phases in [STEADY, QUIET, BURSTS, SHIFTING] {
        let held = trials(phases).filter(|&(estimate, truth)| holds(estimate, truth));
        assert!(held.count() >= 90, "{phases:?}");
    }
}

#[test]
fn a_steady_load_is_estimated_without_bias() {
    assert_unbiased(STEADY);
    assert_unbiased(QUIET);
}

#[test]
fn a_changing_load_is_estimated_without_bias() {
    assert_unbiased(BURSTS);
    assert_unbiased(SHIFTING);
}

#[test]
fn a_stray_sample_beside_one_of_few_windows_does_not_move_a_steady_count() {
    for (windows, nearby_samples, kernel_share) in
        [(1, 1, 0.9), (2, 2, 0.9), (4, 1, 0.1), (3, 4, 0.5)]
    {
        let is_off = |&seed: &u32| {
            let mut simulation = Simulation::new(seed);
            simulation.nearby_samples = nearby_samples;
            let phases = [Phase::new(1e6, kernel_share)];
            let simulation = simulation.run("a", &phases, windows, 1.0);
            let found = usage(&simulation).total[&Event::Syscall].value;
            (found / simulation.syscalls["a"] - 1.0).abs() > 0.1
        };
        let off = (0..300).filter(is_off).count();
        assert!(off <= 1, "{off} with {windows} windows");
    }
}

#[test]
fn the_samples_beside_the_windows_tell_the_bursts_from_the_lulls() {
    let median_error = |nearby_samples| {
        let error = |seed| {
            let mut simulation = Simulation::new(seed);
            simulation.nearby_samples = nearby_samples;
            let simulation = simulation.run("a", BURSTS, 120, 0.07);
            let found = Event::Syscall.value_in(&usage(&simulation).total);
            (found / simulation.syscalls["a"] - 1.0).abs()
        };
        median::<Ratio>((0..100).map(error).collect())
            .unwrap()
            .value
    };
    let (with_samples, without) = (median_error(10), median_error(0));
    assert!(with_samples < without / 2.0, "{with_samples} and {without}");
}

#[test]
fn a_cpu_that_has_changed_speed_since_calibration_is_counted_as_well() {
    for slowness in [0.5, 2.0] {
        let mut simulation = Simulation::new(1);
        simulation.slowness = slowness;
        let simulation = simulation.run("a", STEADY, 300, 1.0);
        let found = usage(&simulation).total[&Event::Syscall];
        assert_within(0.03, found.value, simulation.syscalls["a"]);
    }
}

#[test]
fn what_the_scheduler_charges_for_waking_up_is_not_taken_for_more_work() {
    for (surcharge, is_whole_host) in [(0.2, true), (0.2, false), (-0.1, true)] {
        let mut simulation = Simulation::new(1).run("a", QUIET, 30, 1.0);
        simulation.evidence.probed.insert(Event::SsbdSecond);
        for window in &mut simulation.evidence.owner("a").windows {
            let own = window.cpu_seconds - Seconds(window.counts[Event::Syscall] * PROBE_SECONDS);
            window.surcharge_seconds = own * surcharge;
            window.counts[Event::SsbdSecond] = own.0;
        }
        let (truth, charged) = (simulation.syscalls["a"], Seconds(30.0 * (1.0 + surcharge)));
        simulation.counted.is_whole_host = true;
        let by_ticks = usage(&simulation).total;
        assert_within(0.01, by_ticks[&Event::Syscall].value, truth);

        simulation.counted.is_whole_host = is_whole_host;
        simulation.counted.cpu_seconds = Some(charged);
        if is_whole_host {
            simulation.counted.owners.insert("a".into(), charged);
        }
        let by_scheduler = usage(&simulation).total;
        assert_within(0.01, by_scheduler[&Event::Syscall].value, truth);
        assert_within(0.01, by_scheduler[&Event::SsbdSecond].value, charged.0);
    }
}

#[test]
fn a_command_that_fits_in_its_window_made_only_the_syscalls_seen_there() {
    let mut simulation = Simulation::new(1).run("a", QUIET, 1, 1.0);
    let window = &mut simulation.evidence.owner("a").windows[0];
    window.surcharge_seconds = window.cpu_seconds * 0.5;
    let seen = window.counts[Event::Syscall];
    simulation.counted.cpu_seconds = Some(window.cpu_seconds * 1.5);
    assert_within(1e-6, usage(&simulation).total[&Event::Syscall].value, seen);
}

#[test]
fn more_windows_give_narrower_bounds() {
    let width = |chance| {
        let simulation = Simulation::new(1).run("a", SHIFTING, 200, chance);
        let estimate = usage(&simulation).total[&Event::Syscall];
        (estimate.upper - estimate.lower) / estimate.value
    };
    assert!(width(1.0) < width(0.1) / 2.0);
    assert!(width(1.0) < 0.5);
}

#[test]
fn an_hour_of_half_minutes_has_narrower_bounds_than_one_and_they_still_hold() {
    let width = |estimate: Estimate<Count>| (estimate.upper - estimate.lower) / estimate.value;
    for phases in [STEADY, QUIET, SHIFTING] {
        let (parts, truths): (Vec<_>, Vec<_>) = trials(phases).unzip();
        let whole: Estimate<Count> = parts.iter().copied().sum();
        assert!(width(whole) < width(parts[0]) / 4.0, "{phases:?}");
        assert!(
            holds(whole, truths.iter().sum()),
            "{phases:?}: {whole:?} {}",
            truths.iter().sum::<f64>()
        );
    }
}

#[test]
fn uncalibrated_probes_count_low_and_the_bounds_allow_for_it() {
    let simulation = Simulation::new(2).run("a", STEADY, 30, 1.0);
    let usage = Usage::of(
        &simulation.evidence,
        &simulation.counted,
        &ProbeCosts::default(),
    );
    let (estimate, truth) = (usage.total[&Event::Syscall], simulation.syscalls["a"]);
    assert!(estimate.value < truth * 0.9);
    assert!(holds(estimate, truth), "{estimate:?} lost {truth}");
}

#[test]
fn the_probes_time_is_not_charged_to_the_work() {
    let simulation = Simulation::new(3).run("a", STEADY, 30, 1.0);
    let windows = &simulation.evidence.owners["a"].windows;
    let probed: f64 = windows.iter().map(|seen| seen.counts[Event::Syscall]).sum();
    let cpu = usage(&simulation).total[&Event::CpuSecond];
    assert_within(1e-6, cpu.value, 30.0 - probed * PROBE_SECONDS);
}

#[test]
fn each_owner_keeps_its_own_rate_and_the_parts_add_up() {
    let simulation = Simulation::new(4).run("busy", STEADY, 60, 1.0);
    let simulation = simulation.run("quiet", QUIET, 60, 1.0);
    let usage = usage(&simulation);
    for (name, &truth) in &simulation.syscalls {
        assert_within(0.1, usage.owners[name][&Event::Syscall].value, truth);
    }
    for (event, total) in &usage.total {
        let parts = usage.owners.values().map(|events| events[event].value);
        assert_within(1e-9, parts.sum(), total.value);
    }
}

#[test]
fn an_owner_that_no_window_met_may_have_done_nothing_and_has_opted_in_to_nothing() {
    let mut simulation = Simulation::new(5).run("seen", STEADY, 30, 1.0);
    simulation.evidence.probed.insert(Event::SsbdSecond);
    for window in &mut simulation.evidence.owner("seen").windows {
        window.counts[Event::SsbdSecond] = window.cpu_seconds.0;
    }
    let simulation = simulation.run("unseen", STEADY, 5, 0.0);
    let unseen = &usage(&simulation).owners["unseen"];
    assert!(holds(unseen[&Event::Syscall], 0.0));
    assert!(holds(
        unseen[&Event::Syscall],
        simulation.syscalls["unseen"]
    ));
    assert_within(0.0, unseen[&Event::SsbdSecond].value, 0.0);
}

#[test]
fn an_event_that_no_window_saw_may_still_have_happened() {
    let simulation = Simulation::new(6).run("a", STEADY, 30, 1.0);
    let faults = usage(&simulation).total[&Event::PageFault];
    assert_within(0.0, faults.value, 0.0);
    // One a second would slip past such windows most of the time.
    assert!(holds(faults, 30.0));
}

#[test]
fn with_no_window_and_no_symbols_syscalls_are_absent_rather_than_zero() {
    let usage = usage(&Simulation::new(7).run("a", STEADY, 5, 0.0));
    assert!(!usage.total.contains_key(&Event::Syscall));
    assert_within(1e-9, usage.total[&Event::CpuSecond].value, 5.0);
}

#[test]
fn time_in_a_thunk_is_read_from_the_samples() {
    let mut simulation = Simulation::new(8).run("a", STEADY, 10, 1.0);
    simulation.evidence.symbols = true;
    let samples = &mut simulation.evidence.owner("a").outside_windows;
    samples.record(Region::Thunk(Thunk::Retpoline), Count(100.0), Seconds(0.4));
    let total = usage(&simulation).total;
    let (retpoline, absent) = (
        total[&Event::ThunkSecond(Thunk::Retpoline)],
        total[&Event::ThunkSecond(Thunk::ItsThunk)],
    );
    assert_within(0.05, retpoline.value, 0.4);
    assert!(holds(retpoline, 0.35) && !holds(retpoline, 0.2));
    assert!(absent.value == 0.0 && absent.upper > 0.0);
}

#[test]
fn the_kernel_counts_the_switches_and_the_windows_split_them() {
    let mut simulation = Simulation::new(9).run("a", STEADY, 30, 1.0);
    for window in &mut simulation.evidence.owner("a").windows {
        window.counts[Event::ContextSwitch] = 8.0;
        window.counts[Event::ProcessSwitch] = 2.0;
    }
    simulation.counted.context_switches = Some(Count(1000.0));
    simulation.counted.is_whole_host = true;
    let total = usage(&simulation).total;
    assert_eq!(total[&Event::ContextSwitch], Estimate::exact(1000.0));
    assert_within(1e-9, total[&Event::ProcessSwitch].value, 250.0);
}

#[test]
fn switches_that_no_window_saw_may_be_of_any_kind() {
    let mut simulation = Simulation::new(10).run("a", STEADY, 30, 1.0);
    simulation.counted.context_switches = Some(Count(40.0));
    let usage = usage(&simulation);
    assert_within(1e-9, usage.owners["a"][&Event::ContextSwitch].value, 40.0);
    let kind = usage.total[&Event::ProcessSwitch];
    assert!(holds(kind, 0.0) && holds(kind, 40.0) && !holds(kind, 41.0));
}

#[test]
fn the_switches_and_faults_of_excluded_cpus_are_not_billed() {
    let beside_excluded_cpus = |window_chance, counted: Option<f64>| {
        let mut simulation = Simulation::new(12).run("a", STEADY, 30, window_chance);
        if window_chance == 0.0 {
            simulation.evidence.probed.clear();
        }
        for window in &mut simulation.evidence.owner("a").windows {
            window.counts[Event::ContextSwitch] = 8.0;
            window.counts[Event::ProcessSwitch] = 2.0;
            window.counts[Event::PageFault] = 50.0;
        }
        simulation.counted.context_switches = counted.map(Count);
        simulation.counted.page_faults = counted.map(Count);
        simulation.counted.is_whole_host = true;
        simulation.counted.unseen_share = Ratio(0.75);
        usage(&simulation).total
    };
    let [alone, beside] = [None, Some(1e9)].map(|it| beside_excluded_cpus(1.0, it));
    for event in [Event::ContextSwitch, Event::ProcessSwitch, Event::PageFault] {
        assert_within(1e-9, beside[&event].value, alone[&event].value);
    }
    let with_a_low_count = beside_excluded_cpus(1.0, Some(1000.0));
    for event in [Event::ContextSwitch, Event::PageFault] {
        assert!(alone[&event].value > 2000.0);
        assert_within(1e-9, with_a_low_count[&event].value, 1000.0);
        assert_within(1e-9, with_a_low_count[&event].upper, 1000.0);
    }
    let with_no_window = beside_excluded_cpus(0.0, Some(1000.0));
    for event in [Event::ContextSwitch, Event::PageFault] {
        assert_eq!(with_no_window[&event], Estimate::new(0.0, 250.0, 1000.0));
    }
}

#[test]
fn an_error_that_each_block_repeats_does_not_average_out() {
    let block = |seed| {
        let mut simulation = Simulation::new(seed).run("seen", STEADY, 30, 1.0);
        for (index, window) in (0..).zip(&mut simulation.evidence.owner("seen").windows) {
            window.counts[Event::PageFault] = if index % 2 == 0 { 20.0 } else { 80.0 };
        }
        let faults = usage(&simulation).total[&Event::PageFault].value;
        // `MAP_POPULATE` swells the kernel's count of faults, and no window meets the quiet owner.
        simulation.counted.page_faults = Some(Count(faults * 5.0));
        let with_populate = usage(&simulation).total[&Event::PageFault];
        let simulation = simulation.run("unseen", &[Phase::new(1e5, 0.6)], 10, 0.0);
        let syscalls = usage(&simulation).total[&Event::Syscall];
        [
            (with_populate, faults),
            (syscalls, simulation.syscalls.values().sum()),
        ]
    };
    let blocks: Vec<_> = (0..60).map(block).collect();
    for kind in 0..2 {
        let sum: Estimate<Count> = blocks.iter().map(|block| block[kind].0).sum();
        let truth: f64 = blocks.iter().map(|block| block[kind].1).sum();
        assert!(
            sum.value > 1.1 * truth && holds(sum, truth),
            "{sum:?} for {truth}"
        );
    }
}

#[test]
fn pages_filled_with_no_entry_are_not_taken_for_faults() {
    let faults_given = |free: Option<f64>| {
        let mut simulation = Simulation::new(11).run("a", STEADY, 30, 1.0);
        for window in &mut simulation.evidence.owner("a").windows {
            window.counts[Event::PageFault] = 50.0;
        }
        simulation.counted.page_faults = free.map(Count);
        usage(&simulation).total[&Event::PageFault].value
    };
    let windows = faults_given(None);
    assert_within(1e-9, faults_given(Some(windows * 0.99)), windows * 0.99);
    assert!(faults_given(Some(windows * 100.0)) < windows * 1.5);
}
