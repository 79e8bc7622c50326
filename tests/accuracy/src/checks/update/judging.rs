//! Sets the daemon's verdicts beside the truth.

use anyhow::{Context, Result};
use mitax_harness::Figure;
use mitax_model::cost::Verdict;
use mitax_model::mechanism::Mechanism;

use super::boots::BootOutcome;
use super::sizes::{Changed, LEAST_RISE, judge_sizes};
use crate::judge::report::{AccuracyReport, signed_percent, with_bounds};

const MOST_SHARE_ERROR: f64 = 0.20;
const LONGEST_WAIT_SECONDS: f64 = 300.0;

pub struct Harmless {
    pub name: String,
    pub outcome: BootOutcome,
}

pub fn judge(
    changed: Vec<(Changed, BootOutcome)>,
    harmless: &[Harmless],
    report: &mut AccuracyReport,
) -> Result<()> {
    let (changed, outcomes): (Vec<_>, Vec<_>) = changed.into_iter().unzip();
    judge_sizes("Slowdown", &changed, report)?;
    causes(&changed, report)?;
    false_alarms(harmless, report)?;
    let outcomes = outcomes.iter().chain(harmless.iter().map(|it| &it.outcome));
    let longest = outcomes.map(|it| it.uptime_seconds).fold(0.0, f64::max);
    report.target(
        "Time from boot to a verdict",
        &format!("{LONGEST_WAIT_SECONDS} s"),
        &Figure::at_most(
            longest,
            LONGEST_WAIT_SECONDS,
            format!("{longest} s at most"),
        ),
    );
    Ok(())
}

fn causes(changed: &[Changed], report: &mut AccuracyReport) -> Result<()> {
    let (mut rows, mut errors) = (Vec::new(), Vec::new());
    for change in changed {
        let rise = change.rise(|it| it.cpu_seconds);
        let slowdown = &change.slowdown;
        let (causes, whole) = slowdown
            .causes
            .as_ref()
            .zip(slowdown.ratio)
            .context("no causes")?;
        let is_small = rise < LEAST_RISE * change.total(0, |it| it.cpu_seconds);
        if is_small && !causes.mechanisms.contains_key(&Mechanism::Kpti) {
            continue;
        }
        let truth = change.rise(|it| it.seconds) / rise;
        let share = causes.mitigations.value / whole.value;
        rows.push(vec![
            change.name.clone(),
            signed_percent(truth),
            signed_percent(share),
        ]);
        errors.push((change.name.clone(), share - truth));
    }
    report.table(
        "The mitigations' share of a slowdown",
        &["Change", "Truth", "mitax"],
        rows,
    );
    report.within(
        "The mitigations' share, in points",
        MOST_SHARE_ERROR,
        &errors,
    );
    Ok(())
}

fn false_alarms(harmless: &[Harmless], report: &mut AccuracyReport) -> Result<()> {
    let (mut rows, mut alarms) = (Vec::new(), 0);
    for Harmless { name, outcome } in harmless {
        let slowdown = outcome.slowdown()?;
        let ratio = slowdown.ratio.context("no slowdown")?;
        alarms += usize::from(slowdown.verdict() == Verdict::Slower) + slowdown.payers().count();
        rows.push(vec![
            name.clone(),
            with_bounds(ratio),
            slowdown.verdict().to_string(),
        ]);
    }
    report.table("Harmless changes", &["Change", "mitax", "Verdict"], rows);
    let check = "Hosts and services that a harmless change makes `slower`";
    report.target(check, "none", &Figure::at_most(alarms as f64, 0.0, alarms));
    Ok(())
}
