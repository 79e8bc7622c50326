//! The rates and durations that the page shows for real servers, against what `perf` measures.

use anyhow::{Result, bail};
use mitax_harness::{Figure, Run};
use mitax_model::tax::Occurrence;
use serde::Deserialize;

use super::live::LiveJson;
use crate::judge::report::{AccuracyReport, signed_percent};

const SECONDS: f64 = 55.0;
const HERTZ: f64 = 199.0;
const SERVERS: [&str; 2] = ["redis", "postgres"];
const MAX_ERROR_PERCENT: f64 = 15.0;
/// A sample inside a syscall has one of these in a frame's name, on x86-64 and on arm64.
const SYSCALL_FRAMES: [&str; 2] = ["entry_SYSCALL_64", "el0_svc"];

/// This is one line of `perf stat --json-output`.
#[derive(Deserialize)]
struct PerfCounter {
    #[serde(rename = "counter-value")]
    value: String,
}

pub fn script() -> String {
    format!(
        "DURATION={SECONDS} HERTZ={HERTZ}\n{}",
        include_str!("latencies.sh")
    )
}

pub fn judge(run: &Run, report: &mut AccuracyReport) -> Result<()> {
    let mut rows = Vec::new();
    for server in SERVERS {
        for (name, by_mitax, by_perf) in figures(run, server)? {
            let (name, error) = (format!("{name}, {server}"), by_mitax / by_perf - 1.0);
            let figure = |it: f64| format!("{it:.2}");
            rows.push(vec![
                name.clone(),
                figure(by_perf),
                figure(by_mitax),
                signed_percent(error),
            ]);
            report.target(
                &name,
                &format!("within {MAX_ERROR_PERCENT}%"),
                &Figure::error_within(error, MAX_ERROR_PERCENT),
            );
        }
    }
    report.table("Against perf", &["Figure", "perf", "mitax", "Error"], rows);
    Ok(())
}

/// Returns the name of each figure, with mitax's value and perf's.
fn figures(run: &Run, server: &str) -> Result<[(&'static str, f64, f64); 5]> {
    let live: LiveJson = run.json(&format!("{server}-live.json"))?;
    let activity = &live.service(server)?.activity;
    let rate = |it| Some(activity.get(it).per_second?.value);
    let micros = |it| Some(activity.get(it).seconds?.value * 1e6);

    let counters: Vec<PerfCounter> = run.series(&format!("{server}-counts.jsonl"))?;
    let counts: Vec<f64> =
        (counters.iter().map(|it| it.value.parse())).collect::<Result<_, _>>()?;
    let [syscalls, switches, sleeps] = counts[..] else {
        bail!("perf gave {counts:?}");
    };
    let stacks = run.text(&format!("{server}-stacks.txt"))?.trim();
    // The time that perf takes to count a syscall is no part of that syscall.
    let stacks = || {
        stacks
            .split("\n\n")
            .filter(|it| !it.contains("perf_trace_"))
    };
    let is_in_syscall = |stack: &&str| SYSCALL_FRAMES.iter().any(|it| stack.contains(it));
    let [in_all, in_syscalls] = [stacks().count(), stacks().filter(is_in_syscall).count()]
        .map(|samples| samples as f64 * 1e6 / HERTZ);

    let figures = [
        (
            "Syscalls a second",
            rate(Occurrence::Syscall),
            syscalls / SECONDS,
        ),
        (
            "Context switches a second",
            rate(Occurrence::ContextSwitch),
            switches / SECONDS,
        ),
        (
            "Wake-ups a second",
            rate(Occurrence::WakeUp),
            sleeps / SECONDS,
        ),
        (
            "Microseconds of a syscall",
            micros(Occurrence::Syscall),
            in_syscalls / syscalls,
        ),
        (
            "Microseconds of a wake-up",
            micros(Occurrence::WakeUp),
            in_all / sleeps,
        ),
    ];
    Ok(figures.map(|(name, by_mitax, by_perf)| (name, by_mitax.unwrap_or(f64::NAN), by_perf)))
}
