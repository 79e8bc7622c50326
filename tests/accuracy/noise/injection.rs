//! The ways in which a simulated update costs more.

use mitax_model::analysis::history::Entry;
use mitax_model::assumptions::TIMING_DRIFT;
use mitax_model::cost::Workload;
use mitax_model::mechanism::{ActiveMechanism, Event, Mechanism, Policy};
use mitax_model::pricing::{Calibration, Method, UnitCost};
use mitax_model::stats::Estimate;

/// Changes `after` so that the workload of `before` needs that share more CPU time.
pub type Injection = fn(&Entry, &mut Entry, f64);

fn per_busy_second(entry: &Entry, event: Event) -> f64 {
    let total = entry.total();
    total.events.get(&event).unwrap_or(&0.0) / total.bill.cpu_seconds.0
}

/// The new price is as noisy as the null syscall of the same calibration.
pub fn new_mechanism(before: &Entry, after: &mut Entry, rise: f64) {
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
        let seconds = Estimate::exact(price * null(calibration) / usual) * TIMING_DRIFT;
        calibration.prices.unit_costs.push(UnitCost {
            mechanism,
            event: Event::Syscall,
            method: Method::Replay,
            seconds,
        });
    }
}

pub fn dearer_replay(before: &Entry, after: &mut Entry, rise: f64) {
    scale_dearest(Method::Replay, before, after, rise);
}

/// Each operation that the work rests on takes longer by the same factor.
pub fn slower_kernel(before: &Entry, after: &mut Entry, rise: f64) {
    let weights = Workload::from(before).operation_weights();
    let factor = 1.0 + rise / weights.values().sum::<f64>();
    for (operation, round) in after.baskets.0.iter_mut().flat_map(|it| &mut it.rounds) {
        if weights.contains_key(operation) {
            round.seconds = round.seconds * factor;
        }
    }
}

/// All of the kernel's code runs through it.
pub fn dearer_thunk(before: &Entry, after: &mut Entry, rise: f64) {
    slower_kernel(before, after, rise);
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
