//! Compares mitax's figures with the truth, and judges each target.
//!
//! `lab` measures both sides, `judge` compares them, and each of the `checks` uses the two.

mod checks;
mod judge;
mod lab;
mod silicon;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use mitax_harness::Scorecard;

use crate::checks::LabCheck;
use crate::judge::report::AccuracyReport;
use crate::lab::Lab;
use crate::lab::selection::Selection;

/// Boots the lab with mitigations on and off, and compares mitax's figures with the truth.
/// Exits with 1 if a figure has regressed or a check cannot run.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Only these checks
    #[arg(long = "check", value_name = "CHECK", value_delimiter = ',')]
    checks: Vec<LabCheck>,
    #[command(flatten)]
    selection: Selection,
    /// Where the report, the plot, the recordings and the profiles go
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        default_value = "target/accuracy"
    )]
    out: PathBuf,
}

#[derive(Subcommand)]
enum Command {
    /// The checks on this machine's own CPU. Needs root, and attaches mitax to the running kernel
    Silicon(silicon::SiliconPlan),
}

fn main() -> Result<()> {
    let Arguments {
        command,
        checks,
        selection,
        out,
    } = Arguments::parse();
    fs::create_dir_all(&out).with_context(|| format!("cannot create {}", out.display()))?;
    let mut report;
    if let Some(Command::Silicon(plan)) = command {
        report = AccuracyReport::new(Scorecard::for_this_cpu("accuracy-silicon")?);
        plan.run(&out, &mut report);
    } else {
        report = AccuracyReport::new(Scorecard::for_lab("accuracy")?);
        checks::run(&checks, &Lab::new(selection, out.clone())?, &mut report);
    }
    eprintln!("The report and its evidence are in {}", out.display());
    report.finish(&out)
}
