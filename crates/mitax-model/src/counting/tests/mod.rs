mod simulation;

use self::simulation::{Load, PROBE_SECONDS, Simulation, THUNK, THUNK_SHARE};
use super::*;
use crate::mechanism::{Call, Event};
use crate::stats::{Count, Estimate, Ratio, Seconds};

const STAT: Load = Load {
    cpus: 0.5,
    call: Call::Lookup,
    calls: 6e5,
    kernel_share: 0.7,
};
const EMPTY_CALLS: Load = Load {
    cpus: 1.0,
    call: Call::Other,
    calls: 2.5e6,
    kernel_share: 0.5,
};
const SMALL: Load = Load {
    cpus: 0.005,
    ..STAT
};
const COMPUTE: Load = Load {
    calls: 0.0,
    kernel_share: 0.0,
    ..EMPTY_CALLS
};

#[track_caller]
fn assert_within(tolerance: f64, value: f64, truth: f64) {
    assert!(
        (value - truth).abs() <= truth * tolerance,
        "{value} is not within {tolerance} of {truth}"
    );
}

fn run(simulation: &mut Simulation, loads: &[Load]) -> (Estimate<Count>, f64) {
    let (estimates, truths): (Vec<_>, Vec<_>) =
        loads.iter().map(|&it| simulation.interval(it)).unzip();
    (estimates.into_iter().sum(), truths.iter().sum())
}

#[test]
fn steady_half_minutes_are_unbiased_and_inside_their_bounds_however_small_the_service() {
    for load in [STAT, EMPTY_CALLS, SMALL] {
        let mut simulation = Simulation::new(1);
        let spans: Vec<_> = (0..60).map(|_| run(&mut simulation, &[load; 6])).collect();
        let held = spans
            .iter()
            .filter(|&&(estimate, truth)| estimate.holds(truth));
        assert!(held.count() >= 54, "{load:?}");
        let ratios = spans.iter().map(|(estimate, truth)| estimate.value / truth);
        assert_within(0.02, ratios.sum::<f64>() / 60.0, 1.0);
        assert!(
            spans
                .iter()
                .all(|(it, _)| it.lower < it.value && it.value < it.upper)
        );
    }
}

#[test]
fn a_long_sum_has_narrower_bounds_than_its_parts_and_they_still_hold() {
    let width = |estimate: Estimate<Count>| (estimate.upper - estimate.lower) / estimate.value;
    let mut simulation = Simulation::new(2);
    let (hour, truth) = run(&mut simulation, &vec![SMALL; 720]);
    assert!(width(hour) < width(simulation.interval(SMALL).0) / 3.0);
    assert!(hour.holds(truth));
}

#[test]
fn a_change_of_mix_is_followed_in_the_interval_that_has_it() {
    for (before, after) in [(STAT, EMPTY_CALLS), (EMPTY_CALLS, STAT), (COMPUTE, STAT)] {
        let errors = |seed| {
            let mut simulation = Simulation::new(seed);
            run(&mut simulation, &[before; 8]);
            let spans = [
                simulation.interval(after),
                run(&mut simulation, &[after; 5]),
            ];
            spans.map(|(estimate, truth)| (estimate.value / truth - 1.0).abs())
        };
        let errors: Vec<_> = (0..15).map(errors).collect();
        for (span, limit) in [(0, 0.15), (1, 0.1)] {
            let close = errors.iter().filter(|it| it[span] < limit).count();
            assert!(close > errors.len() / 2, "{after:?}: {errors:?}");
        }
    }
}

#[test]
fn probes_that_seem_to_take_all_of_the_calls_time_do_not_multiply_the_count() {
    let brief = Load {
        calls: 1e6,
        kernel_share: 0.1,
        ..EMPTY_CALLS
    };
    for seed in 0..10 {
        let mut simulation = Simulation::new(seed);
        simulation.begin(2.5);
        // The probes run at twice the speed that their check suggests.
        let checks = &mut simulation.add("a", brief).speed_checks;
        checks.1 = checks.1 * 2.0;
        let estimate = simulation.estimate().total.events[&Event::Syscall];
        assert_within(0.25, estimate.value, simulation.truth["a"]);
    }
}

#[test]
fn an_owner_with_no_account_and_no_sample_in_the_gap_is_not_counted_as_exact() {
    let mut simulation = Simulation::new(3);
    let counted = simulation.add("/", SMALL).counts[Event::Syscall];
    simulation.add("a", STAT);
    simulation.next.accounts.remove("/");
    simulation.next.samples.remove("/");
    let count = simulation.estimate().owners["/"].events[&Event::Syscall];
    assert_within(1e-9, count.lower, counted);
    assert!(count.holds(simulation.truth["/"]), "{count:?}");
}

#[test]
fn calls_that_stop_are_no_longer_counted_although_no_window_has_seen_that() {
    let mut simulation = Simulation::new(4);
    let (busy, _) = run(&mut simulation, &[EMPTY_CALLS; 6]);
    simulation.begin(0.0);
    simulation.add("a", COMPUTE);
    simulation.next.windows.clear();
    assert!(simulation.estimate().total.events[&Event::Syscall].value < busy.value * 0.001);
}

#[test]
fn calls_that_no_sample_meets_keep_their_rate_when_the_rest_of_the_mix_changes() {
    let mut simulation = Simulation::new(4);
    let unseen = Load {
        calls: 1e5,
        ..COMPUTE
    };
    let in_user_code = simulation.add("a", COMPUTE).samples.clone();
    simulation.begin(0.08);
    simulation.add("a", unseen).samples = in_user_code;
    simulation.estimate();
    simulation.begin(0.0);
    simulation.add("a", Load { cpus: 1.0, ..STAT });
    simulation.next.windows.clear();
    let count = simulation.estimate().total.events[&Event::Call(Call::Other)];
    assert_within(0.1, count.value, 5.0 * unseen.calls);
}

#[test]
fn a_service_that_no_window_has_met_is_counted_by_its_own_samples() {
    let mut simulation = Simulation::new(7);
    let mostly_computing = Load {
        calls: STAT.calls / 5.0,
        kernel_share: STAT.kernel_share / 5.0,
        ..STAT
    };
    let (mut estimated, mut truth) = (0.0, 0.0);
    for _ in 0..100 {
        simulation.begin(0.08);
        simulation.add("a", mostly_computing);
        simulation.add("b", SMALL);
        simulation.next.windows[0].tallies.remove("b");
        estimated += simulation.estimate().owners["b"].events[&Event::Syscall].value;
        truth += simulation.truth["b"];
    }
    assert_within(0.25, estimated, truth);
}

#[test]
fn one_stray_sample_does_not_change_a_small_services_rate() {
    let mut simulation = Simulation::new(6);
    run(&mut simulation, &[STAT; 6]);
    simulation.begin(0.0);
    simulation.add("a", SMALL);
    simulation.next.windows.clear();
    let mut samples = Samples::default();
    samples.record(Region::Kernel, Some(Call::Process), Seconds(0.01));
    samples.record(Region::User, None, Seconds(0.01));
    simulation.next.samples.insert("a".into(), samples);
    let count = simulation.estimate().total.events[&Event::Call(Call::Lookup)];
    assert_within(0.1, count.value, simulation.truth["a"]);
}

#[test]
fn windows_that_meet_only_the_bursts_do_not_take_the_lulls_for_more_of_them() {
    let mut simulation = Simulation::new(5);
    let (mut estimated, mut truth) = (0.0, 0.0);
    for _ in 0..24 {
        simulation.begin(0.08);
        let in_burst = simulation.add("a", EMPTY_CALLS).clone();
        simulation.begin(0.08);
        let diluted = Load {
            calls: EMPTY_CALLS.calls / 5.0,
            kernel_share: EMPTY_CALLS.kernel_share / 5.0,
            ..EMPTY_CALLS
        };
        *simulation.add("a", diluted) = in_burst;
        estimated += simulation.estimate().total.events[&Event::Syscall].value;
        truth += simulation.truth["a"];
    }
    assert_within(0.15, estimated, truth);
}

#[test]
fn a_burst_in_a_window_too_short_for_a_sample_does_not_multiply_the_count() {
    let part_of_the_time = |share: f64| Load {
        calls: EMPTY_CALLS.calls * share,
        kernel_share: EMPTY_CALLS.kernel_share * share,
        ..EMPTY_CALLS
    };
    for (seed, in_gap) in (0..20).zip([0.2, 0.6].into_iter().cycle()) {
        let mut simulation = Simulation::new(seed);
        simulation.begin(0.003);
        simulation.add("a", EMPTY_CALLS).samples = Samples::default();
        let burst = simulation.next.windows.remove(0);
        simulation.begin(0.5);
        simulation.add("a", part_of_the_time(0.2));
        let lull = simulation.next.windows.remove(0);
        simulation.begin(0.503);
        simulation.add("a", part_of_the_time(in_gap));
        simulation.next.windows = vec![burst, lull];
        simulation.next.windows[1].represented_seconds = Seconds(0.1);

        let count = simulation.estimate().total.events[&Event::Syscall];
        let truth = simulation.truth["a"];
        assert!((0.5..2.0).contains(&(count.value / truth)), "{count:?}");
        assert!(count.holds(truth), "{count:?} for {truth}");
    }
}

#[test]
fn an_interval_with_no_gap_is_exact_and_the_probes_time_is_not_the_works() {
    let mut simulation = Simulation::new(6);
    simulation.begin(5.0);
    simulation.add("a", SMALL);
    let (usage, truth) = (simulation.estimate().total, simulation.truth["a"]);
    assert_eq!(usage.events[&Event::Syscall], Estimate::exact(truth));
    assert_within(1e-9, usage.overhead_seconds.0, truth * PROBE_SECONDS);
    let cpu_seconds = usage.events[&Event::CpuSecond].value;
    assert_within(
        1e-9,
        cpu_seconds + usage.overhead_seconds.0,
        5.0 * SMALL.cpus,
    );
}

#[test]
fn syscalls_that_the_kernel_kept_from_the_probe_are_added_with_bounds() {
    let mut simulation = Simulation::new(7);
    simulation.begin(5.0);
    simulation.add("a", SMALL);
    simulation.add("b", SMALL);
    simulation.next.windows[0].missed_syscalls = Count(1000.0);
    let (work, counted) = (simulation.estimate(), simulation.truth["a"]);
    let own = work.owners["a"].events[&Event::Syscall];
    assert!(own.holds(counted) && own.holds(counted + 1000.0));
    let all = simulation.truth.values().sum::<f64>() + 1000.0;
    assert_within(1e-9, work.total.events[&Event::Syscall].value, all);
}

#[test]
fn a_cpu_that_has_changed_speed_since_calibration_is_counted_as_well() {
    for slowness in [0.5, 2.0] {
        let mut simulation = Simulation::new(8);
        simulation.slowness = slowness;
        let (estimate, truth) = run(&mut simulation, &[EMPTY_CALLS; 60]);
        assert_within(0.03, estimate.value, truth);
    }
}

#[test]
fn the_bounds_allow_for_probes_that_were_not_calibrated() {
    let mut simulation = Simulation::new(9);
    simulation.slowness = 3.0;
    simulation.add("a", EMPTY_CALLS);
    simulation.next.costs = ProbeCosts::default();
    let estimate = simulation.estimate().total.events[&Event::Syscall];
    let truth = simulation.truth["a"];
    assert!(estimate.value < truth * 0.9 && estimate.systematic().holds(truth));
}

#[test]
fn an_owner_with_no_account_is_timed_by_its_samples_as_the_scheduler_would_time_it() {
    let mut simulation = Simulation::new(10);
    simulation.jitter = 0.0;
    let tally = simulation.add("a", STAT);
    tally.counts[Event::CpuSecond] *= 1.2;
    simulation.next.accounts.clear();
    let events = simulation.estimate().total.events;
    assert_within(0.02, events[&Event::CpuSecond].value, 1.2 * 5.0 * STAT.cpus);
    assert_within(0.03, events[&Event::Syscall].value, simulation.truth["a"]);
}

#[test]
fn each_owner_keeps_its_own_rate_and_the_parts_add_up() {
    let mut simulation = Simulation::new(11);
    simulation.add("busy", EMPTY_CALLS);
    simulation.add("quiet", SMALL);
    let work = simulation.estimate();
    for (name, &truth) in &simulation.truth {
        assert_within(0.15, work.owners[name].events[&Event::Syscall].value, truth);
    }
    for (&event, total) in &work.total.events {
        let parts = work.owners.values().map(|it| event.value_in(&it.events));
        assert_within(1e-9, parts.sum(), total.value);
    }
}

#[test]
fn an_owner_that_no_window_met_may_have_done_nothing_and_has_opted_in_to_nothing() {
    let mut simulation = Simulation::new(12);
    let seen = simulation.add("seen", STAT);
    seen.counts[Event::SsbdSecond] = seen.counts[Event::CpuSecond];
    simulation.add("unseen", STAT);
    simulation.next.windows[0].tallies.remove("unseen");
    let unseen = &simulation.estimate().owners["unseen"].events;
    assert!(unseen[&Event::Syscall].holds(0.0));
    assert!(unseen[&Event::Syscall].holds(simulation.truth["unseen"]));
    assert_within(0.0, unseen[&Event::SsbdSecond].value, 0.0);
}

#[test]
fn an_event_that_no_window_saw_may_still_have_happened() {
    let mut simulation = Simulation::new(13);
    simulation.add("a", STAT);
    let events = simulation.estimate().total.events;
    for event in [Event::PageFault, Event::ContextSwitch, Event::SsbdSecond] {
        assert!(
            events[&event].value == 0.0 && events[&event].upper > 0.0,
            "{event}"
        );
    }
    // Ten a second would slip past such a window half of the time.
    assert!(events[&Event::PageFault].holds(50.0));
}

#[test]
fn with_no_window_and_no_calibration_syscalls_are_absent_rather_than_zero() {
    let mut simulation = Simulation::new(14);
    simulation.add("a", STAT);
    simulation.next.windows.clear();
    let events = simulation.estimate().total.events;
    assert!(!events.contains_key(&Event::Syscall));
    assert_within(1e-9, events[&Event::CpuSecond].value, 5.0 * STAT.cpus);
}

#[test]
fn a_small_services_thunks_are_right_over_time_and_never_more_than_its_cpu_time() {
    let tiny = Load {
        cpus: 0.001,
        ..STAT
    };
    let (mut simulation, mut sum) = (Simulation::new(15), 0.0);
    for _ in 0..2000 {
        simulation.begin(0.08);
        simulation.add("a", tiny);
        let events = &simulation.estimate().owners["a"].events;
        let in_thunk = events[&Event::ThunkSecond(THUNK)];
        assert!(in_thunk.upper <= 5.0 * tiny.cpus * 1.001);
        sum += in_thunk.value;
    }
    assert_within(
        0.15,
        sum,
        2000.0 * 5.0 * tiny.cpus * tiny.kernel_share * THUNK_SHARE,
    );
}

#[test]
fn interrupts_on_idle_cpus_are_the_busy_time_that_no_task_had_as_far_as_the_kernel_saw_any() {
    for (busy, expected) in [(1.0, 0.0), (2.7, 0.2), (9.0, 0.5)] {
        let mut simulation = Simulation::new(16);
        simulation.add("a", STAT);
        let totals = &mut simulation.next.totals;
        (totals.busy_seconds, totals.interrupt_seconds) = (Seconds(busy), Seconds(0.5));
        totals.is_whole_host = true;
        let root = &simulation.estimate().owners["/"].events;
        assert_within(1e-9, root[&Event::CpuSecond].value, expected);
        assert_within(1e-9, root[&Event::KernelSecond].value, expected);
    }
}

/// Estimates from a window that had these counts, on a host with the totals that `set` gives.
fn anchored(counts: &[(Event, f64)], set: impl Fn(&mut KernelTotals)) -> crate::mechanism::Events {
    let mut simulation = Simulation::new(17);
    simulation
        .add("a", STAT)
        .counts
        .extend(counts.iter().copied());
    set(&mut simulation.next.totals);
    simulation.estimate().total.events
}

#[test]
fn the_kernel_counts_the_switches_and_the_windows_split_them() {
    let counts = [(Event::ContextSwitch, 80.0), (Event::ProcessSwitch, 20.0)];
    let events = anchored(&counts, |it| {
        (it.context_switches, it.is_whole_host) = (Some(Count(1000.0)), true);
    });
    assert_eq!(events[&Event::ContextSwitch], Estimate::exact(1000.0));
    let kind = events[&Event::ProcessSwitch];
    assert_within(1e-9, kind.value, 250.0);
    assert!(kind.lower < kind.upper);
}

#[test]
fn switches_that_no_window_saw_may_be_of_any_kind_and_a_task_may_have_gone_idle_after_each() {
    let events = anchored(&[], |it| it.context_switches = Some(Count(40.0)));
    assert_eq!(
        events[&Event::ContextSwitch],
        Estimate::new(40.0, 40.0, 80.0)
    );
    assert_eq!(events[&Event::ProcessSwitch], Estimate::new(0.0, 0.0, 40.0));
}

#[test]
fn the_switches_and_faults_of_excluded_cpus_are_not_billed() {
    let counts = [(Event::ContextSwitch, 80.0), (Event::PageFault, 50.0)];
    let beside_excluded_cpus = |total: Option<f64>| {
        anchored(&counts, |it| {
            (it.context_switches, it.page_faults) = (total.map(Count), total.map(Count));
            (it.is_whole_host, it.unseen_share) = (true, Ratio(0.75));
        })
    };
    let [alone, high, low] = [None, Some(1e9), Some(1000.0)].map(beside_excluded_cpus);
    for (event, _) in counts {
        assert_within(1e-9, high[&event].value, alone[&event].value);
        assert!(alone[&event].value > 2000.0);
        assert_within(1e-9, low[&event].upper, 1000.0);
    }
}

#[test]
fn pages_filled_with_no_entry_are_not_taken_for_faults() {
    let faults = |total: Option<f64>| {
        anchored(&[(Event::PageFault, 50.0)], |it| {
            it.page_faults = total.map(Count);
        })[&Event::PageFault]
    };
    let by_windows = faults(None).value;
    assert_within(
        1e-9,
        faults(Some(by_windows * 0.99)).value,
        by_windows * 0.99,
    );
    let with_populate = faults(Some(by_windows * 100.0));
    assert!(with_populate.value < by_windows * 2.5 && with_populate.holds(by_windows));
}

#[test]
fn a_saved_observation_gives_the_same_work() {
    let mut simulation = Simulation::new(18);
    simulation.add("a", STAT);
    let saved = serde_json::to_string(&simulation.next).unwrap();
    let replayed = Estimator::default().estimate(&serde_json::from_str(&saved).unwrap());
    assert_eq!(replayed.total.events, simulation.estimate().total.events);
}
