//! The true tax: the CPU time of the same job on two kinds of boot, with no mitax running.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use anyhow::Result;
use mitax_harness::{Timing, cache_directory, cache_lock};
use statrs::statistics::Statistics;

use super::boot::{GuestClock, LabBoot, PRELUDE};
use super::in_parallel;
use super::workload::LabJob;

const RUNS_OF_A_VARYING_JOB: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct Truth {
    pub seconds: f64,
    pub standard_error: f64,
    /// With mitigations on.
    pub cpu_seconds: f64,
}

impl Truth {
    pub fn times(self, factor: f64) -> Self {
        Self {
            seconds: self.seconds * factor,
            standard_error: self.standard_error * factor,
            cpu_seconds: self.cpu_seconds * factor,
        }
    }
}

/// One for each job, in order, from `pairs` of boots with mitigations on and off.
pub fn measure(boot: LabBoot, jobs: &[LabJob], pairs: u8) -> Result<Vec<Truth>> {
    let rounds: Vec<_> = (0..pairs.into()).collect();
    let series = |boot: LabBoot| match boot.clock {
        // Guests on the host's clock would slow each other.
        GuestClock::Host { .. } => (rounds.iter().map(|&it| cpu_seconds(boot, it, jobs))).collect(),
        GuestClock::Instructions { .. } => {
            in_parallel(&rounds, |&it| Ok(vec![cpu_seconds(boot, it, jobs)?]))
        }
    };
    let (on, off) = (series(boot)?, series(boot.off())?);
    let truth = |job: &LabJob| {
        let seconds = |boot: &BTreeMap<String, f64>| boot[&job.name];
        let taxes: Vec<f64> = (on.iter().zip(&off))
            .map(|(on, off)| seconds(on) - seconds(off))
            .collect();
        Truth {
            seconds: taxes.iter().mean(),
            standard_error: taxes.iter().std_dev() / f64::from(pairs).sqrt(),
            cpu_seconds: on.iter().map(seconds).mean(),
        }
    };
    Ok(jobs.iter().map(truth).collect())
}

fn cpu_seconds(boot: LabBoot, round: usize, jobs: &[LabJob]) -> Result<BTreeMap<String, f64>> {
    // Checks that run side by side would each boot the same truth.
    let _lock = cache_lock(&format!("truth-{boot},{round}"))?;
    let mut times = BTreeMap::new();
    let mut missing = Vec::new();
    for job in jobs {
        match cache_file(boot, round, job)?.and_then(|path| fs::read(path).ok()) {
            Some(bytes) => drop(times.insert(job.name.clone(), serde_json::from_slice(&bytes)?)),
            None => missing.push(job),
        }
    }
    if missing.is_empty() {
        return Ok(times);
    }
    // What ran before a job shapes the kernel's memory, and so the job's time. In a fixed
    // order every boot would repeat that accident, and the standard error would hide it.
    let first = round % missing.len();
    missing.rotate_left(first);
    for (job, seconds) in missing.iter().zip(time_in_one_boot(boot, &missing)?) {
        if let Some(path) = cache_file(boot, round, job)? {
            fs::write(path, serde_json::to_vec(&seconds)?)?;
        }
        times.insert(job.name.clone(), seconds);
    }
    Ok(times)
}

/// The mean CPU time of each job, in order.
fn time_in_one_boot(boot: LabBoot, jobs: &[&LabJob]) -> Result<Vec<f64>> {
    eprintln!("{boot}: measuring the truth");
    let outputs = |job: &LabJob| -> Vec<String> {
        let runs = if job.varies { RUNS_OF_A_VARYING_JOB } else { 1 };
        (0..runs).map(|run| format!("{}.{run}", job.name)).collect()
    };
    let mut script = vec![PRELUDE.to_owned()];
    for job in jobs {
        for output in outputs(job) {
            script.push(format!("workload time {} >/out/{output}", job.command()));
        }
    }
    let guest = jobs.iter().copied().fold(boot.guest(), LabJob::install);
    let run = guest.run(&script.join("\n"))?.checked()?;
    let seconds = |output: &String| Ok(run.json::<Timing>(output)?.cpu_ns as f64 / 1e9);
    let mean = |job: &&LabJob| {
        let runs: Result<Vec<f64>> = outputs(job).iter().map(seconds).collect();
        Ok(runs?.mean())
    };
    jobs.iter().map(mean).collect()
}

/// Counts of instructions hold for good. Times on the host's clock hold only for now.
fn cache_file(boot: LabBoot, round: usize, job: &LabJob) -> Result<Option<PathBuf>> {
    if matches!(boot.clock, GuestClock::Host { .. }) {
        return Ok(None);
    }
    let mut hasher = DefaultHasher::new();
    (boot.guest().identity()?, PRELUDE, &job.script).hash(&mut hasher);
    let name = format!("{boot},{},{round},{:x}.json", job.name, hasher.finish());
    Ok(Some(cache_directory("truths")?.join(name)))
}
