//! Attaching and detaching, hours' worth of it back to back.

use std::time::Duration;

use anyhow::Result;
use mitax_harness::{Arch, Cpu, Footprint, Guest, Kernel, mitax_binary};
use serde::Deserialize;

const WINDOWS: u64 = 10_000;

/// The first run fills the kernel's caches. Each look waits for what is freed in the background.
const SCRIPT: &str = "
    set -e
    taskset 1 workload pipe 100000s --pace 2 &
    first=$!
    taskset 2 workload getpid 100000s --pace 100 &
    second=$!
    look() { sleep 10; echo 3 >/proc/sys/vm/drop_caches; meter kernel >>/out/kernel; }
    windows 100
    look
    windows $WINDOWS >/out/process
    look
    kill $first $second";

#[derive(Debug, Deserialize)]
struct ProcessUsage {
    windows: u64,
    descriptors: u32,
    resident_bytes: u64,
}

#[derive(Debug, Deserialize)]
struct KernelObjects {
    programs: u32,
    maps: u32,
    links: u32,
    memory_kib: u64,
}

#[test]
#[ignore = "takes minutes"]
fn ten_thousand_windows_under_load_leave_the_kernel_healthy_and_leak_nothing() -> Result<()> {
    let example = mitax_binary(Arch::Amd64)?.with_file_name("examples/windows");
    let run = Guest::new(Cpu::Amd, Kernel::V6_12)
        .cpus(2)
        // Folding the heap into a huge page would look like a leak of up to 2 MB.
        .flags("transparent_hugepage=never")
        .count_instructions()
        .timeout(Duration::from_secs(3600))
        .with_meter()?
        .file(example, "/usr/bin/windows")
        .run(&format!("WINDOWS={WINDOWS} {SCRIPT}"))?
        .checked()?;

    let process: Vec<ProcessUsage> = run.series("process")?;
    let kernel: Vec<KernelObjects> = run.series("kernel")?;
    println!("{process:?}\n{kernel:?}");
    assert_eq!(process[1].windows, WINDOWS);
    assert_eq!(process[1].descriptors, process[0].descriptors);
    let objects = |at: &KernelObjects| (at.programs, at.maps, at.links);
    assert_eq!(objects(&kernel[1]), objects(&kernel[0]));
    // Less than the smallest thing that a window could leak.
    let slack_bytes = 32 * WINDOWS;
    assert!(process[1].resident_bytes < process[0].resident_bytes + slack_bytes);
    assert!(kernel[1].memory_kib < kernel[0].memory_kib + slack_bytes / 1024);
    Ok(())
}

/// The largest budget counts all the time, and attaches the timing probes in every second. The first
/// run fills the kernel's caches.
const HOTPLUG: &str = "
    . daemon.sh
    look() { sleep 10; echo 3 >/proc/sys/vm/drop_caches; meter kernel >>/out/kernel; }
    plug() { echo $2 >/sys/devices/system/cpu/cpu$1/online; sleep 3.7; }
    stress() {
        for cpu in 1 2 3; do
            in_service $cpu.service workload pipe 15s --pace 1 >/dev/null &
            work=$!
            plug $cpu 0; plug $((cpu % 3 + 1)) 0; plug $cpu 1; plug $((cpu % 3 + 1)) 1
            wait $work
        done
        footprint footprints
    }
    in_service web.service workload getpid 100000s --pace 5 >/dev/null &
    start_mitax 'budget_percent = 100'
    stress
    stop_mitax
    look
    start_mitax 'budget_percent = 100'
    : >/out/footprints
    for _ in $(seq 80); do stress; done
    scrape after
    stop_mitax
    look";

fn an_hour_of_windows_while_cpus_come_and_go(kernel: Kernel) -> Result<()> {
    let guest = Guest::new(Cpu::Amd, kernel).cpus(4);
    // With counted instructions, 5.10 hangs in starting its second CPU, so its hour is a real one.
    let guest = match kernel {
        Kernel::V5_10 => guest,
        _ => guest.icount_shift(2),
    };
    let run = guest
        .flags("transparent_hugepage=never")
        .timeout(Duration::from_secs(5400))
        .with_meter()?
        .run(HOTPLUG)?
        .checked()?;
    let (looks, after) = (run.series::<Footprint>("footprints")?, run.scrape("after")?);
    assert!(looks[79].clock_ns - looks[0].clock_ns > 3500e9);
    let (early_kib, early_descriptors) = Footprint::floor_of(&looks[20..40]);
    let (late_kib, late_descriptors) = Footprint::floor_of(&looks[60..]);
    let objects: Vec<KernelObjects> = run.series("kernel")?;
    let duty = (after.having("probe", "syscall")).sum("mitax_probe_duty_ratio")?;
    println!("{kernel:?}: {early_kib} KiB, then {late_kib}; duty {duty:.4}; {objects:?}");
    assert!(duty > 0.9, "{}", run.stderr);
    assert!(
        after
            .sum_by("mitax_probe_up", "probe")
            .values()
            .all(|&up| up > 0.0)
    );
    assert!(late_descriptors <= early_descriptors);
    assert!(late_kib < early_kib + 256.0);
    let counts = |at: &KernelObjects| (at.programs, at.maps, at.links);
    assert_eq!(counts(&objects[1]), counts(&objects[0]));
    // These hotplugs alone leave 500 KiB, and the slab caches take 800 more before they level off.
    assert!(objects[1].memory_kib < objects[0].memory_kib + 2048);
    Ok(())
}

#[test]
#[ignore = "an hour of guest time"]
fn an_hour_of_windows_leaks_nothing_on_5_10() -> Result<()> {
    an_hour_of_windows_while_cpus_come_and_go(Kernel::V5_10)
}

#[test]
#[ignore = "an hour of guest time"]
fn an_hour_of_windows_leaks_nothing_on_6_12() -> Result<()> {
    an_hour_of_windows_while_cpus_come_and_go(Kernel::V6_12)
}

#[test]
#[ignore = "an hour of guest time"]
fn an_hour_of_windows_leaks_nothing_on_7_3() -> Result<()> {
    an_hour_of_windows_while_cpus_come_and_go(Kernel::V7_3)
}
