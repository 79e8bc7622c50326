//! Runs a script on this machine, for what only real silicon can answer.

use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::daemon::{DAEMON_SH, meter_binary};
use crate::guest::{Run, workload_binary};
use crate::host::{Arch, mitax_binary};

/// Like [`run_on_host`], with `meter`, `workload` and the functions of `on_host.sh` at hand.
pub fn run_with_services(script: &str, tools: &[(&str, Vec<u8>)]) -> Result<Run> {
    let usual = [
        ("meter", fs::read(meter_binary(Arch::HOST)?)?),
        ("workload", fs::read(workload_binary(Arch::HOST)?)?),
        ("daemon.sh", DAEMON_SH.into()),
        ("on_host.sh", include_str!("on_host.sh").into()),
    ];
    run_on_host(script, &[&usual, tools].concat())
}

/// The script finds `mitax` and `tools` on its path, and leaves its files in `$OUT`.
pub fn run_on_host(script: &str, tools: &[(&str, Vec<u8>)]) -> Result<Run> {
    let (directory, out) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let mitax = ("mitax", fs::read(mitax_binary(Arch::HOST)?)?);
    for (name, content) in tools.iter().chain([&mitax]) {
        let path = directory.path().join(name);
        fs::write(&path, content)?;
        fs::set_permissions(path, Permissions::from_mode(0o755))?;
    }

    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = [directory.path().to_owned()].into_iter();
    let path = env::join_paths(path.chain(env::split_paths(&inherited)))?;
    let status = Command::new("sh")
        .args(["-c", script])
        .current_dir(&directory)
        .env("PATH", path)
        .env("OUT", out.path())
        .status()
        .context("cannot start sh")?;
    ensure!(status.success(), "the measurement failed ({status})");

    let mut run = Run::default();
    for entry in fs::read_dir(&out)? {
        let entry = entry?;
        (run.files).insert(entry.file_name().into(), fs::read(entry.path())?);
    }
    Ok(run)
}
