//! What each monitor does to a workload, as a ratio to no monitor in the same boot.

use anyhow::Result;
use mitax_harness::{ConfidenceInterval, Figure, Guest, GuestProgram, Run, WorkloadTally};

use crate::report::{BenchReport, note};

const MONITORS: [(&str, &str); 4] = [
    ("mitax", "mitax run"),
    ("exact", "mitax record --exact"),
    ("syscount", "syscount -L"),
    ("bpftrace", "bpftrace"),
];

pub fn check(guest: Guest, report: &mut BenchReport) -> Result<()> {
    let programs = [
        GuestProgram::Redis,
        GuestProgram::Bpftrace,
        GuestProgram::Syscount,
    ];
    let guest = programs.into_iter().fold(guest, Guest::with);
    let run = guest
        .memory_mib(2048)
        .run(include_str!("../scripts/peers.sh"))?;
    let run = run.checked()?;

    for workload in ["getpid", "pipe", "redis"] {
        let none = operation_ns(&run, "none", workload)?;
        note(&format!("{workload}, no monitor"), format!("{none:.1} ns"));
        for (monitor, title) in MONITORS {
            let ratio = operation_ns(&run, monitor, workload)?.over(none);
            note(&format!("{workload}, {title}"), format!("× {ratio:.4}"));
        }
    }

    let none = operation_ns(&run, "none", "getpid")?;
    let ours = operation_ns(&run, "exact", "getpid")?.minus(none);
    let theirs = operation_ns(&run, "syscount", "getpid")?.minus(none);
    let ratio = ours.over(theirs);
    report.target(
        "a syscall in a window costs at most half of what syscount adds",
        &Figure::at_most(
            ratio.mean,
            0.5,
            format!("{ratio:.2} ({ours} ns against {theirs})"),
        ),
    );
    Ok(())
}

fn operation_ns(run: &Run, monitor: &str, workload: &str) -> Result<ConfidenceInterval> {
    let file = format!("{monitor}.{workload}");
    if workload == "redis" {
        let per_second: Vec<f64> = run.series(&file)?;
        return ConfidenceInterval::of(per_second.iter().map(|rate| 1e9 / rate));
    }
    let tallies: Vec<WorkloadTally> = run.series(&file)?;
    ConfidenceInterval::of(
        (tallies.iter()).map(|tally| tally.wall_ns as f64 / tally.operations as f64),
    )
}
