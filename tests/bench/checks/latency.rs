//! The tail latency of Redis at a fixed request rate.

use anyhow::Result;
use mitax_lab::{Guest, Interval, Program, Run};
use serde::Deserialize;

use crate::report::{Report, note};

/// One round of `meter redis`.
#[derive(Deserialize)]
struct Round {
    #[serde(rename = "p99_ns")]
    p99: f64,
    #[serde(rename = "p999_ns")]
    p999: f64,
    #[serde(rename = "longest_ns")]
    longest: f64,
}

pub fn check(guest: Guest, report: &mut Report) -> Result<()> {
    let guest = guest.with(Program::Redis);
    let run = guest.run(include_str!("../scripts/latency.sh"))?;
    judge(&run.checked()?, report)
}

pub fn judge(run: &Run, report: &mut Report) -> Result<()> {
    judge_quantile(run, "p99", |round| round.p99, report)?;
    judge_quantile(run, "p99.9", |round| round.p999, report)?;
    for (file, when) in [
        ("none", "with no monitor"),
        ("mitax", "with windows attaching"),
        ("start-up", "during start-up and calibration"),
    ] {
        let rounds: Vec<Round> = run.series(file)?;
        let longest = rounds.iter().map(|round| round.longest).fold(0.0, f64::max);
        note(
            &format!("longest stall {when}"),
            format!("{:.2} ms", longest / 1e6),
        );
    }
    Ok(())
}

fn judge_quantile(
    run: &Run,
    name: &str,
    quantile: fn(&Round) -> f64,
    report: &mut Report,
) -> Result<()> {
    let microseconds = |file| {
        let rounds: Vec<Round> = run.series(file)?;
        Interval::of(rounds.iter().map(|round| quantile(round) / 1e3))
    };
    let (none, mitax) = (microseconds("none")?, microseconds("mitax")?);
    report.target(
        mitax.mean <= none.mean * 1.1,
        &format!("{name} is within 10% of no monitor"),
        format!("{mitax:.1} µs against {none:.1}"),
    );
    Ok(())
}
