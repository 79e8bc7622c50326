//! Whether the figures on this machine's own kernel are narrow and steady, and reach the whole entry.

use anyhow::{Context, Result};
use mitax_harness::{Figure, Run, Timing};
use mitax_model::assumptions::UNMITIGATED_SYSCALL_CYCLES;
use mitax_model::stored::RecordingFile;
use mitax_model::tax::Recording;
use statrs::statistics::{Data, Median};

use super::live::LiveJson;
use crate::judge::report::AccuracyReport;

const RECORDINGS: usize = 5;
const SYSCALLS: f64 = 4e6;
const RECORDED_WORK: [&str; 4] = ["stat", "socket", "find", "getpid"];
const SERVICES: [&str; 3] = ["stat", "socket", "redis"];

pub fn script() -> String {
    format!(
        "RECORDINGS={RECORDINGS} SYSCALLS={SYSCALLS}\n{}",
        include_str!("prices.sh")
    )
}

pub fn judge(run: &Run, report: &mut AccuracyReport) -> Result<()> {
    for work in RECORDED_WORK {
        let share = |recording: &Recording| Some(recording.bill().share()?.value * 100.0);
        let shares: Option<Vec<f64>> = recordings(run, work)?.iter().map(share).collect();
        let shares = shares.context("a recording has no tax")?;
        let [least, most] =
            [f64::min, f64::max].map(|pick| shares.iter().copied().fold(f64::NAN, pick));
        report.target(
            &format!("{RECORDINGS} recordings of {work}"),
            "the largest share at most 1.1 × the smallest",
            &Figure::at_most(
                most / least,
                1.1,
                format!("{:.2} × ({least:.1}% to {most:.1}%)", most / least),
            ),
        );
    }
    judge_widths(&run.json("live.json")?, report)?;
    judge_entry(run, report)
}

fn recordings(run: &Run, work: &str) -> Result<Vec<Recording>> {
    let read = |number| {
        Ok(run
            .json::<RecordingFile>(&format!("{work}-{number}.json"))?
            .into())
    };
    (1..=RECORDINGS).map(read).collect()
}

fn judge_widths(live: &LiveJson, report: &mut AccuracyReport) -> Result<()> {
    for name in SERVICES {
        let share = live.service(name)?.bill.share();
        let share = share.with_context(|| format!("{name} has no tax"))?;
        let [value, lower, upper] = [share.value, share.lower, share.upper].map(|it| it * 100.0);
        let text = format!(
            "{:.2} ×, at {value:.0}% ({lower:.0} to {upper:.0})",
            upper / lower
        );
        report.target(
            &format!("A minute of {name}"),
            "upper at most 1.6 × lower",
            &Figure::at_most(upper / lower, 1.6, text),
        );
    }
    Ok(())
}

/// The loop is timed with no mitax, and set beside the fastest unmitigated host that is known.
fn judge_entry(run: &Run, report: &mut AccuracyReport) -> Result<()> {
    let each = |all: Vec<f64>| Data::new(all).median() / SYSCALLS * 1e9;
    let alone = run.series::<Timing>("getpid-alone.jsonl")?;
    let whole = each(alone.iter().map(|it| it.cpu_ns as f64 / 1e9).collect());
    let recordings = recordings(run, "getpid")?;
    let cycle = recordings[0].profile.measurements.cycle_seconds();
    let beyond =
        whole - UNMITIGATED_SYSCALL_CYCLES.lower * cycle.context("the clock is unknown")? * 1e9;
    let taxes: Option<Vec<_>> = recordings.iter().map(|it| it.bill().tax_seconds).collect();
    let taxes = taxes.context("a recording has no tax")?;
    let value = each(taxes.iter().map(|tax| tax.value).collect());
    let upper = each(taxes.iter().map(|tax| tax.upper).collect());
    let text = format!("{value:.0} ns and at most {upper:.0}, for {beyond:.0} of {whole:.0}");
    report.target(
        "A loop of empty syscalls",
        "the bounds reach all beyond an unmitigated host",
        &Figure::at_most(beyond / upper, 1.0, text),
    );
    Ok(())
}
