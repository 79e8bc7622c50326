use mitax_host::Roots;
use mitax_host::counters::{self, Counters, CpuTime};

use crate::FixtureTree;

fn read(cpus: &str, total: u64) -> Counters {
    let stat = format!(
        "cpu  1 1 1 1 1 1 1 1 0 0\n{cpus}\nintr {total} 7 0\nctxt {}",
        total * 2
    );
    let vmstat = format!("pgfault_other 1\npgfault {}", total * 3);
    counters::read(&FixtureTree::with(&[("proc/stat", &stat), ("proc/vmstat", &vmstat)]).roots)
        .unwrap()
}

fn time(busy_seconds: f64, user_seconds: f64) -> CpuTime {
    CpuTime {
        busy_seconds,
        user_seconds,
        ..CpuTime::default()
    }
}

#[test]
fn busy_time_leaves_out_idle_iowait_and_steal() {
    let expected = Counters {
        cpus: [(
            3,
            CpuTime {
                guest_seconds: 1.0,
                interrupt_seconds: 24.0,
                ..time(31.0, 3.0)
            },
        )]
        .into(),
        interrupts: 10,
        context_switches: 20,
        page_faults: 30,
    };
    assert_eq!(
        read("cpu3 100 200 400 9000 9000 800 1600 9000 50 50", 10),
        expected
    );
}

#[test]
fn differences_survive_steps_back_and_hotplug() {
    let earlier = read(
        "cpu0 100 0 100 0 0 0 0\ncpu1 900 0 0 0 0 0 0\ncpu2 1 0 0 0 0 0 0",
        10,
    );
    let later = read(
        "cpu0 200 0 300 0 0 0 0\ncpu1 899 0 0 0 0 0 0\ncpu5 900 0 0 0 0 0 0",
        9,
    );
    let expected = Counters {
        cpus: [(0, time(3.0, 1.0)), (1, time(0.0, 0.0))].into(),
        ..Counters::default()
    };
    assert_eq!(later.since(&earlier), expected);
    assert_eq!(earlier.since(&later).page_faults, 3);
}

#[test]
fn interrupts_are_counted_across_the_wraps_of_the_cpus_own_counters() {
    let (cpus, total) = ("cpu0 1 1 1 1 1 1 1", 5 << 32);
    for wraps in 0..3 {
        let later = read(cpus, total + 700 - (wraps << 32));
        assert_eq!(later.since(&read(cpus, total)).interrupts, 700);
    }
}

#[test]
fn a_missing_counter_is_an_error_that_names_it() {
    let tree = FixtureTree::with(&[
        ("proc/stat", "cpu0 1 1 1 1 1 1 1\nintr 1\nctxt 1"),
        ("proc/vmstat", ""),
    ]);
    let message = counters::read(&tree.roots).unwrap_err().to_string();
    assert!(
        message.contains("proc/vmstat has no valid `pgfault`"),
        "{message}"
    );
}

#[test]
fn this_machines_counters_can_be_read() {
    let counters = counters::read(&Roots::default()).unwrap();
    assert!(counters.interrupts > 0 && counters.cpus.values().any(|cpu| cpu.busy_seconds > 0.0));
}
