//! Measures what mitax costs, beside its peers, and judges each figure against its target.

mod checks;
mod host;
mod report;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use mitax_lab::{Cpu, Guest, Kernel};

use crate::checks::Check;
use crate::report::Report;

/// Exits with 1 if a target is missed or a check cannot run.
#[derive(Parser)]
struct Arguments {
    /// What to measure [default: everything]
    checks: Vec<Check>,
    /// Measure on this machine instead of in the lab. Needs root, and attaches mitax's probes
    #[arg(long, conflicts_with_all = ["checks", "shift", "seconds"])]
    host: bool,
    /// Make each instruction last 2^SHIFT guest nanoseconds: a slower guest, and a quicker run
    #[arg(long, default_value_t = 0)]
    shift: u8,
    /// How many guest seconds the slowdown is averaged over
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(10..))]
    seconds: u32,
}

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let mut report = Report::default();
    if arguments.host {
        host::measure(&mut report)?;
        return Ok(report.finish());
    }

    let guest = Guest::new(Cpu::Amd, Kernel::V6_12)
        .icount_shift(arguments.shift)
        // The watchdog could otherwise change the clock, and its cost, between two rounds.
        .flags("tsc=reliable")
        .timeout(Duration::from_secs(3600))
        .with_meter()?
        .bytes(checks::SERVERS_SH, "/usr/bin/servers.sh");
    let checks = match &arguments.checks[..] {
        [] => Check::value_variants(),
        chosen => chosen,
    };
    for check in checks {
        println!("\n{check:?}");
        if let Err(error) = check.run(
            guest.clone(),
            arguments.shift,
            arguments.seconds,
            &mut report,
        ) {
            report.failure(&error);
        }
    }
    Ok(report.finish())
}
