//! Defines the command line of `mitax record`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::builder::ArgPredicate;
use mitax_host::{Roots, read_host};
use mitax_measure::{Cgroup, OptIn, RunningProcess, Scope};
use mitax_model::mechanism::Mechanism;

use crate::commands::predict::parse_mechanism;
use crate::render::prose::list;
use crate::storage::history::DEFAULT_DIRECTORY;
use crate::storage::name_of;

/// This limit keeps every recording small enough to be read back.
const MAX_RUNS: i64 = 1000;
/// A run lasts at least this long, since the kernel counts busy time in hundredths of a second.
const MIN_DURATION: Duration = Duration::from_secs(1);
/// A run lasts at most this long, since it keeps each of its windows in memory.
const MAX_DURATION: Duration = Duration::from_secs(24 * 3600);

#[derive(clap::Args)]
pub struct RecordArguments {
    /// Where to write the recording, as JSON that only you can read.
    #[arg(long, value_name = "FILE")]
    pub output: PathBuf,
    /// Record this many runs, at most 1000. A run that fails is the last.
    #[arg(long, value_name = "N", default_value_t = 1, default_value_if("with", ArgPredicate::IsPresent, "10"), value_parser = clap::value_parser!(u32).range(1..=MAX_RUNS))]
    pub runs: u32,
    /// Do this many runs first, and leave them out.
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(0..=MAX_RUNS))]
    pub warmup: u32,
    /// Instead of a command, record the whole host for this long in each run: 1s to 24h.
    #[arg(long, value_name = "TIME", conflicts_with = "command", value_parser = parse_duration)]
    pub duration: Option<Duration>,
    /// With --duration, only this cgroup and those below it, such as /system.slice/redis.service.
    #[arg(
        long,
        value_name = "PATH",
        requires = "duration",
        conflicts_with = "command"
    )]
    pub cgroup: Option<PathBuf>,
    /// With --duration, only this running process and its descendants.
    #[arg(long, requires = "duration", conflicts_with_all = ["command", "cgroup"], value_parser = clap::value_parser!(i32).range(1..))]
    pub pid: Option<i32>,
    /// Also draw the stacks that pay the tax, as SVG.
    #[arg(long, value_name = "FILE", conflicts_with = "profile")]
    pub flamegraph: Option<PathBuf>,
    /// Also write those stacks for pprof.
    #[arg(long, value_name = "FILE", conflicts_with = "profile")]
    pub pprof: Option<PathBuf>,
    /// Measure what ssbd, stibp or ibpb costs this command: each run opts in to it, beside one that
    /// does not. --runs is then 10, unless you give it.
    #[arg(long, value_name = "MECHANISM", conflicts_with = "duration", value_parser = parse_optional)]
    pub with: Option<Mechanism>,
    /// Keep the probes attached throughout: exact counts, but slower syscalls on the whole host.
    #[arg(long)]
    pub exact: bool,
    /// A profile from a mitigations=off boot, of at most 1 MiB, or a directory of them.
    #[arg(long, value_name = "PATH")]
    pub reference: Option<PathBuf>,
    /// A profile of this host from `mitax calibrate`, to use instead of calibrating.
    #[arg(long, value_name = "FILE")]
    pub profile: Option<PathBuf>,
    /// Where the daemon keeps its state. While it runs, its calibration gives the prices.
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DIRECTORY)]
    pub state_dir: PathBuf,
    /// The command and its arguments.
    #[arg(required_unless_present = "duration", trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

impl RecordArguments {
    pub fn opt_in(&self, roots: &Roots) -> anyhow::Result<Option<OptIn>> {
        let Some(mechanism) = self.with else {
            return Ok(None);
        };
        ensure!(
            self.runs > 1,
            "--with takes two runs or more, to tell a cost from noise"
        );
        Ok(Some(OptIn::to(mechanism, &read_host(roots)?)?))
    }

    pub fn scope(&self, roots: &Roots) -> anyhow::Result<Scope> {
        if let Some(pid) = self.pid {
            return Ok(Scope::Process(
                RunningProcess::open(pid)
                    .with_context(|| format!("cannot record the process {pid}"))?,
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
        (MIN_DURATION..=MAX_DURATION).contains(&duration),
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
