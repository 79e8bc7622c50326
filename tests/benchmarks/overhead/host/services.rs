//! All that mitax costs with 200 busy services and an open page.

use anyhow::Result;
use mitax_harness::{Figure, Footprint, Run};

use crate::checks::footprint::scrape_within;
use crate::report::{BenchReport, megabytes, note};

pub fn judge(run: &Run, report: &mut BenchReport) -> Result<()> {
    let ends: Vec<Footprint> = run.series("ends")?;
    let to_percent = 100.0 / ends[1].seconds_since(&ends[0]);
    let after = run.scrape("after")?;
    let growth = after.since(&run.scrape("before")?);
    let part = |probe| (growth.having("probe", probe)).sum("mitax_overhead_seconds_total");
    let budgeted = growth.sum("mitax_overhead_budgeted_seconds_total")?;

    // The kernel charges the probes and the sampler to no process of mitax's. The busiest CPU has
    // what the budget counts of them, and at least an even share.
    let daemon = part("daemon")?;
    let in_kernel = growth.sum("mitax_overhead_seconds_total")? - daemon - part("calibration")?;
    let busiest = (budgeted - daemon).max(in_kernel / run.json::<f64>("cpus")?) * to_percent;
    let processes = 100.0 * ends[1].cpu_share_since(&ends[0]);
    let total = processes + busiest;
    let budget = 100.0 * after.sum("mitax_overhead_budget_ratio")?;
    let text = format!(
        "{total:.3}% of a CPU: {processes:.3}% for its processes, {busiest:.3}% for the probes and the sampler"
    );
    report.target(
        "mitax stays inside the budget",
        &Figure::at_most(total, budget, text),
    );

    report.target(
        "a scrape takes under a tenth of node_exporter's time",
        &scrape_within(run, 0.1)?,
    );

    note(
        "by its own account",
        format!("{:.3}%", budgeted * to_percent),
    );
    let listed = after.sum_by("mitax_cgroup_cpu_seconds_total", "cgroup");
    note("services listed", listed.len());
    note(
        "resident",
        format!("{:.1} MB", megabytes(ends[1].resident_kib)),
    );
    Ok(())
}
