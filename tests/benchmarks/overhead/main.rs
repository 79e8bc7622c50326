//! Measures what mitax costs, beside its peers, and judges each figure against its target.

mod checks;
mod host;
mod report;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};
use mitax_harness::Scorecard;

use crate::report::BenchReport;

/// Exits with 1 if a figure has regressed or a check cannot run.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    lab: checks::LabPlan,
    /// Where the results go
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        default_value = "target/bench"
    )]
    out: PathBuf,
}

#[derive(Subcommand)]
enum Command {
    /// Measure on this machine instead of in the lab. Needs root, and attaches mitax's probes
    Host(host::HostPlan),
}

fn main() -> Result<()> {
    let Arguments { command, lab, out } = Arguments::parse();
    let mut report;
    if let Some(Command::Host(plan)) = command {
        report = BenchReport(Scorecard::for_this_cpu("bench-host")?);
        plan.run(&out, &mut report);
    } else {
        report = BenchReport(Scorecard::for_lab("bench")?);
        lab.run(&mut report)?;
    }
    report.0.finish(&out)
}
