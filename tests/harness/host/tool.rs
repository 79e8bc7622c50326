//! Runs the host's programs, with errors that quote them.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub(crate) const INSTALL_HINT: &str = "`make test-tools` installs what the lab needs";

/// Runs `command` to its end and returns what it printed.
pub fn stdout_of(command: &mut Command) -> Result<String> {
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

pub fn program(name: &str) -> Result<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|directory| directory.join(name))
        .find(|path| path.is_file())
        .with_context(|| format!("{name} is not on the PATH; `make test` provides it"))
}
