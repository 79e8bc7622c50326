//! `mitax record`: the tax of one command and its children, or of running work for a while.

mod prices;
mod progress;
mod series;
mod signals;

use std::ffi::OsString;
use std::iter;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::builder::ArgPredicate;
use mitax_host::{Roots, read_host};
use mitax_measure::{Cgroup, Extras, OptIn, Recorder, Running, Scope};
use mitax_model::mechanism::Mechanism;
use mitax_model::stored::RecordingFile;
use mitax_model::tax::{Interleaved, Recording};

use self::series::Series;
use self::signals::SignalForwarder;
use super::predict::parse_mechanism;
use super::{PROGRAM, process_title, terminal};
use crate::daemon::logs;
use crate::render::prose::list;
use crate::render::stacks::{self, Stacks};
use crate::render::view::recording::document;
use crate::storage::history::DEFAULT_DIRECTORY;
use crate::storage::{Kind, Output, name_of, read_profile, references};

/// This limit keeps every recording small enough to be read back.
const MOST_RUNS: i64 = 1000;
/// A run lasts at least this long, since the kernel counts busy time in hundredths of a second.
const SHORTEST_DURATION: Duration = Duration::from_secs(1);
/// A run lasts at most this long, since it keeps each of its windows in memory.
const LONGEST_DURATION: Duration = Duration::from_secs(24 * 3600);

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write the recording, as JSON that only you can read.
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// Record this many runs, at most 1000. A run that fails is the last.
    #[arg(long, value_name = "N", default_value_t = 1, default_value_if("with", ArgPredicate::IsPresent, "10"), value_parser = clap::value_parser!(u32).range(1..=MOST_RUNS))]
    runs: u32,
    /// Do this many runs first, and leave them out.
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(0..=MOST_RUNS))]
    warmup: u32,
    /// Instead of a command, record the whole host for this long in each run: 1s to 24h.
    #[arg(long, value_name = "TIME", conflicts_with = "command", value_parser = parse_duration)]
    duration: Option<Duration>,
    /// With --duration, only this cgroup and those below it, such as /system.slice/redis.service.
    #[arg(
        long,
        value_name = "PATH",
        requires = "duration",
        conflicts_with = "command"
    )]
    cgroup: Option<PathBuf>,
    /// With --duration, only this running process and its descendants.
    #[arg(long, requires = "duration", conflicts_with_all = ["command", "cgroup"], value_parser = clap::value_parser!(i32).range(1..))]
    pid: Option<i32>,
    /// Also draw the stacks that pay the tax, as SVG.
    #[arg(long, value_name = "FILE", conflicts_with = "profile")]
    flamegraph: Option<PathBuf>,
    /// Also write those stacks for pprof.
    #[arg(long, value_name = "FILE", conflicts_with = "profile")]
    pprof: Option<PathBuf>,
    /// Measure what ssbd, stibp or ibpb costs this command: each run opts in to it, beside one that
    /// does not. --runs is then 10, unless you give it.
    #[arg(long, value_name = "MECHANISM", conflicts_with = "duration", value_parser = parse_optional)]
    with: Option<Mechanism>,
    /// Keep the probes attached throughout: exact counts, but slower syscalls on the whole host.
    #[arg(long)]
    exact: bool,
    /// A profile from a mitigations=off boot, of at most 1 MiB, or a directory of them.
    #[arg(long, value_name = "PATH")]
    reference: Option<PathBuf>,
    /// A profile of this host from `mitax calibrate`, to use instead of calibrating.
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Where the daemon keeps its state. While it runs, its calibration gives the prices.
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DIRECTORY)]
    state_dir: PathBuf,
    /// The command and its arguments.
    #[arg(required_unless_present = "duration", trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    logs::show_warnings();
    process_title::hide(&arguments.command);
    let reference = references::for_this_host(arguments.reference.as_deref())?;
    let profile = arguments.profile.as_deref().map(read_profile).transpose()?;
    let output = Output::prepare(&arguments.output, Kind::Recording)?;
    let mut stack_outputs = Vec::new();
    for (path, kind, render) in [
        (
            &arguments.flamegraph,
            Kind::FlameGraph,
            stacks::flamegraph as fn(&Stacks) -> _,
        ),
        (&arguments.pprof, Kind::Pprof, stacks::pprof),
    ] {
        if let Some(path) = path {
            stack_outputs.push((Output::prepare(path, kind)?, render));
        }
    }
    Output::check_distinct(iter::once(&output).chain(stack_outputs.iter().map(|(it, _)| it)))?;
    let extras = Extras {
        exact: arguments.exact,
        stacks: !stack_outputs.is_empty(),
    };
    let roots = Roots::default();
    let opt_in = arguments.opt_in(&roots)?;
    let scope = arguments.scope(&roots)?;
    let cgroup = (scope.cgroup()).map(|cgroup| cgroup.path.to_string_lossy().into_owned());
    let process = scope.process().map(|it| it.name.clone());
    let of_daemon = (profile.is_none().then(|| read_host(&roots)).transpose()?)
        .and_then(|host| prices::of_daemon(&arguments.state_dir, &host, reference.is_some()));
    let source =
        (of_daemon.is_some()).then(|| "The prices are from the daemon's calibration.".to_owned());
    let mut recorder = Recorder::start(
        &roots,
        scope,
        extras,
        reference.as_ref(),
        profile.or(of_daemon),
    )
    .context("cannot start recording")?;

    let signals = SignalForwarder::start()?;
    let mut series = Series::default();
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
    recording.profile.notes.extend(source);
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
        Some(Ok(stacks)) => outcomes.extend(
            (stack_outputs.into_iter())
                .map(|(output, render)| output.write_bytes(&render(&stacks)?)),
        ),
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

impl Arguments {
    fn opt_in(&self, roots: &Roots) -> anyhow::Result<Option<OptIn>> {
        let Some(mechanism) = self.with else {
            return Ok(None);
        };
        ensure!(
            self.runs > 1,
            "--with takes two runs or more, to tell a cost from noise"
        );
        Ok(Some(OptIn::to(mechanism, &read_host(roots)?)?))
    }

    fn scope(&self, roots: &Roots) -> anyhow::Result<Scope> {
        if let Some(pid) = self.pid {
            return Ok(Scope::Process(
                Running::open(pid).with_context(|| format!("cannot record the process {pid}"))?,
            ));
        }
        Ok(match (&self.cgroup, self.duration) {
            (Some(path), _) => Scope::Cgroup(
                Cgroup::open(roots, path)
                    .with_context(|| format!("cannot record the cgroup {}", name_of(path)))?,
            ),
            (None, Some(_)) => Scope::Host,
            (None, None) => Scope::Command,
        })
    }
}

/// Parses a duration. A bare number is in seconds.
fn parse_duration(text: &str) -> anyhow::Result<Duration> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds)?,
        Err(_) => humantime::parse_duration(text)?,
    };
    ensure!(
        (SHORTEST_DURATION..=LONGEST_DURATION).contains(&duration),
        "expected 1s to 24h"
    );
    Ok(duration)
}

fn parse_optional(text: &str) -> anyhow::Result<Mechanism> {
    let optional = || Mechanism::optional().map(|(name, _)| name);
    let named = parse_mechanism(text).ok();
    optional()
        .find(|&name| Some(name) == named)
        .with_context(|| format!("expected one of {}", list(optional()).unwrap_or_default()))
}
