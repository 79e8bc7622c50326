//! `mitax record`: the tax of one command and its children, or of running work for a while.
//!
//! `series` makes the runs with the recorder of `mitax-measure`. This file prepares the outputs
//! before them, and writes the recording afterwards.

mod arguments;
mod prices;
mod progress;
mod series;
mod signals;

use std::iter;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use mitax_host::{Roots, read_host};
use mitax_measure::{RecordOptions, Recorder};
use mitax_model::stored::RecordingFile;
use mitax_model::tax::{Interleaved, Recording};

pub use self::arguments::RecordArguments;
use self::series::RunSeries;
use self::signals::SignalForwarder;
use super::process_title::{self, PROGRAM};
use super::terminal;
use crate::daemon::logs;
use crate::render::stacks::{self, Stacks};
use crate::render::view::recording::document;
use crate::storage::{Kind, Output, read_profile, references};

pub fn run(arguments: &RecordArguments) -> anyhow::Result<ExitCode> {
    logs::show_warnings();
    process_title::hide(&arguments.command);
    let reference = references::for_this_host(arguments.reference.as_deref())?;
    let profile = arguments.profile.as_deref().map(read_profile).transpose()?;
    let output = Output::prepare(&arguments.output, Kind::Recording)?;
    let prepare = |path: Option<&Path>, kind| path.map(|it| Output::prepare(it, kind)).transpose();
    let flamegraph = prepare(arguments.flamegraph.as_deref(), Kind::FlameGraph)?;
    let pprof = prepare(arguments.pprof.as_deref(), Kind::Pprof)?;
    Output::check_distinct(iter::once(&output).chain(&flamegraph).chain(&pprof))?;
    let extras = RecordOptions {
        exact: arguments.exact,
        stacks: flamegraph.is_some() || pprof.is_some(),
    };
    let roots = Roots::default();
    let opt_in = arguments.opt_in(&roots)?;
    let scope = arguments.scope(&roots)?;
    let cgroup = scope
        .cgroup()
        .map(|cgroup| cgroup.path.to_string_lossy().into_owned());
    let process = scope.process().map(|it| it.name.clone());
    let of_daemon = match profile {
        Some(_) => None,
        None => prices::of_daemon(
            &arguments.state_dir,
            &read_host(&roots)?,
            reference.is_some(),
        ),
    };
    let source = (of_daemon.as_ref()).map(|_| "The prices are from the daemon's calibration.");
    let mut recorder = Recorder::start(
        &roots,
        scope,
        extras,
        reference.as_ref(),
        profile.or(of_daemon),
    )
    .context("cannot start recording")?;

    let signals = SignalForwarder::start()?;
    let mut series = RunSeries::default();
    let status = series.record(&mut recorder, arguments, opt_in, &signals);
    if series.runs.is_empty() {
        terminal::remark("mitax: no run was recorded, so nothing is written\n");
        return Ok(status.into());
    }
    let words = arguments.command.iter();
    let command = words.map(|word| word.to_string_lossy().into()).collect();
    let mut recording = Recording::new(
        command,
        arguments.exact,
        recorder.profile().clone(),
        series.runs,
    );
    (recording.cgroup, recording.process) = (cgroup, process);
    recording.profile.notes.extend(source.map(String::from));
    recorder.finish(&mut recording);
    recording.interleaved = arguments.with.map(|mechanism| Interleaved {
        mechanism,
        plain_cpu_seconds: series.plain_cpu_seconds,
    });
    let recording = recording.priced_again().with_processes_merged(PROGRAM);
    let (mut summary, made, wanted) = (document(&recording), recording.runs.len(), arguments.runs);
    if made < wanted as usize {
        summary
            .notes
            .push(format!("Only {made} of {wanted} runs were made."));
    }
    terminal::remark(&format!("mitax: {}", summary.text()));
    let stacks = extras.stacks.then(|| Stacks::of(&recording));
    // A result that cannot be written must not take the others with it.
    let mut outcomes = vec![output.write(&RecordingFile::from(recording))];
    match stacks {
        Some(Ok(stacks)) => {
            outcomes.extend(flamegraph.map(|it| it.write_bytes(&stacks::flamegraph(&stacks)?)));
            outcomes.extend(pprof.map(|it| it.write_bytes(&stacks::pprof(&stacks)?)));
        }
        Some(Err(error)) => outcomes.push(Err(error)),
        None => {}
    }
    let mut status = status.into();
    for error in outcomes.into_iter().filter_map(Result::err) {
        terminal::report(&error);
        status = ExitCode::FAILURE;
    }
    Ok(status)
}
