//! Resamples what the detector saw on this machine into simulated updates.

mod injection;
mod recording;
mod simulation;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use libtest_mimic::{Arguments, Completion, Trial};
use mitax_model::analysis::history::Entry;
use mitax_model::analysis::update::UpdateState;
use mitax_model::cost::Verdict;

use crate::injection::{Injection, dearer_replay, dearer_thunk, new_mechanism, slower_kernel};
use crate::simulation::{Alarm, verdicts};

const NAME: &str =
    "noise_raises_at_most_one_alert_in_2000_updates_and_hides_no_new_mechanism_or_slowdown";
const UPDATES: u64 = 2000;
const BASELINE_CALIBRATIONS: usize = 16;
/// The rises that are tried, in points of CPU.
const POINTS: [f64; 9] = [1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0];

fn main() -> ExitCode {
    let trial = Trial::ignorable_test(NAME, || Ok(run().map_err(|error| format!("{error:#}"))?));
    // Even with a recording, it is too slow for `make test`.
    let trial = trial.with_ignored_flag(true);
    libtest_mimic::run(&Arguments::from_args(), vec![trial]).exit_code()
}

fn run() -> Result<Completion> {
    let Some(directory) = recording::find_or_record()? else {
        return Ok(Completion::ignored_with("needs `make update-noise`"));
    };
    check(&recording::read(&directory)?)?;
    Ok(Completion::Completed)
}

fn check(rounds: &[Entry]) -> Result<()> {
    let regressed: Alarm = |update| update.state == UpdateState::Regressed;
    let slower: Alarm = |update| update.verdict() == Some(Verdict::Slower);
    let either: Alarm =
        |it| it.state == UpdateState::Regressed || it.verdict() == Some(Verdict::Slower);
    let count = |is_wanted: Alarm, baseline, injected| {
        let reaches =
            |&seed: &u64| verdicts(rounds, seed, baseline, injected).any(|it| is_wanted(&it));
        (0..UPDATES).filter(reaches).count()
    };
    let mut false_alerts = Vec::new();
    for baseline in [BASELINE_CALIBRATIONS, 4, 1] {
        let [regressed, slower] = [regressed, slower].map(|it| count(it, baseline, None));
        println!("No change, baseline of {baseline}: {regressed} regressed, {slower} slower");
        false_alerts.extend([regressed, slower]);
    }
    let injections: [(&str, Injection, Alarm); 4] = [
        ("A new mechanism", new_mechanism, regressed),
        ("The kernel is slower", slower_kernel, slower),
        ("A replayed price rises", dearer_replay, regressed),
        ("A thunk's price rises", dearer_thunk, either),
    ];
    let smallest = injections.map(|(name, inject, is_caught)| {
        POINTS.into_iter().find(|points| {
            let caught = count(
                is_caught,
                BASELINE_CALIBRATIONS,
                Some((inject, points / 100.0)),
            );
            println!("{name}, {points} points: {caught} caught");
            caught as f64 >= 0.95 * UPDATES as f64
        })
    });
    ensure!(
        false_alerts.iter().all(|&count| count <= 1),
        "{false_alerts:?}"
    );
    let is_within = |index: usize, points| smallest[index].is_some_and(|it| it <= points);
    ensure!(
        is_within(0, 1.0) && is_within(1, 3.0) && is_within(3, 3.0),
        "{smallest:?}"
    );
    Ok(())
}
