//! The command line: one module a command.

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
enum Command {}

fn main() -> ExitCode {
    dispatch(&Arguments::parse().command).unwrap_or_else(|error| {
        // The alternate form is the chain of causes, without a backtrace.
        eprintln!("mitax: {error:#}");
        ExitCode::FAILURE
    })
}

fn dispatch(command: &Command) -> anyhow::Result<ExitCode> {
    match *command {}
}
