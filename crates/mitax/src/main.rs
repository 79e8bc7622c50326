//! The command line: one module a command.

mod calibrate;
mod config;
#[cfg(test)]
mod example;
mod files;
mod http;
mod json;
mod logs;
mod metrics;
mod record;
mod run;
mod status;
mod summary;
mod table;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Measures what CPU vulnerability mitigations cost a live Linux server.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Measures the whole host, and serves the result to Prometheus.
    Run(run::Arguments),
    /// Shows the vulnerabilities, their CVEs and the mechanisms that really run.
    Status(status::Arguments),
    /// Measures the tax of one command and its children.
    Record(record::Arguments),
    /// Measures what each event costs on this host, and writes a profile.
    Calibrate(calibrate::Arguments),
    #[command(name = mitax_measure::WORKER_COMMAND, hide = true)]
    Worker,
}

fn main() -> ExitCode {
    dispatch(Arguments::parse().command).unwrap_or_else(|error| {
        terminal::report(&error);
        ExitCode::FAILURE
    })
}

fn dispatch(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Run(arguments) => run::run(arguments)?,
        Command::Status(arguments) => status::run(&arguments)?,
        Command::Record(arguments) => return record::run(&arguments),
        Command::Calibrate(arguments) => calibrate::run(&arguments)?,
        Command::Worker => mitax_measure::run_worker()?,
    }
    Ok(ExitCode::SUCCESS)
}
