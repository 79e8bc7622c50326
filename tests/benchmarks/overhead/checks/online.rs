//! How the cost and the bounds grow with the CPUs that are online.
//!
//! The emulator runs one CPU at a time on one clock, so any time that spans two of them is too long.
//! The load therefore stays on one, and the figures are mitax's own CPU time, memory and descriptors.

use anyhow::{Context, Result, ensure};
use mitax_harness::{Figure, Footprint, Guest, Run};
use rayon::prelude::*;
use serde_json::Value;

use crate::report::{BenchReport, megabytes, memory_at_most, note};

const LARGEST_HOST: f64 = 512.0;
const BUDGET_PERCENT: f64 = 0.5;
const BUDGETED: &str = "mitax_overhead_budgeted_seconds_total";
/// How much more of the program's own pages one run may have touched than another.
const MEMORY_NOISE_MEGABYTES: f64 = 0.5;
/// The script's pace of 100 in each millisecond.
const SYSCALLS_PER_SECOND: f64 = 1e5;
const RECORDED_SYSCALLS: f64 = 2e6;
/// Both scrapes follow a publication, so that the metrics cover the time between them.
const SCRIPT: &str = "
    . daemon.sh
    in_service web taskset 1 workload getpid 900s --pace 100 >/dev/null &
    start_mitax
    await_publication
    scrape before
    footprint ends
    sleep 59
    await_publication
    footprint ends
    scrape after
    stop_mitax
    killall workload
    ulimit -Sn 128
    mitax record --output /out/recording.json -- taskset 1 workload getpid 2000000 >/dev/null";

#[derive(Clone, Copy)]
struct DaemonCost {
    cpus: f64,
    budgeted_percent: f64,
    windows_percent: f64,
    megabytes: f64,
    /// Of the bounds, in points of CPU time. The estimate rests on too few samples to divide by.
    width: f64,
    descriptors: f64,
}

/// Each number of CPUs has results of its own, so that a run of only some is still compared.
pub fn check(guest: &Guest, name: &str, counts: &[u32], report: &mut BenchReport) {
    let mut counts = counts.to_vec();
    counts.sort_unstable();
    counts.dedup();
    // The largest goes first, since it takes as long as the others together.
    let runs: Vec<_> = (counts.par_iter().rev().with_max_len(1))
        .map(|&cpus| (cpus, measure(guest, cpus)))
        .collect();
    let mut costs = Vec::new();
    for (cpus, run) in runs.into_iter().rev() {
        report.check(&format!("{name}, with {cpus} online"), |report| {
            let run = run?;
            costs.push(cost(&run, cpus, report)?);
            judge_recording(&run, report)
        });
    }
    let list: Vec<_> = counts.iter().map(u32::to_string).collect();
    report.check(&format!("{name} --cpus {}", list.join(",")), |report| {
        ensure!(costs.len() == counts.len(), "a boot gave no figures");
        compare(&costs, report);
        Ok(())
    });
}

fn compare(costs: &[DaemonCost], report: &mut BenchReport) {
    let [fewest, .., most] = *costs else { return };
    if let Some(many) = costs[1..].iter().find(|it| it.cpus >= 64.0) {
        let text = format!("{:.1} against {:.1} points", many.width, fewest.width);
        report.target(
            &format!(
                "the bounds at {} CPUs are no wider than at {}",
                many.cpus, fewest.cpus
            ),
            &Figure::at_most(many.width / fewest.width, 1.0, text),
        );
    }
    for pair in costs[1..].windows(2) {
        judge_growth(fewest, pair[0], pair[1], report);
    }
    let fewer = costs[costs.len() - 2];
    let beyond = |figure: fn(DaemonCost) -> f64| {
        let each = (figure(most) - figure(fewer)).max(0.0) / (most.cpus - fewer.cpus);
        figure(most) + each * (LARGEST_HOST - most.cpus)
    };
    report.target(
        "512 CPUs would take 40 MB or less",
        &memory_at_most(beyond(|it| it.megabytes), 40.0),
    );
    let unthinned = beyond(|it| it.budgeted_percent);
    report.target(
        "512 CPUs would be inside the budget without thinning out the windows",
        &Figure::at_most(
            unthinned,
            BUDGET_PERCENT,
            format!("{unthinned:.2}% of a CPU"),
        ),
    );
    note(
        "their open files",
        format!("{:.0}", beyond(|it| it.descriptors)),
    );
}

fn judge_growth(fewest: DaemonCost, fewer: DaemonCost, more: DaemonCost, report: &mut BenchReport) {
    let step = format!("from {} to {} CPUs", fewer.cpus, more.cpus);
    let times = more.cpus / fewer.cpus;
    let windows = more.windows_percent / fewer.windows_percent;
    report.target(
        &format!("{step}, the windows' cost grows at most linearly"),
        &Figure::at_most(windows, times, format!("× {windows:.1}")),
    );
    // What one CPU takes is mostly the program, and would hide any growth.
    let [at_fewer, at_more] = [fewer, more].map(|it| it.megabytes - fewest.megabytes);
    let allowed = times * at_fewer.max(MEMORY_NOISE_MEGABYTES);
    report.target(
        &format!("{step}, memory grows at most linearly"),
        &Figure::at_most(
            at_more,
            allowed,
            format!("{at_fewer:+.1} MB, then {at_more:+.1} MB"),
        ),
    );
}

fn measure(guest: &Guest, cpus: u32) -> Result<Run> {
    // Those that wait their turn to start would spin, on the one thread that runs them all.
    let guest = guest.clone().cpus(cpus).flags("cpuhp.parallel=0");
    guest.memory_mib(2048).run(SCRIPT)?.checked()
}

fn cost(run: &Run, cpus: u32, report: &mut BenchReport) -> Result<DaemonCost> {
    let ends: Vec<Footprint> = run.series("ends")?;
    let span = run.scrape("after")?.since(&run.scrape("before")?);
    let seconds = ends[1].seconds_since(&ends[0]);
    let windows = span
        .having("probe", "windows")
        .sum("mitax_overhead_seconds_total")?;
    let width =
        span.sum("mitax_tax_upper_seconds_total")? - span.sum("mitax_tax_lower_seconds_total")?;
    let cost = DaemonCost {
        cpus: cpus.into(),
        budgeted_percent: 100.0 * span.sum(BUDGETED)? / seconds,
        windows_percent: 100.0 * windows / seconds,
        megabytes: megabytes(ends[1].resident_kib) + ends[1].map_bytes / 1e6,
        descriptors: ends[1].descriptors.into(),
        width: 100.0 * width / span.sum("mitax_cpu_busy_seconds_total")?,
    };
    let percent = cost.budgeted_percent;
    report.target(
        "the busiest CPU is inside the budget",
        &Figure::at_most(percent, BUDGET_PERCENT, format!("{percent:.3}%")),
    );
    let syscalls = span
        .having("cause", "syscall")
        .sum("mitax_kernel_entries_total")?;
    let error = syscalls / seconds / SYSCALLS_PER_SECOND - 1.0;
    report.target(
        "the daemon counts within 10%",
        &Figure::error_within(error, 10.0),
    );
    note(
        &format!("{cpus} online"),
        format!(
            "{:.3}% of a CPU, {:.3}% for windows, {:.1} MB with the maps, bounds {:.1} points wide",
            cost.budgeted_percent, cost.windows_percent, cost.megabytes, cost.width
        ),
    );
    Ok(cost)
}

fn judge_recording(run: &Run, report: &mut BenchReport) -> Result<()> {
    let recording: Value = run.json("recording.json")?;
    let recorded = |field: &str| {
        let figure = recording.pointer(&format!("/runs/0/{field}"));
        figure
            .and_then(Value::as_f64)
            .context("the recording lacks a figure")
    };
    let to_percent = 100.0 / recorded("cpu_seconds")?;
    let error = recorded("events/syscalls")? / RECORDED_SYSCALLS - 1.0;
    report.target(
        "`record` counts within 10%",
        &Figure::error_within(error, 10.0),
    );
    let has_lost = run.stderr.contains("overflowed");
    report.target(
        "with 128 open files, it loses no samples",
        &Figure::yes_or_no(!has_lost, if has_lost { "some lost" } else { "none lost" }),
    );
    note(
        "its tax",
        format!(
            "{:.1}% ({:.1} to {:.1})",
            recorded("tax/seconds")? * to_percent,
            recorded("tax/lower_seconds")? * to_percent,
            recorded("tax/upper_seconds")? * to_percent,
        ),
    );
    Ok(())
}
