//! The two sides of each comparison: the truth from boots with no mitax, and what mitax records.

pub mod boot;
pub mod recorder;
pub mod selection;
pub mod truth;
pub mod workload;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use mitax_harness::{Cpu, Kernel};
use rayon::prelude::*;

use self::boot::LabBoot;
use self::recorder::LabRecorder;
use self::selection::{Selection, or_usual};
use self::truth::Truth;
use self::workload::{LabJob, LabWorkload};

const MODELS: [Cpu; 4] = [Cpu::OldIntel, Cpu::Skylake, Cpu::Amd, Cpu::CortexA57];

/// What every check works with.
pub struct Lab {
    pub selection: Selection,
    pub recorder: LabRecorder,
    pub out: PathBuf,
}

impl Lab {
    pub fn new(selection: Selection, out: PathBuf) -> Result<Self> {
        let threads = selection.jobs.map_or(0, NonZeroUsize::get);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        pool.build_global()?;
        Ok(Self {
            recorder: LabRecorder::new(out.clone(), selection.reprice),
            out,
            selection,
        })
    }

    pub fn has(&self, cpu: Cpu) -> bool {
        self.selection.cpus.is_empty() || self.selection.cpus.contains(&cpu)
    }

    pub fn models(&self) -> Vec<LabBoot> {
        let chosen = or_usual(&self.selection.cpus, &MODELS);
        chosen.iter().copied().map(LabBoot::new).collect()
    }

    pub fn kernels<'a>(&'a self, usual: &'a [Kernel]) -> &'a [Kernel] {
        or_usual(&self.selection.kernels, usual)
    }

    pub fn workloads<'a>(&'a self, usual: &'a [LabWorkload]) -> &'a [LabWorkload] {
        or_usual(&self.selection.workloads, usual)
    }

    pub fn truth(&self, boot: LabBoot, job: LabJob) -> Result<Truth> {
        Ok(self.truths(boot, &[job])?[0])
    }

    pub fn truths(&self, boot: LabBoot, jobs: &[LabJob]) -> Result<Vec<Truth>> {
        truth::measure(boot, jobs, self.selection.boots)
    }

    /// The jobs to record, and the truth for each.
    pub fn jobs(&self, boot: LabBoot, usual: &[LabWorkload]) -> Result<(Vec<LabJob>, Vec<Truth>)> {
        self.longer_jobs(boot, usual, 1)
    }

    pub fn longer_jobs(
        &self,
        boot: LabBoot,
        usual: &[LabWorkload],
        times: u8,
    ) -> Result<(Vec<LabJob>, Vec<Truth>)> {
        let repeat = self.selection.repeat.saturating_mul(times);
        let workloads = self.workloads(usual).iter();
        let jobs: Vec<LabJob> = workloads.map(|workload| workload.job()).collect();
        let truths = self.truths(boot, &jobs)?.into_iter();
        Ok((
            jobs.into_iter().map(|job| job.repeated(repeat)).collect(),
            truths.map(|truth| truth.times(repeat.into())).collect(),
        ))
    }
}

/// Joins what `rows` gives for each item, in order.
pub fn in_parallel<Item: Sync, TaxRow: Send>(
    items: &[Item],
    rows: impl Fn(&Item) -> Result<Vec<TaxRow>> + Send + Sync,
) -> Result<Vec<TaxRow>> {
    let items = items.par_iter().with_max_len(1);
    let all: Vec<_> = items.map(rows).collect::<Result<_>>()?;
    Ok(all.into_iter().flatten().collect())
}
