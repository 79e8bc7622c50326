//! The tail latency of Redis at a fixed request rate.

use anyhow::{Result, ensure};
use mitax_harness::{ConfidenceInterval, Figure, Guest, GuestProgram, Run};
use serde::Deserialize;

use crate::report::{BenchReport, note};

/// Other load that delays Redis by more than this would hide whatever mitax adds.
const MAX_QUIET_MICROSECONDS: f64 = 10_000.0;

/// One round of `meter redis`.
#[derive(Deserialize)]
struct LatencyRound {
    #[serde(rename = "p99_ns")]
    p99: f64,
    #[serde(rename = "p999_ns")]
    p999: f64,
    #[serde(rename = "longest_ns")]
    longest: f64,
}

pub fn check(guest: Guest, report: &mut BenchReport) -> Result<()> {
    let guest = guest.with(GuestProgram::Redis);
    let run = guest.run(include_str!("../scripts/latency.sh"))?;
    let run = run.checked()?;
    judge(&run, "steady", report)?;
    note_longest(&run, "start-up", "during start-up and calibration")
}

/// Compares the rounds in the files `mitax-LOAD` and `none-LOAD`.
pub fn judge(run: &Run, load: &str, report: &mut BenchReport) -> Result<()> {
    judge_quantile(run, load, "p99", |round| round.p99, report)?;
    judge_quantile(run, load, "p99.9", |round| round.p999, report)?;
    note_longest(run, &format!("none-{load}"), "with no monitor")?;
    note_longest(run, &format!("mitax-{load}"), "with mitax")
}

fn note_longest(run: &Run, file: &str, when: &str) -> Result<()> {
    let rounds: Vec<LatencyRound> = run.series(file)?;
    let longest = rounds.iter().map(|round| round.longest).fold(0.0, f64::max);
    note(
        &format!("longest stall {when}"),
        format!("{:.2} ms", longest / 1e6),
    );
    Ok(())
}

fn judge_quantile(
    run: &Run,
    load: &str,
    name: &str,
    quantile: fn(&LatencyRound) -> f64,
    report: &mut BenchReport,
) -> Result<()> {
    let microseconds = |monitor| {
        let rounds: Vec<LatencyRound> = run.series(&format!("{monitor}-{load}"))?;
        ConfidenceInterval::of(rounds.iter().map(|round| quantile(round) / 1e3))
    };
    let (none, mitax) = (microseconds("none")?, microseconds("mitax")?);
    ensure!(
        none.mean <= MAX_QUIET_MICROSECONDS,
        "{name} is {none} µs with no monitor, so the machine is too busy to judge"
    );
    let rise = 100.0 * (mitax.mean / none.mean - 1.0);
    report.target(
        &format!("{load} {name} is within 10% of no monitor"),
        &Figure::at_most(
            rise,
            10.0,
            format!("{rise:+.0}%, {mitax} µs against {none}"),
        ),
    );
    Ok(())
}
