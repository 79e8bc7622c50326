//! One update, made by dealing the recorded rounds to a before and an after.

use fastrand::Rng;
use mitax_model::analysis::history::Entry;
use mitax_model::analysis::update::Update;
use mitax_model::counting::TimedBasket;
use mitax_model::stats::Seconds;
use mitax_model::tax::snapshot::Snapshot;

use crate::injection::Injection;

const ROUNDS_A_SIDE: usize = 2;
/// Those of the first six hours. The verdict is given anew after each.
const LATER_CALIBRATIONS: usize = 7;
/// Those of the first five minutes. Each later calibration brings another.
const FIRST_BASKETS: usize = 10;
const FIRST_SECONDS: Seconds = Seconds(300.0);

pub type Alarm = fn(&Update) -> bool;

/// Each verdict on one simulated update, in turn.
pub fn verdicts(
    rounds: &[Entry],
    seed: u64,
    baseline: usize,
    injected: Option<(Injection, f64)>,
) -> impl Iterator<Item = Update> {
    // Whole rounds go to one side, in their order, so that a slow spell falls on that side alone.
    let mut shuffled: Vec<&Entry> = rounds.iter().collect();
    Rng::with_seed(seed).shuffle(&mut shuffled);
    let (old, new) = shuffled.split_at(rounds.len() / 2);
    let mut before = joined(old, baseline, baseline);
    for basket in std::mem::take(&mut before.baskets.0) {
        add(&mut before, basket);
    }
    let mut after = joined(
        new,
        LATER_CALIBRATIONS,
        FIRST_BASKETS + LATER_CALIBRATIONS - 1,
    );
    if let Some((inject, rise)) = injected {
        inject(&before, &mut after, rise);
    }
    after.seconds_since_start = FIRST_SECONDS;
    let mut baskets = std::mem::take(&mut after.baskets.0).into_iter();
    let calibrations = std::mem::take(&mut after.calibrations).into_iter();
    calibrations.map(move |calibration| {
        let more = if after.calibrations.is_empty() {
            FIRST_BASKETS
        } else {
            1
        };
        for basket in baskets.by_ref().take(more) {
            add(&mut after, basket);
        }
        after.calibrations.push(calibration);
        Update::between(&before, &after)
    })
}

fn add(entry: &mut Entry, basket: TimedBasket) {
    entry.add_timings(&Snapshot {
        basket: Some(basket),
        ..Snapshot::default()
    });
}

fn joined(rounds: &[&Entry], calibrations: usize, baskets: usize) -> Entry {
    let mut entry = rounds[0].clone();
    let work = rounds[..ROUNDS_A_SIDE].iter();
    entry.periods = work.flat_map(|round| round.periods.clone()).collect();
    let all = rounds.iter().flat_map(|round| round.calibrations.clone());
    entry.calibrations = all.take(calibrations).collect();
    let all = rounds.iter().flat_map(|round| round.baskets.0.clone());
    entry.baskets.0 = all.take(baskets).collect();
    entry
}
