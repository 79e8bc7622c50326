//! A guest gets what was asked for, and reports what happened.

use std::time::Duration;

use anyhow::Result;
use mitax_harness::{Cpu, Guest, GuestProgram, Kernel};

#[test]
fn files_output_and_status_cross_intact() -> Result<()> {
    let every_byte: Vec<u8> = (0..=u8::MAX).cycle().take(100_000).collect();
    let run = Guest::new(Cpu::Amd, Kernel::V6_12)
        .bytes(every_byte.clone(), "/data/in")
        .run("cp /data/in /out/copy; echo out; echo err >&2; sleep 1000 & exit 3")?;

    assert_eq!((&*run.stdout, &*run.stderr), ("out\n", "err\n"));
    assert_eq!(run.status, 3);
    assert!(run.file("copy")? == every_byte);
    run.check_kernel()?;
    let error = run.checked().unwrap_err().to_string();
    assert!(error.contains("exit status 3"), "{error}");
    Ok(())
}

#[test]
#[ignore = "starts 64 CPUs"]
fn possible_cpus_can_outnumber_online_ones() -> Result<()> {
    let guest = Guest::new(Cpu::Amd, Kernel::V6_12)
        .cpus(2)
        .possible_cpus(64);
    let script = "cd /sys/devices/system/cpu; cat possible online";
    assert_eq!(guest.run(script)?.checked()?.stdout, "0-63\n0-1\n");
    Ok(())
}

#[test]
fn a_kernel_warning_fails_the_run() -> Result<()> {
    let script = "echo 'WARNING: CPU: 0 PID: 1 at kernel/example.c:1' >/dev/kmsg";
    let run = Guest::new(Cpu::Amd, Kernel::V6_12).run(script)?;
    let error = run.checked().unwrap_err().to_string();
    assert!(error.contains("kernel/example.c"), "{error}");
    Ok(())
}

#[test]
fn a_kernel_panic_is_an_error_that_quotes_the_console() {
    let outcome = Guest::new(Cpu::Amd, Kernel::V6_12).run("echo c >/proc/sysrq-trigger");
    let error = format!("{:#}", outcome.unwrap_err());
    assert!(error.contains("Kernel panic"), "{error}");
}

#[test]
#[ignore = "waits for three timeouts"]
fn a_timeout_shows_how_far_the_script_came_and_only_a_sound_kernel_gets_a_second_try() {
    let guest = Guest::new(Cpu::Amd, Kernel::V6_12).second_try();
    let guest = guest.timeout(Duration::from_secs(30));
    for (script, said, is_tried_again) in [
        (
            "echo halfway; sleep 1000",
            &["timed out", "halfway"][..],
            true,
        ),
        (
            "echo 'BUG: soft lockup' >/dev/kmsg; sleep 1000",
            &["timed out"],
            false,
        ),
        ("echo c >/proc/sysrq-trigger", &["Kernel panic"], false),
    ] {
        let error = format!("{:#}", guest.run(script).unwrap_err());
        assert!(said.iter().all(|part| error.contains(part)), "{error}");
        assert_eq!(error.contains("second try"), is_tried_again, "{error}");
    }
}

fn assert_programs_run(cpu: Cpu) -> Result<()> {
    let script = "set -e
        redis-server --save '' >/dev/null &
        until redis-cli ping; do sleep 0.2; done
        redis-benchmark --csv -n 100 -c 1 -t get
        hackbench --groups 1 --loops 1";
    let guest = Guest::new(cpu, Kernel::V6_12).with(GuestProgram::Redis);
    let run = guest.with(GuestProgram::Hackbench).run(script)?.checked()?;
    for expected in ["PONG", "\"GET\"", "Time:"] {
        assert!(run.stdout.contains(expected), "{}", run.stdout);
    }
    Ok(())
}

#[test]
#[ignore = "one more boot"]
fn debian_programs_run_on_amd64() -> Result<()> {
    assert_programs_run(Cpu::Amd)
}

#[test]
#[ignore = "downloads more packages"]
fn debian_programs_run_on_arm64() -> Result<()> {
    assert_programs_run(Cpu::CortexA57)
}
