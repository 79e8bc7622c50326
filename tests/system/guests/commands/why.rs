//! The tax by syscall, process, service and stack.

use anyhow::Result;
use mitax_harness::Arch;
use serde_json::Value;

use crate::shared_boot::{SharedBoot, assert_says, guest};

static BOOT: SharedBoot = SharedBoot::new(|| {
    guest()
        .with_callers(Arch::Amd64)?
        .run(include_str!("why.sh"))?
        .checked()
});

fn seconds_of(recording: &Value, name: &str) -> f64 {
    let mut services = recording["services"].as_array().unwrap().iter();
    let service = services.find(|it| it["name"] == name).unwrap();
    service["cpu_seconds"].as_f64().unwrap()
}

#[test]
fn the_stacks_name_the_callers_and_a_program_without_frame_pointers_is_named() -> Result<()> {
    let (run, attempt) = (BOOT.run()?, BOOT.attempt("stacks")?);
    assert_eq!(attempt.status, 0, "{attempt:?}");
    assert_says(
        attempt.stderr,
        &[
            "SHARE OF THE TAX\nread()",
            "workload or its C library has no frame pointers",
        ],
    );
    for wrong in ["callers or its", "overflowed"] {
        assert!(!attempt.stderr.contains(wrong), "{attempt:?}");
    }
    let [light, heavy, in_kernel] =
        ["light", "heavy", "vfs_read_[k]"].map(|it| run.share_in_graph("callers.svg", it));
    assert!(heavy? > 2.0 * light? && in_kernel? > 0.1);
    assert!(run.file("callers.pprof")?.starts_with(b"\x1f\x8b"));
    assert_says(BOOT.attempt("same-file")?.stderr, &["two results"]);
    Ok(())
}

#[test]
fn a_recording_of_the_host_keeps_each_service_with_its_own_syscalls() -> Result<()> {
    let recording: Value = BOOT.run()?.json("host.json")?;
    let services = recording["services"].as_array().unwrap();
    for (name, syscall, process) in [("/reader", "read", "heavy"), ("/asker", "getppid", "light")] {
        let service = services.iter().find(|it| it["name"] == name).unwrap();
        assert_eq!(service["syscalls"][0]["name"], syscall, "{service}");
        assert_eq!(service["processes"][0]["name"], process, "{service}");
    }
    // The two share one CPU evenly.
    let ratio = seconds_of(&recording, "/reader") / seconds_of(&recording, "/asker");
    assert!((ratio - 1.0).abs() < 0.1, "{ratio}");
    let sum: f64 = services
        .iter()
        .filter_map(|it| it["tax"]["seconds"].as_f64())
        .sum();
    assert!((sum / recording["runs"][0]["tax"]["seconds"].as_f64().unwrap() - 1.0).abs() < 0.02);
    Ok(())
}

#[test]
fn a_running_process_is_recorded_with_its_children_and_nothing_else() -> Result<()> {
    let run = BOOT.run()?;
    assert!(run.share_of("pid.json", "processes", "heavy")? > 0.99);
    let seconds = run.json::<Value>("pid.json")?["runs"][0]["cpu_seconds"].as_f64();
    let ratio = seconds.unwrap() / seconds_of(&run.json("host.json")?, "/reader");
    assert!((ratio - 1.0).abs() < 0.2, "{ratio}");
    assert_says(BOOT.attempt("no-process")?.stderr, &["no such process"]);
    Ok(())
}

#[test]
fn children_that_nobody_waits_for_are_in_a_commands_time() -> Result<()> {
    let recording: Value = BOOT.run()?.json("unwaited.json")?;
    let seconds = |part| recording["runs"][0][part].as_f64().unwrap();
    let all = seconds("cpu_seconds") + seconds("overhead_seconds");
    assert!((0.45..0.6).contains(&all), "{all} s of a true 0.5");
    Ok(())
}

#[test]
fn neither_32_bit_code_nor_an_io_uring_thread_takes_another_syscalls_name() -> Result<()> {
    let run = BOOT.run()?;
    assert!(run.share_of("compat.json", "syscalls", "32-bit syscall")? > 0.8);
    assert!(run.share_of("compat.json", "syscalls", "writev").is_err());
    assert!(run.share_of("io-uring.json", "syscalls", "(kernel)")? > 0.7);
    Ok(())
}

#[test]
fn frames_are_named_after_the_main_thread_has_ended() -> Result<()> {
    assert!(
        BOOT.run()?
            .share_in_graph("main-ends.svg", "outlive_main")?
            > 0.7
    );
    Ok(())
}

#[test]
fn a_process_whose_name_is_not_utf_8_can_be_recorded() -> Result<()> {
    assert_eq!(BOOT.attempt("cut-name")?.status, 0);
    let recording: Value = BOOT.run()?.json("cut-name.json")?;
    assert_says(recording["process"].as_str().unwrap(), &[r"jobs--éééé\xc3"]);
    Ok(())
}
