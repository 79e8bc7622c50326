//! How the cost and the bounds grow with the CPUs that are online.
//!
//! The emulator runs one CPU at a time on one clock, so any time that spans two of them is too long.
//! The load therefore stays on one, and the figures are mitax's own CPU time, memory and descriptors.

use anyhow::{Context, Result};
use mitax_lab::{Footprint, Guest, Run};
use rayon::prelude::*;
use serde_json::Value;

use crate::report::{Report, megabytes, note};

/// The last takes the emulator six minutes just to boot.
const COUNTS: [u32; 4] = [1, 16, 64, 128];
const LARGEST_HOST: f64 = 512.0;
const BUDGET_PERCENT: f64 = 0.5;
const BUDGETED: &str = "mitax_overhead_budgeted_seconds_total";
/// How much more of the program's own pages one run may have touched than another.
const MEMORY_NOISE_MEGABYTES: f64 = 0.5;
/// The script's pace of 100 in each millisecond.
const SYSCALLS_PER_SECOND: f64 = 1e5;
const RECORDED_SYSCALLS: f64 = 2e6;
const SCRIPT: &str = "
    . daemon.sh
    in_service web taskset 1 workload getpid 900s --pace 100 >/dev/null &
    start_mitax
    sleep 10
    scrape started
    footprint watchful
    sleep 100
    footprint watchful
    scrape watched
    sleep 20
    scrape before
    footprint ends
    sleep 120
    footprint ends
    scrape after
    stop_mitax
    killall workload
    ulimit -Sn 128
    mitax record --output /out/recording.json -- taskset 1 workload getpid 2000000 >/dev/null";

#[derive(Clone, Copy)]
struct Cost {
    cpus: f64,
    budgeted_percent: f64,
    windows_percent: f64,
    megabytes: f64,
    /// Of the bounds, in points of CPU time. The estimate rests on too few samples to divide by.
    width: f64,
    descriptors: f64,
}

pub fn check(guest: &Guest, report: &mut Report) -> Result<()> {
    // The largest first, since it takes as long as the others together.
    let largest_first: Vec<_> = COUNTS.into_iter().rev().collect();
    let runs: Vec<_> = (largest_first.par_iter().with_max_len(1))
        .map(|&cpus| (cpus, measure(guest, cpus)))
        .collect();
    let costs = (runs.into_iter().rev())
        .map(|(cpus, run)| cost(&run?, cpus, report))
        .collect::<Result<Vec<_>>>()?;
    let (one, many, most) = (costs[0], costs[2], costs[3]);
    let worst = costs
        .iter()
        .map(|it| it.budgeted_percent)
        .fold(0.0, f64::max);
    report.target(
        worst <= BUDGET_PERCENT,
        "the busiest CPU is inside the budget",
        format!("{worst:.3}% at most"),
    );
    report.target(
        many.width <= one.width,
        "the bounds at 64 CPUs are no wider than at 1",
        format!("{:.1} against {:.1} points", many.width, one.width),
    );
    for pair in costs[1..].windows(2) {
        judge_growth(one, pair[0], pair[1], report);
    }
    let beyond = |figure: fn(Cost) -> f64| {
        let each = (figure(most) - figure(many)).max(0.0) / (most.cpus - many.cpus);
        figure(most) + each * (LARGEST_HOST - most.cpus)
    };
    let resident = beyond(|it| it.megabytes);
    report.target(
        resident <= 40.0,
        "512 CPUs would take 40 MB or less",
        format!("{resident:.1} MB"),
    );
    let unthinned = beyond(|it| it.budgeted_percent);
    report.target(
        unthinned <= BUDGET_PERCENT,
        "they would be inside the budget without thinning out the windows",
        format!("{unthinned:.2}% of a CPU"),
    );
    note(
        "their open files",
        format!("{:.0}", beyond(|it| it.descriptors)),
    );
    Ok(())
}

fn judge_growth(one: Cost, fewer: Cost, more: Cost, report: &mut Report) {
    let windows = more.windows_percent / fewer.windows_percent;
    // What one CPU takes is mostly the program, and would hide any growth.
    let [at_fewer, at_more] = [fewer, more].map(|it| it.megabytes - one.megabytes);
    let times = more.cpus / fewer.cpus;
    report.target(
        windows <= times && at_more <= times * at_fewer.max(MEMORY_NOISE_MEGABYTES),
        &format!(
            "from {} to {} CPUs, the cost grows at most linearly",
            fewer.cpus, more.cpus
        ),
        format!("windows × {windows:.1}; {at_fewer:+.1} MB, then {at_more:+.1} MB"),
    );
}

/// After start-up the sampler runs at its full rate, as it does beside one saturated CPU.
fn judge_watchful(run: &Run, report: &mut Report) -> Result<()> {
    let ends: Vec<Footprint> = run.series("watchful")?;
    let span = run.scrape("watched")?.since(&run.scrape("started")?);
    let percent = 100.0 * span.sum(BUDGETED)? / ends[1].seconds_since(&ends[0]);
    report.target(
        percent <= BUDGET_PERCENT,
        "the busiest CPU is inside the budget while mitax watches closely",
        format!("{percent:.3}%"),
    );
    Ok(())
}

fn measure(guest: &Guest, cpus: u32) -> Result<Run> {
    // Those that wait their turn to start would spin, on the one thread that runs them all.
    let guest = guest.clone().cpus(cpus).flags("cpuhp.parallel=0");
    guest.memory_mib(2048).run(SCRIPT)?.checked()
}

fn cost(run: &Run, cpus: u32, report: &mut Report) -> Result<Cost> {
    let ends: Vec<Footprint> = run.series("ends")?;
    let span = run.scrape("after")?.since(&run.scrape("before")?);
    let seconds = ends[1].seconds_since(&ends[0]);
    let windows = span
        .having("probe", "windows")
        .sum("mitax_overhead_seconds_total")?;
    let width =
        span.sum("mitax_tax_upper_seconds_total")? - span.sum("mitax_tax_lower_seconds_total")?;
    let cost = Cost {
        cpus: cpus.into(),
        budgeted_percent: 100.0 * span.sum(BUDGETED)? / seconds,
        windows_percent: 100.0 * windows / seconds,
        megabytes: megabytes(ends[1].resident_kib) + ends[1].map_bytes / 1e6,
        descriptors: ends[1].descriptors.into(),
        width: 100.0 * width / span.sum("mitax_cpu_busy_seconds_total")?,
    };
    judge_watchful(run, report)?;
    let syscalls = span
        .having("cause", "syscall")
        .sum("mitax_kernel_entries_total")?;
    let rate = syscalls / seconds;
    report.target(
        (rate / SYSCALLS_PER_SECOND - 1.0).abs() <= 0.1,
        "the calm daemon counts within 10%",
        format!("{rate:.0} of {SYSCALLS_PER_SECOND} syscalls a second"),
    );
    note(
        &format!("{cpus} online"),
        format!(
            "{:.3}% of a CPU, {:.3}% for windows, {:.1} MB with the maps, bounds {:.1} points wide",
            cost.budgeted_percent, cost.windows_percent, cost.megabytes, cost.width
        ),
    );
    let recording: Value = run.json("recording.json")?;
    let recorded = |field: &str| {
        let figure = recording.pointer(&format!("/runs/0/{field}"));
        figure
            .and_then(Value::as_f64)
            .context("the recording lacks a figure")
    };
    let to_percent = 100.0 / recorded("cpu_seconds")?;
    let (syscalls, has_lost) = (
        recorded("events/syscalls")?,
        run.stderr.contains("overflowed"),
    );
    report.target(
        !has_lost && (syscalls / RECORDED_SYSCALLS - 1.0).abs() <= 0.1,
        "`record` with 128 open files loses no samples, and counts within 10%",
        format!(
            "{:.1}% ({:.1} to {:.1}), from {syscalls:.0} of {RECORDED_SYSCALLS} syscalls{}",
            recorded("tax/seconds")? * to_percent,
            recorded("tax/lower_seconds")? * to_percent,
            recorded("tax/upper_seconds")? * to_percent,
            if has_lost { ", with samples lost" } else { "" }
        ),
    );
    Ok(cost)
}
