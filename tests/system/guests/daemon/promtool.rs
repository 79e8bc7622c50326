//! Has Prometheus's own linter check an answer of `/metrics`.

use std::io::{Seek, Write};
use std::process::Command;

use anyhow::{Result, ensure};
use mitax_harness::program;

pub fn check_metrics(text: &str) -> Result<()> {
    let mut file = tempfile::tempfile()?;
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    let promtool = Command::new(program("promtool")?)
        .args(["check", "metrics"])
        .stdin(file)
        .output()?;
    ensure!(promtool.status.success(), "{promtool:?}\n{text}");
    Ok(())
}
