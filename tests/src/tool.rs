//! Runs the host's programs, with errors that quote them.

use std::process::Command;

use anyhow::{Context, Result, ensure};

pub(crate) const INSTALL_HINT: &str = "`make test-tools` installs what the lab needs";

/// Runs `command` to its end and returns what it printed.
pub(crate) fn stdout_of(command: &mut Command) -> Result<String> {
    let output = command.env("LC_ALL", "C").output().with_context(|| {
        let program = command.get_program().display();
        format!("cannot start {program}; {INSTALL_HINT}")
    })?;
    ensure!(
        output.status.success(),
        "{command:?} failed ({}):\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
