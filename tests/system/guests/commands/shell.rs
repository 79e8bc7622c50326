//! `record` and `calibrate` in a shell, and what stops each command before it measures.

use anyhow::{Context, Result};
use mitax_harness::Run;
use serde_json::{Value, json};

use crate::shared_boot::{SharedBoot, assert_says, guest};

static BOOT: SharedBoot = SharedBoot::new(boot);

fn boot() -> Result<Run> {
    let guest = guest().file("/usr/bin/script", "/usr/bin/script");
    guest.run(include_str!("shell.sh"))?.checked()
}

fn exit_statuses(recording: &Value) -> Value {
    let runs = recording["runs"].as_array().into_iter().flatten();
    runs.map(|run| run["exit_status"].clone()).collect()
}

/// Checks the status of both mitax and the one run that it recorded.
fn assert_recorded(name: &str, status: u8) -> Result<()> {
    let attempt = BOOT.attempt(name)?;
    assert_eq!(attempt.status, status, "{attempt:?}");
    let recording = BOOT.run()?.json(&format!("{name}.json"))?;
    assert_eq!(exit_statuses(&recording), json!([status]));
    Ok(())
}

fn assert_refused(name: &str, status: u8, reason: &[&str]) -> Result<()> {
    let attempt = BOOT.attempt(name)?;
    assert_eq!(
        (attempt.status, attempt.stdout),
        (status, ""),
        "{attempt:?}"
    );
    assert_says(attempt.stderr, reason);
    assert!(BOOT.text("never.json").is_err());
    Ok(())
}

#[test]
fn calibrate_prints_each_price_that_it_writes() -> Result<()> {
    let attempt = BOOT.attempt("calibrate")?;
    assert_eq!((attempt.status, attempt.stderr), (0, ""));
    let profile: Value = BOOT.run()?.json("profile.json")?;
    let costs = profile["unit_costs"].as_array().context("no unit costs")?;
    assert!(!costs.is_empty(), "{profile}");
    for cost in costs {
        let names = |cost: &Value| ["mechanism", "method"].map(|key| cost[key].to_string());
        let cells = names(cost);
        let is_row = |line: &&str| {
            let (first, last) = (line.split(' ').next(), line.split(' ').next_back());
            [first, last] == cells.each_ref().map(|it| Some(it.trim_matches('"')))
        };
        assert_eq!(
            attempt.stdout.lines().filter(is_row).count(),
            costs.iter().filter(|it| names(it) == cells).count(),
            "{cost}\n{attempt:?}"
        );
    }
    Ok(())
}

#[test]
fn the_commands_streams_and_status_pass_through_and_a_failure_is_the_last_run() -> Result<()> {
    assert_recorded("streams", 7)?;
    let attempt = BOOT.attempt("streams")?;
    assert_eq!(attempt.stdout, "typed\n");
    assert_says(
        attempt.stderr,
        &["complaint\nmitax: ", "1 of 3 runs", "CPU mitigations cost"],
    );
    Ok(())
}

#[test]
fn a_recording_on_standard_output_follows_the_commands_own_output() -> Result<()> {
    let attempt = BOOT.attempt("repeats")?;
    assert_eq!(attempt.status, 0, "{attempt:?}");
    let start = attempt.stdout.find("{\n").context("no recording")?;
    let (own, recording) = attempt.stdout.split_at(start);
    assert_eq!(own.lines().count(), 2, "{own}");
    let recording: Value = serde_json::from_str(recording)?;
    assert_eq!(recording["kind"], "recording");
    assert_eq!(recording["command"], json!(["workload", "pipe", "2000"]));
    assert_eq!(exit_statuses(&recording), json!([0, 0]));
    assert!(recording["runs"][1]["tax"]["seconds"].as_f64() > Some(0.0));
    Ok(())
}

#[test]
fn sigterm_goes_to_the_command_and_the_recording_is_still_written() -> Result<()> {
    assert_recorded("terminated", 128 + 15)
}

#[test]
fn ctrl_c_reaches_the_command_once_and_the_recording_is_still_written() -> Result<()> {
    assert_recorded("ctrl-c", 5)?;
    let terminal = BOOT.attempt("ctrl-c")?.stdout;
    assert_eq!(terminal.matches("caught").count(), 1, "{terminal}");
    Ok(())
}

#[test]
fn a_command_that_cannot_start_gives_the_status_that_a_shell_would() -> Result<()> {
    assert_refused("not-found", 127, &["no-such-command", "No such file"])?;
    assert_refused("not-executable", 126, &["/etc/hosts", "Permission denied"])
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_the_command_runs() -> Result<()> {
    assert_refused("unwritable", 1, &["cannot write /missing/out.json"])?;
    assert_refused("not-a-graph", 1, &["notes.txt", "not a flame graph"])
}

#[test]
fn an_argument_is_not_in_ps_or_a_message_and_the_user_of_sudo_can_read_the_file() -> Result<()> {
    for (name, status, shown) in [
        ("secret", 0, "--output secret.json"),
        ("secret-owner", 0, "600\n"),
        ("assignment", 127, "TOKEN"),
    ] {
        let attempt = BOOT.attempt(name)?;
        let text = [attempt.stdout, attempt.stderr].concat();
        assert_eq!(attempt.status, status, "{attempt:?}");
        assert!(text.contains(shown) && !text.contains("hunter2"), "{text}");
    }
    Ok(())
}

#[test]
fn a_bad_config_names_the_key_and_the_line() -> Result<()> {
    assert_refused("bad-config", 1, &["bad.toml: line 3: budget_percent"])
}

#[test]
fn a_wrong_reference_or_profile_is_refused_with_the_reason() -> Result<()> {
    assert_refused("mitigated", 1, &["not taken on a mitigations=off boot"])?;
    assert_refused("other-cpu", 1, &["other hardware"])?;
    assert_refused(
        "other-profile",
        1,
        &["the profile is refused", "other hardware"],
    )?;
    assert_refused("cut", 1, &["cut.json", "cut short"])?;
    assert_refused("recording", 1, &["\"recording\", not a profile"])
}

#[test]
fn a_user_without_privileges_is_told_why_counts_are_unknown() -> Result<()> {
    let attempt = BOOT.attempt("unprivileged")?;
    assert_says(attempt.stderr, &["run it as root"]);
    let recording: Value = serde_json::from_str(attempt.stdout)?;
    let syscalls = recording.pointer("/runs/0/events/syscalls");
    assert_eq!(syscalls, Some(&Value::Null));
    Ok(())
}
