//! The true tax: the CPU time of the same job on two boots, with no mitax running.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use anyhow::Result;
use mitax_lab::{Timing, cache_directory};
use statrs::statistics::Statistics;

use crate::boot::{Boot, Clock, PRELUDE};
use crate::workload::Job;

/// The kernel lays itself out anew at each boot.
const BOOTS: usize = 2;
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

/// One for each job, in order.
pub fn measure(boot: Boot, jobs: &[Job]) -> Result<Vec<Truth>> {
    let (on, off) = (cpu_seconds(boot, jobs)?, cpu_seconds(boot.off(), jobs)?);
    let truth = |job: &Job| {
        let (on, off) = (&on[&job.name], &off[&job.name]);
        // In pairs, since the first run of each boot warms the kernel's caches.
        let taxes: Vec<f64> = on.iter().zip(off).map(|(on, off)| on - off).collect();
        Truth {
            seconds: taxes.iter().mean(),
            standard_error: taxes.iter().std_dev() / (taxes.len() as f64).sqrt(),
            cpu_seconds: on.mean(),
        }
    };
    Ok(jobs.iter().map(truth).collect())
}

fn cpu_seconds(boot: Boot, jobs: &[Job]) -> Result<BTreeMap<String, Vec<f64>>> {
    let mut runs = BTreeMap::new();
    let mut missing = Vec::new();
    for job in jobs {
        match cache_file(boot, job)?.and_then(|path| fs::read(path).ok()) {
            Some(bytes) => drop(runs.insert(job.name.clone(), serde_json::from_slice(&bytes)?)),
            None => missing.push(job),
        }
    }
    if missing.is_empty() {
        return Ok(runs);
    }
    for _ in 0..BOOTS {
        for (job, seconds) in time_in_one_boot(boot, &missing)? {
            let all: &mut Vec<f64> = runs.entry(job.name.clone()).or_default();
            all.push(seconds);
        }
    }
    for job in missing {
        if let Some(path) = cache_file(boot, job)? {
            fs::write(path, serde_json::to_vec(&runs[&job.name])?)?;
        }
    }
    Ok(runs)
}

fn time_in_one_boot<'a>(boot: Boot, jobs: &[&'a Job]) -> Result<Vec<(&'a Job, f64)>> {
    eprintln!("{boot}: measuring the truth");
    let runs_of = |job: &Job| if job.varies { RUNS_OF_A_VARYING_JOB } else { 1 };
    let order: Vec<&Job> = (jobs.iter())
        .flat_map(|&job| vec![job; runs_of(job)])
        .collect();
    let mut script = vec![PRELUDE.to_owned()];
    for (index, job) in order.iter().enumerate() {
        script.push(format!("workload time {} >/out/{index}", job.command()));
    }
    let guest = jobs.iter().copied().fold(boot.guest(), Job::install);
    let run = guest.run(&script.join("\n"))?.checked()?;
    let timed = |(index, job): (usize, &'a Job)| {
        let timing: Timing = run.json(&index.to_string())?;
        Ok((job, timing.cpu_ns as f64 / 1e9))
    };
    order.into_iter().enumerate().map(timed).collect()
}

/// Counts of instructions hold for good. Times on the host's clock hold only for now.
fn cache_file(boot: Boot, job: &Job) -> Result<Option<PathBuf>> {
    if matches!(boot.clock, Clock::Host { .. }) {
        return Ok(None);
    }
    let mut hasher = DefaultHasher::new();
    (boot.guest().identity()?, PRELUDE, &job.script).hash(&mut hasher);
    let name = format!("{boot},{},{:x}.json", job.name, hasher.finish());
    Ok(Some(cache_directory("truths")?.join(name)))
}
