//! What clients can make the daemon spend.

use anyhow::Result;
use mitax_harness::{Figure, Footprint, Guest};

use crate::report::{BenchReport, megabytes, memory_at_most, note};

/// The manual states 256 connections of 64 KiB.
const MOST_HELD_MEGABYTES: f64 = 256.0 * 64.0 * 1024.0 / 1e6;
const BUDGET_PERCENT: f64 = 0.5;

pub fn check(guest: &Guest, report: &mut BenchReport) -> Result<()> {
    let run = guest
        .run(include_str!("../scripts/serving.sh"))?
        .checked()?;
    let ends: Vec<Footprint> = run.series("ends")?;
    let services = (run.scrape("services")?).sum_by("mitax_cgroup_cpu_seconds_total", "cgroup");
    let [unasked, asked] = [1, 2].map(|end| ends[end].cpu_share_since(&ends[end - 1]) * 100.0);
    note(
        &format!("{} services", services.len()),
        format!("{unasked:.2}% of a core, and {asked:.2}% with a request a second"),
    );
    let [before, during, after] = [2, 3, 4].map(|end| megabytes(ends[end].resident_kib));
    report.target(
        "600 clients that never read hold little memory",
        &memory_at_most(during - before, MOST_HELD_MEGABYTES),
    );
    let kept = after - before;
    report.target(
        "it comes back",
        &Figure::at_most(kept, 1.0, format!("{kept:+.1} MB")),
    );
    let watched = ends[5].cpu_share_since(&ends[4]) * 100.0;
    let unwatched = ends[4].cpu_share_since(&run.json("unwatched")?) * 100.0;
    report.target(
        "with the page open, the daemon stays inside the budget",
        &Figure::at_most(
            watched,
            BUDGET_PERCENT,
            format!("{watched:.2}% of a core, and {unwatched:.2}% in the minute before"),
        ),
    );
    Ok(())
}
