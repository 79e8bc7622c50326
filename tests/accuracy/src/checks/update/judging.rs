//! Sets the daemon's verdicts beside the truth.

use anyhow::{Context, Result};
use mitax_model::analysis::update::{Rise, Slowdown, Speed, Update};
use mitax_model::mechanism::Mechanism;

use super::boots::Outcome;
use crate::judge::report::{Report, signed_percent};
use crate::lab::truth::Truth;

const LEAST_RISE: f64 = 0.03;
const MOST_ERROR: f64 = 0.25;
const MOST_SHARE_ERROR: f64 = 0.20;
const LONGEST_WAIT_SECONDS: f64 = 300.0;

pub struct Changed {
    pub name: String,
    /// Each service's, before and after.
    pub truths: Vec<(String, [Truth; 2])>,
    pub outcome: Outcome,
}

pub struct Harmless {
    pub name: String,
    pub outcome: Outcome,
}

struct Case {
    name: String,
    truth: f64,
    state: Speed,
    ratio: Rise,
    disagreements: String,
}

pub fn judge(changed: &[Changed], harmless: &[Harmless], report: &mut Report) -> Result<()> {
    sizes(changed, report)?;
    causes(changed, report)?;
    false_alarms(harmless, report)?;
    let outcomes =
        (changed.iter().map(|it| &it.outcome)).chain(harmless.iter().map(|it| &it.outcome));
    let longest = outcomes.map(|it| it.uptime_seconds).fold(0.0, f64::max);
    report.target(
        "Time from boot to a verdict",
        &format!("{LONGEST_WAIT_SECONDS} s"),
        &format!("{longest} s at most"),
        longest <= LONGEST_WAIT_SECONDS,
    );
    Ok(())
}

fn sizes(changed: &[Changed], report: &mut Report) -> Result<()> {
    let mut cases = Vec::new();
    for change in changed {
        let slowdown = slowdown_of(&change.outcome)?;
        for (job, [old, new]) in &change.truths {
            let service = (slowdown
                .services
                .iter()
                .find(|it| it.name == format!("/{job}")))
            .with_context(|| format!("{} has no verdict on {job}", change.name))?;
            let disagreeing = service.calls.iter().filter(|it| it.disagrees);
            cases.push(Case {
                name: format!("{}, {job}", change.name),
                truth: new.cpu_seconds / old.cpu_seconds - 1.0,
                state: service.state,
                ratio: service.ratio,
                disagreements: format!("{} of {}", disagreeing.count(), service.calls.len()),
            });
        }
        let old = change.total(0, |it| it.cpu_seconds);
        cases.push(Case {
            name: format!("{}, the host", change.name),
            truth: change.rise(|it| it.cpu_seconds) / old,
            state: slowdown.state,
            ratio: slowdown.ratio.context("no slowdown")?,
            disagreements: String::new(),
        });
    }
    let row = |case: &Case| {
        vec![
            case.name.clone(),
            signed_percent(case.truth),
            with_bounds(case.ratio),
            case.state.to_string(),
            case.disagreements.clone(),
        ]
    };
    let header = [
        "Change",
        "Truth",
        "mitax",
        "Verdict",
        "Live calls that disagree",
    ];
    report.table("Slowdown", &header, cases.iter().map(row).collect());

    let large = cases
        .iter()
        .filter(|it| it.truth >= LEAST_RISE)
        .collect::<Vec<_>>();
    let error = |case: &Case| case.ratio.value / case.truth - 1.0;
    let mut count = |check: &str, among: &[&Case], is_good: &dyn Fn(&Case) -> bool| {
        let good = among.iter().filter(|it| is_good(it)).count();
        let figure = format!("{good} of {}", among.len());
        report.target(check, "all", &figure, good == among.len());
    };
    count("A rise of 3% is `slower`", &large, &|it| {
        it.state == Speed::Slower
    });
    count("It is sized within 25%", &large, &|it| {
        error(it).abs() <= MOST_ERROR
    });
    let holds = |case: &Case| (case.ratio.lower..=case.ratio.upper).contains(&case.truth);
    count("The bounds hold", &Vec::from_iter(&cases), &holds);
    let none = cases
        .iter()
        .filter(|it| it.truth <= 0.0)
        .collect::<Vec<_>>();
    count("No rise is not `slower`", &none, &|it| {
        it.state != Speed::Slower
    });
    let errors = large
        .iter()
        .map(|it| (it.name.clone(), error(it)))
        .collect::<Vec<_>>();
    report.within("Size of a slowdown", MOST_ERROR, &errors);
    Ok(())
}

fn causes(changed: &[Changed], report: &mut Report) -> Result<()> {
    let (mut rows, mut errors) = (Vec::new(), Vec::new());
    for change in changed {
        let rise = change.rise(|it| it.cpu_seconds);
        let slowdown = slowdown_of(&change.outcome)?;
        let (causes, whole) = slowdown.causes.zip(slowdown.ratio).context("no causes")?;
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

fn false_alarms(harmless: &[Harmless], report: &mut Report) -> Result<()> {
    let (mut rows, mut alarms) = (Vec::new(), 0);
    for Harmless { name, outcome } in harmless {
        let slowdown = slowdown_of(outcome)?;
        let ratio = slowdown.ratio.context("no slowdown")?;
        alarms += usize::from(slowdown.state == Speed::Slower) + slowdown.payers().count();
        rows.push(vec![
            name.clone(),
            with_bounds(ratio),
            slowdown.state.to_string(),
        ]);
    }
    report.table("Harmless changes", &["Change", "mitax", "Verdict"], rows);
    let check = "Hosts and services that a harmless change makes `slower`";
    report.target(check, "none", &alarms.to_string(), alarms == 0);
    Ok(())
}

impl Changed {
    fn total(&self, side: usize, figure: fn(&Truth) -> f64) -> f64 {
        self.truths
            .iter()
            .map(|(_, sides)| figure(&sides[side]))
            .sum()
    }

    fn rise(&self, figure: fn(&Truth) -> f64) -> f64 {
        self.total(1, figure) - self.total(0, figure)
    }
}

fn slowdown_of(outcome: &Outcome) -> Result<Slowdown> {
    let update = Update::latest(&outcome.entries).context("no history")?;
    (update.slowdown).with_context(|| format!("no slowdown: {:?}", (update.state, update.lacks)))
}

fn with_bounds(ratio: Rise) -> String {
    let [value, lower, upper] = [ratio.value, ratio.lower, ratio.upper].map(signed_percent);
    format!("{value} ({lower} to {upper})")
}
