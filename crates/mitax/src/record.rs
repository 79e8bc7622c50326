//! `mitax record`: the tax of one command and its children.

mod relay;
mod text;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Context;
use mitax_host::Roots;
use mitax_measure::{Error, Recorder};
use mitax_model::recording::{Recording, Run};

use crate::files::{Output, read_profile};
use crate::{logs, terminal};
use relay::Relay;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write the recording, as JSON.
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// Run the command this many times. A run that fails is the last.
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Keep the probes attached throughout: exact counts, but a slower command.
    #[arg(long)]
    exact: bool,
    /// A profile from a mitigations=off boot, of at most 1 MiB, to price KPTI and IBRS.
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
    /// A profile of this host from `mitax calibrate`, to use instead of calibrating.
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// The command and its arguments.
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    logs::show_warnings();
    let reference = arguments.reference.as_deref();
    let reference = reference.map(read_profile).transpose()?;
    let profile = arguments.profile.as_deref().map(read_profile).transpose()?;
    let output = Output::prepare(&arguments.output)?;
    let mut recorder = Recorder::start(
        &Roots::default(),
        arguments.exact,
        reference.as_ref(),
        profile,
    )
    .context("cannot start recording")?;

    let relay = Relay::start()?;
    let (runs, status) = repeat(&mut recorder, arguments, &relay);
    if !runs.is_empty() {
        let words = arguments.command.iter();
        let command = words.map(|word| word.to_string_lossy().into()).collect();
        let recording = Recording::new(command, arguments.exact, recorder.profile().clone(), runs);
        terminal::remark(&text::of_recording(&recording, arguments.runs));
        output.write(&recording)?;
    }
    Ok(status.into())
}

/// The runs that took place, which are worth keeping whatever ended them, and the exit status.
fn repeat(recorder: &mut Recorder, arguments: &Arguments, relay: &Relay) -> (Vec<Run>, u8) {
    let mut runs = Vec::new();
    for _ in 0..arguments.runs {
        relay.begin_run();
        if let Some(status) = relay.interruption() {
            return (runs, status);
        }
        let mut command = Command::new(&arguments.command[0]);
        let status = match recorder.run(command.args(&arguments.command[1..])) {
            Ok(run) => {
                let status = run.exit_status;
                runs.push(run);
                status
            }
            Err(error) => report(error),
        };
        if status != 0 {
            return (runs, status);
        }
    }
    (runs, 0)
}

/// Returns the status that a shell would.
fn report(error: Error) -> u8 {
    let status = match &error {
        Error::Spawn { source, .. } if source.kind() == ErrorKind::NotFound => 127,
        Error::Spawn { .. } => 126,
        _ => 1,
    };
    terminal::report(&error.into());
    status
}
