//! Resamples what the detector saw on this machine into simulated updates.

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use mitax_lab::{Arch, DAEMON_SH, meter_binary, run_on_host};
use mitax_model::estimate::Estimate;
use mitax_model::event::Event;
use mitax_model::history::{Calibration, Entry, Period};
use mitax_model::mechanism::{ActiveMechanism, Mechanism, Policy};
use mitax_model::price::{Method, UnitCost};
use mitax_model::update::{State, Update};

const UPDATES: u64 = 2000;
const ROUNDS_A_SIDE: usize = 2;
const BASELINE_CALIBRATIONS: usize = 16;
/// Those of the first six hours. The verdict is given anew after each.
const LATER_CALIBRATIONS: usize = 7;
/// The rises that are tried, in points of CPU.
const POINTS: [f64; 9] = [1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0];

/// Changes `after` so that the workload of `before` needs that share more CPU time.
type Injection = fn(&Entry, &mut Entry, f64);

/// `make update-noise` runs this. It attaches mitax to the running kernel, unless the directory
/// holds a recording already.
#[test]
#[ignore = "records this machine for a quarter of an hour"]
fn noise_raises_at_most_one_alert_in_2000_updates_and_hides_no_new_mechanism() -> Result<()> {
    let Some(directory) = env::var_os("MITAX_NOISE") else {
        println!("skipped: MITAX_NOISE names no directory");
        return Ok(());
    };
    let rounds = recorded(Path::new(&directory))?;
    let count = |state, baseline, injected| {
        let reaches = |&seed: &u64| reaches(state, &rounds, seed, baseline, injected);
        (0..UPDATES).filter(reaches).count()
    };
    let mut false_alerts = Vec::new();
    for baseline in [BASELINE_CALIBRATIONS, 4, 1] {
        let [regressed, check] =
            [State::Regressed, State::Check].map(|state| count(state, baseline, None));
        println!("No change, baseline of {baseline}: {regressed} regressed, {check} check");
        false_alerts.push(regressed);
    }
    let injections: [(&str, Injection); 3] = [
        ("A new mechanism", new_mechanism),
        ("A replayed price rises", dearer_replay),
        ("A thunk's price rises", dearer_thunk),
    ];
    let mut smallest = Vec::new();
    for (name, inject) in injections {
        smallest.push(POINTS.into_iter().find(|points| {
            let injected = Some((inject, points / 100.0));
            let caught = count(State::Regressed, BASELINE_CALIBRATIONS, injected);
            println!("{name}, {points} points: {caught} caught");
            caught as f64 >= 0.95 * UPDATES as f64
        }));
    }
    ensure!(
        false_alerts.iter().all(|&count| count <= 1),
        "{false_alerts:?}"
    );
    ensure!(smallest[0] == Some(POINTS[0]), "{smallest:?}");
    Ok(())
}

fn recorded(directory: &Path) -> Result<Vec<Entry>> {
    if !directory.join("1.json").exists() {
        let tools = [
            ("meter", fs::read(meter_binary(Arch::HOST)?)?),
            ("daemon.sh", DAEMON_SH.into()),
        ];
        run_on_host(include_str!("record.sh"), &tools)?.save(directory)?;
    }
    let files = (1..).map_while(|round| fs::read(directory.join(format!("{round}.json"))).ok());
    let rounds: Vec<Entry> =
        (files.map(|file| serde_json::from_slice(&file))).collect::<Result<_, _>>()?;
    rounds.into_iter().map(redis_alone).collect()
}

/// Other work would dilute the tax, and with it the noise.
fn redis_alone(mut round: Entry) -> Result<Entry> {
    let redis = (round.services.remove("/mitax-noise")).context("a round has not seen Redis")?;
    round.services.clear();
    // Only the mix matters, and it is scaled to a minute so that any round is long enough.
    let scale = 60.0 / redis.cpu_seconds;
    let events = redis.events.iter();
    round.periods = vec![Period {
        seconds: 60.0,
        busy_seconds: 60.0,
        tax: Some(Estimate::default()),
        events: events
            .map(|(&event, amount)| (event, amount * scale))
            .collect(),
        ..Period::default()
    }];
    Ok(round)
}

/// Whether any verdict on one simulated update is `state`.
fn reaches(
    state: State,
    rounds: &[Entry],
    seed: u64,
    baseline: usize,
    injected: Option<(Injection, f64)>,
) -> bool {
    // Whole rounds go to one side, in their order, so that a slow spell falls on that side alone.
    let mut shuffled: Vec<&Entry> = rounds.iter().collect();
    Rng::with_seed(seed).shuffle(&mut shuffled);
    let (old, new) = shuffled.split_at(rounds.len() / 2);
    let (before, mut after) = (joined(old, baseline), joined(new, LATER_CALIBRATIONS));
    if let Some((inject, rise)) = injected {
        inject(&before, &mut after, rise);
    }
    std::mem::take(&mut after.calibrations)
        .into_iter()
        .any(|calibration| {
            after.calibrations.push(calibration);
            Update::between(&before, &after).state == state
        })
}

fn joined(rounds: &[&Entry], calibrations: usize) -> Entry {
    let mut entry = rounds[0].clone();
    let work = rounds[..ROUNDS_A_SIDE].iter();
    entry.periods = work.flat_map(|round| round.periods.clone()).collect();
    let all = rounds.iter().flat_map(|round| round.calibrations.clone());
    entry.calibrations = all.take(calibrations).collect();
    entry
}

fn per_busy_second(entry: &Entry, event: Event) -> f64 {
    let total = entry.total();
    total.events.get(&event).unwrap_or(&0.0) / total.busy_seconds
}

/// The new price is as noisy as the null syscall of the same calibration.
fn new_mechanism(before: &Entry, after: &mut Entry, rise: f64) {
    let mechanism = Mechanism::BhbClear;
    after.host.mitigations.mechanisms.push(ActiveMechanism {
        name: mechanism,
        policy: Policy::Always,
        variant: None,
    });
    let null = |each: &Calibration| each.null_syscall.unwrap_or_default().value;
    let usual =
        before.calibrations.iter().map(null).sum::<f64>() / before.calibrations.len() as f64;
    let price = rise / per_busy_second(before, Event::Syscall);
    for calibration in &mut after.calibrations {
        let seconds = Estimate::exact(price * null(calibration) / usual).widened(1.15);
        calibration.prices.unit_costs.push(UnitCost {
            mechanism,
            event: Event::Syscall,
            method: Method::Replay,
            seconds,
        });
    }
}

fn dearer_replay(before: &Entry, after: &mut Entry, rise: f64) {
    scale_dearest(Method::Replay, before, after, rise);
}

fn dearer_thunk(before: &Entry, after: &mut Entry, rise: f64) {
    scale_dearest(Method::SampledReplay, before, after, rise);
}

/// Multiplies a price, and with it its noise.
fn scale_dearest(method: Method, before: &Entry, after: &mut Entry, rise: f64) {
    let share = |mechanism| {
        let shares = before.calibrations.iter().filter_map(|calibration| {
            (calibration.prices.unit_costs.iter())
                .filter(|cost| (cost.mechanism, cost.method) == (mechanism, method))
                .map(|cost| cost.seconds.value * per_busy_second(before, cost.event))
                .reduce(|a, b| a + b)
        });
        let shares: Vec<_> = shares.collect();
        shares.iter().sum::<f64>() / shares.len().max(1) as f64
    };
    let active = before.host.mitigations.mechanisms.iter();
    let shares = active.map(|active| (active.name, share(active.name)));
    let Some((dearest, share)) = shares.max_by(|a, b| a.1.total_cmp(&b.1)) else {
        return;
    };
    for cost in (after.calibrations.iter_mut()).flat_map(|each| &mut each.prices.unit_costs) {
        if (cost.mechanism, cost.method) == (dearest, method) {
            cost.seconds = cost.seconds * (1.0 + rise / share);
        }
    }
}
