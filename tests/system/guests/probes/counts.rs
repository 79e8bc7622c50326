//! On real kernels, every probe loads and `record --exact` counts what a workload knows it did.

use anyhow::{Context, Result, ensure};
use mitax_harness::{Cpu, DAEMON_SH, Guest, Kernel, Run, WorkloadTally};
use serde_json::Value;

const TOLERANCE: f64 = 0.02;
/// Enough for a program's start and exit to be a small part of the tolerance.
const OPERATIONS: u32 = 20_000;

/// Each tick can add switches to a workload's own. On the host's clock, a slow host makes many.
fn guest(cpu: Cpu, kernel: Kernel) -> Guest {
    Guest::new(cpu, kernel).icount_shift(2)
}

/// Calibrates once, then leaves a recording and a tally for each workload.
fn record(workloads: &str) -> String {
    format!(
        "set -e
        mitax calibrate --output /out/profile
        for name in {workloads}; do
            mitax record --exact --profile /out/profile --output /out/$name -- \
                sh -c \"exec workload $name {OPERATIONS} >/out/$name.tally\"
        done"
    )
}

fn count(run: &Run, workload: &str, event: &str) -> Result<f64> {
    let recording: Value = run.json(workload)?;
    let count = recording["runs"][0]["events"][event].as_f64();
    count.with_context(|| format!("{workload}: no count of {event}\n{}", run.stderr))
}

fn tally(run: &Run, workload: &str) -> Result<WorkloadTally> {
    run.json(&format!("{workload}.tally"))
}

fn check_count(run: &Run, workload: &str, event: &str, known: Option<u64>) -> Result<()> {
    let known = known.context("the workload cannot know that count")? as f64;
    let found = count(run, workload, event)?;
    ensure!(
        (found / known - 1.0).abs() <= TOLERANCE,
        "{workload}: {found} {event}, and it made {known}"
    );
    Ok(())
}

/// A sampler that the verifier refuses gives way to one that sees no kinds of call.
fn check_main_call(run: &Run, workload: &str, call: &str) -> Result<()> {
    let recording: Value = run.json(workload)?;
    let seconds = |call: &str| {
        recording["runs"][0]["counts"][format!("{call}_call_second")]["value"].as_f64()
    };
    ensure!(
        seconds(call) > seconds("other").or(Some(0.0)),
        "{workload} has no time in {call}"
    );
    Ok(())
}

/// The lab follows Debian's suites, which could move to another series.
fn check_series(kernel: Kernel, release: &str) -> Result<()> {
    let series: [u32; 2] = match kernel {
        Kernel::V5_10 => [5, 10],
        Kernel::V6_1 => [6, 1],
        Kernel::V6_12 => [6, 12],
        Kernel::V7_3 => [7, 3],
    };
    let numbers = release.split(['.', '+', '-']).take(2).map(str::parse);
    let found = numbers.collect::<Result<Vec<u32>, _>>()?;
    let moved_on = kernel == Kernel::V7_3 && found[..] > series[..];
    ensure!(found == series || moved_on, "{kernel:?} is {release}");
    Ok(())
}

fn check_probes_and_counts(cpu: Cpu, kernel: Kernel) -> Result<()> {
    let script = record("getpid fault pipe")
        + "
        ls /sys/kernel/btf/vmlinux
        uname -r >/out/release
        mitax record --profile /out/profile --output /dev/null -- ls -l /proc/self/fd >/out/inherited
        . daemon.sh
        start_mitax 'interval_seconds = 1' 'budget_percent = 50' \
            'calibration = false' 'profile = \"/out/profile\"'
        scrape daemon
        stop_mitax";
    let guest = guest(cpu, kernel).bytes(DAEMON_SH, "/usr/bin/daemon.sh");
    let run = guest.run(&script)?.checked()?;
    check_series(kernel, run.text("release")?)?;

    let probes = run.scrape("daemon")?.sum_by("mitax_probe_up", "probe");
    let all_up = !probes.is_empty() && probes.values().all(|&up| up > 0.0);
    ensure!(all_up, "{probes:?}\n{}", run.stderr);

    let inherited = run.text("inherited")?;
    ensure!(
        inherited.contains(" -> ") && !inherited.contains("anon_inode"),
        "{inherited}"
    );

    let pipe = tally(&run, "pipe")?;
    check_count(&run, "getpid", "syscalls", tally(&run, "getpid")?.syscalls)?;
    check_count(
        &run,
        "fault",
        "page_faults",
        tally(&run, "fault")?.page_faults,
    )?;
    check_count(&run, "pipe", "syscalls", pipe.syscalls)?;
    check_count(&run, "pipe", "context_switches", pipe.context_switches)?;
    check_count(
        &run,
        "pipe",
        "address_space_switches",
        pipe.context_switches,
    )?;
    check_main_call(&run, "pipe", "on_pipe")?;
    check_main_call(&run, "fault", "exception")?;
    let ibpb = count(&run, "pipe", "ibpb")?;
    ensure!(ibpb <= 10.0, "{ibpb} barriers, and no task opted in");
    Ok(())
}

fn check_ibpb_always(kernel: Kernel) -> Result<()> {
    let guest = guest(Cpu::Amd, kernel).flags("spectre_v2_user=on");
    let run = guest.run(&record("pipe thread-pipe"))?.checked()?;
    check_count(&run, "pipe", "ibpb", tally(&run, "pipe")?.context_switches)?;
    let between_threads = count(&run, "thread-pipe", "ibpb")?;
    let switches = count(&run, "thread-pipe", "context_switches")?;
    ensure!(
        between_threads <= TOLERANCE * switches,
        "{between_threads} barriers for {switches} switches within one address space"
    );
    Ok(())
}

fn check_no_tax(cpu: Cpu, kernel: Kernel) -> Result<()> {
    let guest = guest(cpu, kernel).unmitigated();
    let script = record("getpid")
        + "
        . daemon.sh
        start_mitax 'interval_seconds = 1' 'budget_percent = 50'
        in_service control workload getpid 20000
        catch_up
        scrape daemon
        stop_mitax
        mitax history --state-dir state --json >/out/history";
    let guest = guest.bytes(DAEMON_SH, "/usr/bin/daemon.sh");
    let run = guest.run(&script)?.checked()?;
    check_count(&run, "getpid", "syscalls", tally(&run, "getpid")?.syscalls)?;
    // An unmitigated control has its rates too.
    let control = run.scrape("daemon")?.having("cgroup", "/control");
    let counted = (control.having("cause", "syscall")).sum("mitax_cgroup_kernel_entries_total")?;
    ensure!((counted / 20_000.0 - 1.0).abs() <= TOLERANCE, "{counted}");
    let history: Value = run.json("history")?;
    let kept = history["entries"][0]["recent"]["events"]["syscall"].as_f64();
    ensure!(kept >= Some(counted), "{history}");
    let recording: Value = run.json("getpid")?;
    assert_eq!(recording["host"]["mode"], "none", "{cpu:?} {kernel:?}");
    for figure in ["seconds", "lower_seconds", "upper_seconds"] {
        assert_eq!(recording["runs"][0]["tax"][figure], 0.0, "{figure}");
    }
    Ok(())
}

const OTHER_KERNELS: [Kernel; 3] = [Kernel::V5_10, Kernel::V6_1, Kernel::V7_3];

#[test]
fn probes_load_and_count_on_5_10() -> Result<()> {
    check_probes_and_counts(Cpu::Amd, Kernel::V5_10)
}

#[test]
#[ignore = "lies between the kernels that CI boots"]
fn probes_load_and_count_on_6_1() -> Result<()> {
    check_probes_and_counts(Cpu::OldIntel, Kernel::V6_1)
}

#[test]
fn probes_load_and_count_on_6_12() -> Result<()> {
    check_probes_and_counts(Cpu::Skylake, Kernel::V6_12)
}

#[test]
fn probes_load_and_count_on_7_3() -> Result<()> {
    check_probes_and_counts(Cpu::Amd, Kernel::V7_3)
}

#[test]
#[ignore = "needs the build for arm64"]
fn probes_load_and_count_on_arm64() -> Result<()> {
    check_probes_and_counts(Cpu::CortexA57, Kernel::V6_12)
}

#[test]
#[ignore = "boots three more kernels"]
fn probes_load_and_count_on_the_other_arm64_kernels() -> Result<()> {
    OTHER_KERNELS.into_iter().try_for_each(|kernel| {
        check_probes_and_counts(Cpu::NeoverseN1, kernel).with_context(|| format!("{kernel:?}"))
    })
}

#[test]
fn always_on_ibpb_is_counted_once_a_switch_between_processes() -> Result<()> {
    check_ibpb_always(Kernel::V6_12)
}

#[test]
#[ignore = "boots three more kernels"]
fn always_on_ibpb_is_counted_on_the_other_kernels() -> Result<()> {
    (OTHER_KERNELS.into_iter())
        .try_for_each(|kernel| check_ibpb_always(kernel).with_context(|| format!("{kernel:?}")))
}

#[test]
fn with_mitigations_off_the_mode_is_none_and_the_tax_is_zero() -> Result<()> {
    check_no_tax(Cpu::Skylake, Kernel::V6_12)
}

#[test]
#[ignore = "four more boots"]
fn there_is_no_tax_with_mitigations_off_on_the_other_kernels() -> Result<()> {
    check_no_tax(Cpu::CortexA57, Kernel::V6_12)?;
    (OTHER_KERNELS.into_iter()).try_for_each(|kernel| check_no_tax(Cpu::OldIntel, kernel))
}
