//! All of mitax, as a loop that has the only CPU feels it. Idle time cannot hide any of the cost.

use anyhow::Result;
use mitax_harness::{ConfidenceInterval, Figure, Footprint, Guest, Run, WorkloadTally};

use crate::report::{BenchReport, note};

pub fn check(
    guest: &Guest,
    seconds: u32,
    idle_threads: u32,
    report: &mut BenchReport,
) -> Result<()> {
    let script = include_str!("../scripts/slowdown.sh");
    let run = guest.run(&format!(
        "DURATION={seconds} THREADS={idle_threads}\n{script}"
    ))?;
    let run = run.checked()?;

    let (none, mitax) = (operation_ns(&run, "none")?, operation_ns(&run, "mitax")?);
    let percent = mitax.minus(none).over(none).times(100.0);
    report.target(
        "the loop slows by 0.25% or less",
        &Figure::at_most(
            percent.mean,
            0.25,
            format!("{percent:.3}% over its first {seconds} s"),
        ),
    );

    let growth = run.scrape("after")?.since(&run.scrape("before")?);
    let busy_ns = growth.sum("mitax_cpu_busy_seconds_total")? * 1e9;
    let counted = growth
        .having("cause", "syscall")
        .sum("mitax_kernel_entries_total")?;
    // The scrapes are up to an interval behind the loop, so both are taken for as much busy time.
    let error = counted * mitax.mean / busy_ns - 1.0;
    report.target("its count is within 5%", &Figure::error_within(error, 5.0));
    let to_percent = 100.0 / growth.sum("mitax_cpu_busy_seconds_total")?;
    let exported = growth.sum("mitax_overhead_seconds_total")? * to_percent;
    let error = exported / percent.mean - 1.0;
    report.target(
        "the exported overhead is within 25% of that",
        &Figure::error_within(error, 25.0),
    );
    note("exported", format!("{exported:.3}%"));
    for (part, seconds) in growth.sum_by("mitax_overhead_seconds_total", "probe") {
        note(&part, format!("{:.3}%", seconds * to_percent));
    }

    let start_up = run.json::<Footprint>("started")?.cpu_ns / 1e9;
    report.target(
        "start-up takes one CPU-second or less",
        &Figure::at_most(start_up, 1.0, format!("{start_up:.2} s")),
    );
    Ok(())
}

fn operation_ns(run: &Run, file: &str) -> Result<ConfidenceInterval> {
    let tallies: Vec<WorkloadTally> = run.series(file)?;
    ConfidenceInterval::of(
        (tallies.iter()).map(|tally| tally.wall_ns as f64 / tally.operations as f64),
    )
}
