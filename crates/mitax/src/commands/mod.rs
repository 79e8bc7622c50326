//! Parses the command line, and runs the command.
//!
//! Each command has a module with its arguments and a `run` function. The doc comments on those
//! arguments are the text of `--help`.

mod advise;
mod calibrate;
mod compare;
mod doctor;
mod gate;
mod history;
mod http;
mod manual;
mod paths;
mod predict;
mod process_title;
mod record;
mod report;
mod reprice;
mod run;
mod source;
mod status;
mod terminal;
mod top;
mod trial;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Measures what CPU vulnerability mitigations cost a live Linux server.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Measures the whole host, and serves the result to Prometheus.
    Run(run::RunArguments),
    /// Shows the vulnerabilities, their CVEs and the mechanisms that really run.
    Status(status::StatusArguments),
    /// Measures the tax of one command and its children.
    Record(record::RecordArguments),
    /// Measures what each event costs on this host, and writes a profile.
    Calibrate(calibrate::CalibrateArguments),
    /// Shows the tax live in the terminal.
    Top(top::TopArguments),
    /// Lists the kernels and modes that this host has run, and what each cost.
    History(history::HistoryArguments),
    /// Compares two recordings, boots or CSV tables.
    Compare(compare::CompareArguments),
    /// Prices a recording on other hardware, or without a mechanism.
    Predict(predict::PredictArguments),
    /// Lists what can be done about the tax, what each option saves and what it exposes.
    Advise(advise::AdviseArguments),
    /// Tries no mitigations, another kernel or other boot options in throwaway guests.
    #[command(subcommand)]
    Trial(trial::TrialKind),
    /// Prices a recording again, with a reference that came later.
    Reprice(reprice::RepriceArguments),
    /// Writes one HTML file with plots.
    Report(report::ReportArguments),
    /// Checks that this host lets mitax measure, and says how to fix what does not.
    Doctor(paths::Paths),
    /// Writes the man pages and the shell completions.
    Manual(manual::ManualArguments),
    #[command(name = mitax_measure::WORKER_COMMAND, hide = true)]
    Worker,
    #[command(name = mitax_measure::HOLDER_COMMAND, hide = true)]
    Holder,
}

/// Runs a command line. This is public only for the binary and the fuzzer.
pub fn main(words: impl IntoIterator<Item = OsString>) -> ExitCode {
    let words: Vec<OsString> = words.into_iter().collect();
    if words
        .first()
        .is_some_and(|it| mitax_measure::trial::is_init(it))
    {
        return mitax_measure::trial::run_init().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let arguments = match Cli::try_parse_from(&words) {
        Ok(arguments) => arguments,
        Err(error) if error.use_stderr() && status::is_check(&words) => {
            return status::refuse_check(&error);
        }
        Err(error) => error.exit(),
    };
    dispatch(arguments.command).unwrap_or_else(|error| {
        terminal::report(&error);
        ExitCode::FAILURE
    })
}

fn dispatch(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Status(arguments) => return status::run(&arguments),
        Command::Run(arguments) => run::run(&arguments)?,
        Command::Record(arguments) => return record::run(&arguments),
        Command::Calibrate(arguments) => calibrate::run(&arguments)?,
        Command::Top(arguments) => top::run(&arguments)?,
        Command::History(arguments) => history::run(&arguments)?,
        Command::Compare(arguments) => return compare::run(&arguments),
        Command::Predict(arguments) => predict::run(&arguments)?,
        Command::Advise(arguments) => advise::run(&arguments)?,
        Command::Trial(arguments) => return trial::run(&arguments),
        Command::Reprice(arguments) => reprice::run(&arguments)?,
        Command::Report(arguments) => report::run(&arguments)?,
        Command::Doctor(arguments) => return doctor::run(&arguments),
        Command::Manual(arguments) => manual::run(&arguments, Cli::command())?,
        Command::Worker => mitax_measure::run_worker()?,
        Command::Holder => mitax_measure::run_holder()?,
    }
    Ok(ExitCode::SUCCESS)
}
