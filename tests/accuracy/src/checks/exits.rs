//! What a KVM host pays for a guest that does little but exit.

use anyhow::Result;
use mitax_harness::Cpu;
use mitax_model::stored::RecordingFile;
use mitax_model::tax::Recording;

use super::tax::{self, TaxRow};
use crate::judge::report::AccuracyReport;
use crate::judge::targets::{judge_coverage, judge_median};
use crate::lab::boot::LabBoot;
use crate::lab::recorder::{PROFILE, REFERENCE};
use crate::lab::workload::LabJob;
use crate::lab::{Lab, in_parallel};

const FILE: &str = "host.json";

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let plain = LabBoot::new(Cpu::Amd).hosting_guests();
    lab.recorder.reference(plain)?;
    let rows = in_parallel(&[plain, plain.flag("pti=on")], |&boot| {
        Ok(vec![row(lab, boot)?])
    })?;
    tax::tabulate(report, "Tax of a guest's exits, in % of CPU time", &rows);
    let with: Vec<_> = rows.iter().map(|row| &row.with_reference).collect();
    let without = rows.iter().map(|row| &row.without);
    let all: Vec<_> = with.iter().copied().chain(without).collect();
    judge_median(report, "A guest's exits, with a reference", &with, 0.25);
    judge_coverage(report, "A guest's exits", &all, 90);
    Ok(())
}

/// Only a recording of the whole host counts exits. It sees a part of the machine's life.
fn row(lab: &Lab, boot: LabBoot) -> Result<TaxRow> {
    let job = LabJob::plain("guest", "workload guest 10000".to_owned());
    let truth = lab.truth(boot, job.clone())?;
    let recorder = &lab.recorder;
    if !recorder.has(boot, FILE) {
        let script = format!(
            "workload guest 100s >/dev/null &
            mitax record --duration 3 --profile /out/{PROFILE} --reference {REFERENCE} --output /out/{FILE}
            kill $!"
        );
        recorder.run_calibrated(boot, recorder.with_reference(boot.guest(), boot)?, &script)?;
    }
    let recording: Recording = recorder.read::<RecordingFile>(boot, FILE)?.into();
    let taxes = recorder.taxes_of(boot, &recording)?;
    let times = taxes.without.cpu_seconds.0 / truth.cpu_seconds;
    TaxRow::new(boot, &job, truth.times(times), &taxes)
}
