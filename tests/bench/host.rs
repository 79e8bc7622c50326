//! The checks that real silicon answers better than the lab, on this machine.

use std::fs;

use anyhow::Result;
use mitax_lab::{Arch, DAEMON_SH, Run, meter_binary, run_on_host};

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

fn run_script() -> Result<Run> {
    let tools = [
        ("meter", fs::read(meter_binary(Arch::HOST)?)?),
        ("daemon.sh", DAEMON_SH.into()),
        ("servers.sh", SERVERS_SH.into()),
    ];
    let script = include_str!("scripts/host.sh");
    run_on_host(&format!("export MITAX_PORT={MITAX_PORT}\n{script}"), &tools)
}
