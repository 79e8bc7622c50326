//! Warns of what else could explain a difference, or hide one.

use super::{MeasuredSeries, Side};
use crate::host::Host;
use crate::mechanism::Mechanism;
use crate::tax::{Recording, WHOLE_HOST};

pub const WORKLOAD_DIFFERS: &str = "The workload differs as well, and may be the cause";

const UNEQUAL_WORK: &str = "Each side is a stretch of time, and a faster service may have done more \
    in it. Divide by the requests that each side served.";

type HostFact = fn(&Host) -> Option<String>;

const FACTS: [(&str, HostFact); 5] = [
    ("CPU", |host| {
        Some(format!("{} ({})", host.cpu_model, host.cpu_id))
    }),
    ("kernel", |host| {
        Some(format!("{} {}", host.kernel, host.kernel_build))
    }),
    ("microcode", |host| host.microcode.clone()),
    ("SMT setting", |host| host.smt.clone()),
    ("hypervisor", |host| host.hypervisor.clone()),
];

pub fn about_sides(before: &Side, after: &Side) -> Vec<String> {
    let mut warnings = [&before.warnings[..], &after.warnings].concat();
    if let (Some(old), Some(new)) = (&before.source.host, &after.source.host) {
        for (what, fact) in FACTS.iter().filter(|(_, fact)| fact(old) != fact(new)) {
            let [old, new] = [old, new].map(|it| fact(it).unwrap_or_else(|| "none".to_owned()));
            let (old, new) = (old.trim(), new.trim());
            warnings.push(format!(
                "The {what} differs as well, and may be the cause: {old} before, {new} after."
            ));
        }
    }
    if let (Some(old), Some(new)) = (&before.source.subject, &after.source.subject)
        && (old != new || before.command != after.command)
    {
        warnings.push(about_workloads(old, new));
    }
    let is_running_service = |side: &Side| {
        side.command.is_empty()
            && side
                .source
                .subject
                .as_ref()
                .is_some_and(|it| it != WHOLE_HOST)
    };
    if is_running_service(before) && is_running_service(after) {
        warnings.push(UNEQUAL_WORK.to_owned());
    }
    for side in [before, after] {
        let names = Mechanism::list(side.taxed.iter().flat_map(|(bill, _)| &bill.unpriced));
        if !names.is_empty() {
            let name = &side.source.name;
            warnings.push(format!(
                "The tax of {name} leaves out the unpriced {names}."
            ));
        }
    }
    warnings
}

pub fn about_workloads(before: &str, after: &str) -> String {
    if before == after {
        format!("{WORKLOAD_DIFFERS}: {before} had other arguments.")
    } else {
        format!("{WORKLOAD_DIFFERS}: {before} before, {after} after.")
    }
}

pub fn about_recording(name: &str, recording: &Recording) -> Vec<String> {
    let all = recording.runs.len();
    let failed = recording.failed_runs();
    let fate = if failed == all { "used" } else { "left out" };
    let failures = format!("In {name}, {failed} of {all} runs failed. They are {fate}.");
    let exact = format!("{name} was recorded with --exact, and its wall time has the probes' too.");
    [(failed > 0, failures), (recording.exact, exact)]
        .into_iter()
        .filter_map(|(applies, warning)| applies.then_some(warning))
        .collect()
}

/// A spreadsheet may have changed the case, but MB/s and Mb/s are not the same.
pub fn about_units(old: &MeasuredSeries, new: &MeasuredSeries) -> Option<String> {
    let (name, before, after) = (&old.name, old.unit.as_ref()?, new.unit.as_ref()?);
    (before != after).then(|| format!("For {name}, {before} and {after} are taken as one unit."))
}
