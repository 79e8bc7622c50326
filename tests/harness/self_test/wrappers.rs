//! The `workload` program's timed modes and its wrappers around other commands.

use anyhow::Result;
use mitax_harness::{Cpu, Guest, Kernel, Timing, WorkloadTally};

#[test]
fn timed_loops_keep_their_schedule() -> Result<()> {
    let script = "set -e
        workload time workload getpid 0.5s --pace 10 >/out/timing 2>/out/paced
        workload getpid 1s >/out/steady
        workload bursts 2s >/out/bursts";
    let guest = Guest::new(Cpu::Amd, Kernel::V6_12).icount_shift(5);
    let run = guest.run(script)?.checked()?;

    let paced: WorkloadTally = run.json("paced")?;
    assert!(paced.operations.abs_diff(5_000) <= 10, "{paced:?}");
    let timing: Timing = run.json("timing")?;
    assert!(
        (1..timing.wall_ns * 3 / 4).contains(&timing.cpu_ns),
        "{timing:?}"
    );

    // Two seconds of bursts hold one second of syscalls.
    let steady: WorkloadTally = run.json("steady")?;
    let bursts: WorkloadTally = run.json("bursts")?;
    let ratio = bursts.syscalls.unwrap() as f64 / steady.syscalls.unwrap() as f64;
    assert!((0.9..1.1).contains(&ratio), "{bursts:?} against {steady:?}");
    Ok(())
}

#[test]
fn wrappers_change_the_task_and_pass_its_status_on() -> Result<()> {
    let script = "
        workload seccomp cat /proc/self/status
        workload opt-in ssbd cat /proc/self/status
        workload batch grep policy /proc/self/sched | tr -d ' '
        workload idle-threads 50 >/tmp/ready &
        until [ -s /tmp/ready ]; do sleep 0.1; done
        cat /proc/$!/status
        workload time workload marked workload seccomp sh -c 'exit 7'";
    let run = Guest::new(Cpu::OldIntel, Kernel::V6_12).run(script)?;
    for line in [
        "Seccomp:\t2",
        "Speculation_Store_Bypass:\tthread mitigated",
        "policy:3",
        "Threads:\t51",
    ] {
        assert_eq!(
            run.stdout.matches(line).count(),
            1,
            "{line}:\n{}",
            run.stdout
        );
    }
    assert_eq!(run.status, 7);
    Ok(())
}

#[test]
#[ignore = "one more boot"]
fn opting_in_fails_where_it_would_change_nothing() -> Result<()> {
    let guest = Guest::new(Cpu::Amd, Kernel::V6_12).flags("spectre_v2_user=on");
    let run = guest.run("workload opt-in ibpb true")?;
    assert_eq!(run.status, 1);
    assert!(run.stderr.contains("not a task's choice"), "{}", run.stderr);
    Ok(())
}
