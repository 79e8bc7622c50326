//! The checks that real silicon answers better than the lab, on this machine.

use std::env;
use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use mitax_lab::{Arch, DAEMON_SH, Run, meter_binary, mitax_binary};

use crate::checks::{SERVERS_SH, footprint, latency};
use crate::report::Report;

/// Not the default, where this machine's own mitax may be listening.
const MITAX_PORT: &str = "15756";

pub fn measure(report: &mut Report) -> Result<()> {
    let run = run_script()?;
    println!("Latency");
    latency::judge(&run, report)?;
    println!("\nFootprint");
    footprint::judge(&run, report)
}

/// Gives the script what it would find in a guest.
fn run_script() -> Result<Run> {
    let (tools, out) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let tool = |name| tools.path().join(name);
    symlink(mitax_binary(Arch::HOST)?.canonicalize()?, tool("mitax"))?;
    symlink(meter_binary(Arch::HOST)?, tool("meter"))?;
    fs::write(tool("daemon.sh"), DAEMON_SH)?;
    fs::write(tool("servers.sh"), SERVERS_SH)?;

    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = [tools.path().to_owned()].into_iter();
    let status = Command::new("sh")
        .args(["-c", include_str!("scripts/host.sh")])
        .current_dir(&tools)
        .env(
            "PATH",
            env::join_paths(path.chain(env::split_paths(&inherited)))?,
        )
        .env("OUT", out.path())
        .env("MITAX_PORT", MITAX_PORT)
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
