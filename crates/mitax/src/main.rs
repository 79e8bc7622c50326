//! The command line: one module a command.

mod status;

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
    /// Shows the vulnerabilities, their CVEs and the mechanisms that really run.
    Status(status::Arguments),
}

fn main() -> ExitCode {
    dispatch(&Arguments::parse().command).unwrap_or_else(|error| {
        // The alternate form is the chain of causes, without a backtrace.
        eprintln!("mitax: {error:#}");
        ExitCode::FAILURE
    })
}

fn dispatch(command: &Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Status(arguments) => status::run(arguments).map(|()| ExitCode::SUCCESS),
    }
}
