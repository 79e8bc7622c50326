//! The daemon's log as JSON.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use mitax_harness::{Arch, mitax_binary};
use serde_json::Value;

use crate::daemon::{CONFIG, Process};

#[test]
fn each_line_of_a_json_log_is_one_object_with_the_fields_apart() -> Result<()> {
    let directory = tempfile::tempdir()?;
    fs::write(
        directory.path().join("mitax.toml"),
        format!("{CONFIG}log_format = 'json'"),
    )?;
    fs::write(directory.path().join("web.yml"), "")?;
    let mut daemon = Command::new(mitax_binary(Arch::HOST)?);
    (daemon.args(["run", "--config", "mitax.toml", "--state-dir", "state"]))
        .current_dir(&directory)
        .stderr(Stdio::piped());
    let mut daemon = Process(daemon.spawn()?);
    for line in BufReader::new(daemon.0.stderr.take().context("no log")?).lines() {
        let event: Value = serde_json::from_str(&line?)?;
        if event["message"] == "listening" {
            assert!(event["level"] == "INFO" && event["tls"] == false, "{event}");
            assert!(event["timestamp"].is_string(), "{event}");
            return Ok(());
        }
    }
    bail!("the daemon ended before it listened")
}
