//! The slowdown that a trial foretells from the daemon's history, against the change really made.

use anyhow::Result;
use mitax_harness::{Guest, Kernel};
use mitax_model::analysis::trial::Trial;

use super::{hosts, on_kvm_host};
use crate::checks::update::{Changed, Stage, judge_sizes};
use crate::judge::report::AccuracyReport;
use crate::lab::boot::LabBoot;
use crate::lab::{Lab, in_parallel};

const OPTIONS: [&str; 2] = ["init_on_free=1", "slub_debug"];

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let mut changes = Vec::new();
    for host in hosts() {
        let usual = Stage::first(lab, host);
        let older = Stage::first(lab, host.kernel(Kernel::V6_1));
        changes.push((usual.boot, older));
        changes.extend(OPTIONS.map(|it| (usual.boot.option(it), usual.clone())));
    }
    let mut stages: Vec<_> = changes.iter().map(|(_, before)| before).collect();
    stages.dedup_by_key(|it| it.boot);
    in_parallel(&stages, |stage| Ok(vec![stage.run(lab, None)?]))?;
    let foretold = in_parallel(&changes, |(after, before)| {
        let slowdown = tried(lab, before, *after)?.slowdown();
        Ok(vec![Changed::against_truth(lab, before, *after, slowdown)?])
    })?;
    judge_sizes("Slowdown that a trial foretells", &foretold, report)
}

fn tried(lab: &Lab, before: &Stage, after: LabBoot) -> Result<Trial> {
    let file = format!("trial-of-{after}.json");
    let change = (after.option).map_or("kernel /next".to_owned(), |it| format!("flags {it}"));
    let script = format!("mitax trial {change} --state-dir /state --json >'/out/{file}'");
    let equip = |guest: Guest| {
        let image = after.kernel.image(after.cpu.arch())?;
        before.leave_history(lab, guest.file(image, "/next"))
    };
    let host = on_kvm_host(lab, (before.boot, &file), equip, &script)?;
    lab.recorder.read(host, &file)
}
