//! The checks that run in the lab, and the choice among them.

mod daemon;
mod dear_kpti;
mod disturbed;
mod exact;
mod foreign;
mod off;
mod predict;
mod speed;
mod switched_off;
mod tax;
mod verw;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use mitax_lab::Cpu;
use rayon::prelude::*;

use crate::boot::Boot;
use crate::recorder::Recorder;
use crate::report::{Report, name_of};
use crate::truth::{self, Truth};
use crate::workload::{Job, Workload};

const MODELS: [Cpu; 4] = [Cpu::OldIntel, Cpu::Skylake, Cpu::Amd, Cpu::CortexA57];

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Check {
    /// The tax of each workload, with and without a reference
    Tax,
    /// A boot with mitigations off
    Off,
    /// `record --exact` against the emulator's counts
    Exact,
    /// The daemon's counts and tax over a minute
    Daemon,
    /// One mechanism turned off
    SwitchedOff,
    /// Calibration under a seccomp filter
    Seccomp,
    /// Calibration on a CPU that four other tasks want
    Busy,
    /// A reference from another kernel build
    Foreign,
    /// A CPU whose speed has changed since calibration
    Speed,
    /// KPTI on the host's clock, where a CR3 write is dear
    DearKpti,
    /// A known delay added to VERW
    Verw,
    /// `predict` from each CPU model to the others
    Predict,
}

#[derive(Args)]
pub struct Selection {
    /// Only these checks
    #[arg(long = "check", value_name = "CHECK", value_delimiter = ',')]
    checks: Vec<Check>,
    /// Only these CPU models
    #[arg(long = "cpu", value_name = "CPU", value_delimiter = ',')]
    cpus: Vec<Cpu>,
    /// These workloads instead of each check's own
    #[arg(long = "workload", value_name = "WORKLOAD", value_delimiter = ',')]
    workloads: Vec<Workload>,
    /// Do each workload this many times in one recording, for more samples
    #[arg(long, default_value = "1", value_parser = clap::value_parser!(u8).range(1..))]
    repeat: u8,
    /// Measure each truth on this many boots with mitigations on, and as many with them off
    #[arg(long, default_value = "2", value_parser = clap::value_parser!(u8).range(2..))]
    boots: u8,
    /// Price the recordings that are already there with this checkout's model
    #[arg(long)]
    reprice: bool,
    /// Guests at a time [default: one a core]
    #[arg(long)]
    jobs: Option<NonZeroUsize>,
}

/// What every check works with.
struct Lab {
    selection: Selection,
    recorder: Recorder,
    out: PathBuf,
}

impl Lab {
    fn has(&self, cpu: Cpu) -> bool {
        self.selection.cpus.is_empty() || self.selection.cpus.contains(&cpu)
    }

    fn models(&self) -> Vec<Boot> {
        let chosen = or_usual(&self.selection.cpus, &MODELS);
        chosen.iter().copied().map(Boot::new).collect()
    }

    fn workloads<'a>(&'a self, usual: &'a [Workload]) -> &'a [Workload] {
        or_usual(&self.selection.workloads, usual)
    }

    /// The jobs to record, and the truth for each.
    fn jobs(&self, boot: Boot, usual: &[Workload]) -> Result<(Vec<Job>, Vec<Truth>)> {
        self.longer_jobs(boot, usual, 1)
    }

    fn longer_jobs(
        &self,
        boot: Boot,
        usual: &[Workload],
        times: u8,
    ) -> Result<(Vec<Job>, Vec<Truth>)> {
        let repeat = self.selection.repeat.saturating_mul(times);
        let workloads = self.workloads(usual).iter();
        let jobs: Vec<Job> = workloads.map(|workload| workload.job()).collect();
        let truths = truth::measure(boot, &jobs, self.selection.boots)?.into_iter();
        Ok((
            jobs.into_iter().map(|job| job.repeated(repeat)).collect(),
            truths.map(|truth| truth.times(repeat.into())).collect(),
        ))
    }
}

fn or_usual<'a, T>(chosen: &'a [T], usual: &'a [T]) -> &'a [T] {
    if chosen.is_empty() { usual } else { chosen }
}

/// Joins what `rows` gives for each item, in order.
fn in_parallel<Item: Sync, Row: Send>(
    items: &[Item],
    rows: impl Fn(&Item) -> Result<Vec<Row>> + Send + Sync,
) -> Result<Vec<Row>> {
    let items = items.par_iter().with_max_len(1);
    let all: Vec<_> = items.map(rows).collect::<Result<_>>()?;
    Ok(all.into_iter().flatten().collect())
}

pub fn run(selection: Selection, out: &Path, report: &mut Report) -> Result<()> {
    let threads = selection.jobs.map_or(0, NonZeroUsize::get);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
    pool.build_global()?;
    let lab = Lab {
        recorder: Recorder::new(out.to_owned(), selection.reprice),
        out: out.to_owned(),
        selection,
    };
    for check in or_usual(&lab.selection.checks, Check::value_variants()) {
        let run = match check {
            Check::Tax => tax::run,
            Check::Off => off::run,
            Check::Exact => exact::run,
            Check::Daemon => daemon::run,
            Check::SwitchedOff => switched_off::run,
            Check::Seccomp => disturbed::seccomp,
            Check::Busy => disturbed::busy,
            Check::Foreign => foreign::run,
            Check::Speed => speed::run,
            Check::DearKpti => dear_kpti::run,
            Check::Verw => verw::run,
            Check::Predict => predict::run,
        };
        // The other checks are still worth their time.
        if let Err(error) = run(&lab, report) {
            eprintln!("error: {error:#}");
            report.target(&name_of(check), "runs", "an error stopped it", false);
        }
    }
    Ok(())
}
