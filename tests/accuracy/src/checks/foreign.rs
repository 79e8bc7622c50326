//! A reference from another kernel build must widen the bounds, and say so.

use anyhow::Result;
use mitax_harness::{Cpu, Figure, Kernel};

use super::tax;
use crate::judge::case::JudgedTax;
use crate::judge::report::AccuracyReport;
use crate::lab::Lab;
use crate::lab::boot::LabBoot;
use crate::lab::recorder::{priced_again, profile_with};
use crate::lab::workload::LabWorkload;

const CHECK: &str = "Another build's reference";
const WORKLOADS: [LabWorkload; 3] = [LabWorkload::Getpid, LabWorkload::Pipe, LabWorkload::Fault];

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let boot = LabBoot::new(Cpu::OldIntel);
    if !lab.has(boot.cpu) {
        return Ok(());
    }
    let kernel = Kernel::V6_1;
    let reference = lab.recorder.reference(LabBoot { kernel, ..boot })?;
    let own = tax::rows(lab, boot, &WORKLOADS)?;
    let (jobs, truths) = lab.jobs(boot, &WORKLOADS)?;
    let recordings = lab.recorder.record(boot, &jobs)?;

    let (mut rows, mut sound) = (Vec::new(), 0);
    for ((recording, truth), own) in recordings.iter().zip(truths).zip(&own) {
        let own = &own.with_reference;
        let tax = priced_again(recording, Some(&reference));
        let case = JudgedTax::recorded(own.name.clone(), truth, &tax)?;
        let notes = profile_with(&recording.profile, Some(&reference)).notes;
        let says_so = notes
            .iter()
            .any(|note| note.contains(&reference.host.kernel));
        sound += usize::from(says_so && case.holds_truth() && case.width() > own.width());
        rows.push(
            [
                [own.name.clone(), own.truth_cell()],
                own.cells(),
                case.cells(),
            ]
            .concat(),
        );
    }
    let figure = Figure::cases(sound, rows.len(), 100);
    let target = "wider bounds that hold, and a note";
    report.target(CHECK, target, &figure);
    report.table(
        "Tax on Linux 6.12 by the reference's kernel, in % of CPU time",
        &["Case", "Truth", "From 6.12", "Error", "From 6.1", "Error"],
        rows,
    );
    Ok(())
}
