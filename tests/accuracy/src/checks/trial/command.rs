//! A command that is measured in a trial's guests, with mitigations and without.

use anyhow::Result;
use mitax_model::analysis::trial::Trial;

use super::{hosts, on_kvm_host};
use crate::judge::report::{AccuracyReport, signed_percent, with_bounds};
use crate::lab::workload::LabWorkload;
use crate::lab::{Lab, in_parallel};

const CHECK: &str = "A command in a trial";
const WORKLOADS: [LabWorkload; 3] = [LabWorkload::Getpid, LabWorkload::Stat, LabWorkload::Pipe];

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let cases = in_parallel(&hosts(), |&boot| {
        let jobs: Vec<_> = lab
            .workloads(&WORKLOADS)
            .iter()
            .map(|it| it.job())
            .collect();
        let cases = jobs.iter().zip(lab.truths(boot, &jobs)?).map(|(job, truth)| {
            let file = format!("trial-{}.json", job.name);
            // `workload stat` looks at this file.
            let script = format!(
                "mitax trial flags 'mitigations=off pti=auto' --runs 2 --file /bin/sh --json -- {} >/out/{file}",
                job.script
            );
            let host = on_kvm_host(lab, (boot, &file), Ok, &script)?;
            let trial: Trial = lab.recorder.read(host, &file)?;
            let name = format!("{boot} {}", job.name);
            Ok((name, -truth.seconds / truth.cpu_seconds, trial.change))
        });
        cases.collect()
    })?;
    let rows = (cases.iter()).map(|(name, truth, change)| {
        vec![name.clone(), signed_percent(*truth), with_bounds(*change)]
    });
    report.table(CHECK, &["Case", "Truth", "mitax"], rows.collect());
    let errors =
        (cases.into_iter()).map(|(name, truth, change)| (name, change.value / truth - 1.0));
    report.within(CHECK, 0.05, &errors.collect::<Vec<_>>());
    Ok(())
}
