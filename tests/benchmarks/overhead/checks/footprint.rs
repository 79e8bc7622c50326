//! What mitax takes on an idle host, beside `node_exporter` with its defaults.

use anyhow::Result;
use mitax_harness::{ConfidenceInterval, Figure, Footprint, Guest, GuestProgram, Run};
use serde::Deserialize;

use crate::report::{BenchReport, megabytes, memory_at_most, note};

/// Five minutes are 20 scrape intervals. They fall between the calibrations at 20 and 40 minutes.
const SCRIPT: &str = ". servers.sh; start_mitax; sleep 1300; compare_footprints 20";

#[derive(Deserialize)]
struct ScrapeTiming {
    wall_ns: f64,
}

pub fn check(guest: Guest, report: &mut BenchReport) -> Result<()> {
    let run = guest.with(GuestProgram::NodeExporter).run(SCRIPT)?;
    judge(&run.checked()?, report)
}

pub fn judge(run: &Run, report: &mut BenchReport) -> Result<()> {
    let idle: Vec<Footprint> = run.series("idle")?;
    let percent = idle[1].cpu_share_since(&idle[0]) * 100.0;
    // The sampler's interrupts are charged to no process.
    let growth = run.scrape("after")?.since(&run.scrape("before")?);
    let sampler = growth
        .having("probe", "sampler")
        .sum("mitax_overhead_seconds_total")?;
    let sampler = 100.0 * sampler / idle[1].seconds_since(&idle[0]);
    report.target(
        "an idle host gives mitax 0.05% of a core or less",
        &Figure::at_most(
            percent + sampler,
            0.05,
            format!("{percent:.3}% for the daemon, and {sampler:.3}% for the sampler as exported"),
        ),
    );

    let mitax: Footprint = run.json("mitax.footprint")?;
    let node: Footprint = run.json("node.footprint")?;
    let (ours, theirs) = (megabytes(mitax.resident_kib), megabytes(node.resident_kib));
    report.target(
        "resident memory is 10 MB or less",
        &memory_at_most(ours, 10.0),
    );
    note("node_exporter's", format!("{theirs:.1} MB"));
    report.target(
        "it is less than node_exporter's",
        &memory_at_most(ours, theirs),
    );
    report.target(
        "its peak is 20 MB or less",
        &memory_at_most(megabytes(mitax.peak_kib), 20.0),
    );
    note("the maps", format!("{:.2} MB", mitax.map_bytes / 1e6));

    report.target(
        "a scrape is faster than node_exporter's",
        &scrape_within(run, 1.0)?,
    );
    let (ours, theirs) = (run.scrape("mitax")?, run.scrape("node")?);
    let of_cgroups = ours.sum_by("mitax_cgroup_cpu_seconds_total", "cgroup");
    let of_cgroups: usize = (of_cgroups.keys())
        .map(|name| ours.having("cgroup", name).series.len())
        .sum();
    let series = ours.series.len() - of_cgroups;
    report.target(
        "there are under 1,000 series before cgroups",
        &Figure::at_most(
            series as f64,
            999.0,
            format!("{series}, and node_exporter has {}", theirs.series.len()),
        ),
    );
    Ok(())
}

/// The target is met if a scrape takes at most this `share` of the time of `node_exporter`'s.
pub fn scrape_within(run: &Run, share: f64) -> Result<Figure> {
    let (ours, theirs) = (scrape_ms(run, "mitax")?, scrape_ms(run, "node")?);
    let text = format!("{ours:.2} ms against {theirs:.2}");
    Ok(Figure::at_most(ours.mean, share * theirs.mean, text))
}

fn scrape_ms(run: &Run, server: &str) -> Result<ConfidenceInterval> {
    let requests: Vec<ScrapeTiming> = run.series(&format!("{server}.scrapes"))?;
    ConfidenceInterval::of(requests.iter().map(|request| request.wall_ns / 1e6))
}
