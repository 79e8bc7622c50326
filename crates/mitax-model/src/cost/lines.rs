//! Sets the calibrations of two machines side by side, as prices that mean the same on both.

use super::Machine;
use crate::assumptions::{THUNKS_AT_ENTRY, TIMING_DRIFT};
use crate::host::Host;
use crate::mechanism::{ActiveMechanism, Event, Mechanism};
use crate::pricing::{Calibration, Method, PriceList, UnitCost};
use crate::stats::Estimate;

pub fn turns_on(active: ActiveMechanism, before: &Host) -> bool {
    is_judged(active.name)
        && before
            .mitigations
            .active(active.name)
            .is_none_or(|old| old.variant != active.variant || old.policy < active.policy)
}

/// Whether an update is judged by this mechanism. An older history lacks the four exceptions, and
/// all but the first come and go with the host's guests.
pub fn is_judged(mechanism: Mechanism) -> bool {
    use Mechanism::{IbpbBpf, IbpbVcpu, ReducedSpeculation, SplitHugePages};
    !matches!(
        mechanism,
        IbpbBpf | IbpbVcpu | ReducedSpeculation | SplitHugePages
    )
}

/// Returns the line that a mechanism's cost is compared in. KPTI and IBRS share one.
pub fn line_of(active: ActiveMechanism) -> Mechanism {
    if active.is_priced_at_kernel_entry() {
        Mechanism::Boundary
    } else {
        active.name
    }
}

/// Returns the line of a mechanism's prices or tax on `machine`.
pub fn line_in(machine: &Machine, mechanism: Mechanism) -> Mechanism {
    match machine.host.mitigations.active(mechanism) {
        Some(active) => line_of(active),
        None if mechanism == Mechanism::Unexplained => Mechanism::Boundary,
        None => mechanism,
    }
}

pub fn members(machine: &Machine, line: Mechanism) -> Vec<ActiveMechanism> {
    machine
        .host
        .mitigations
        .active_where(|it| line_of(it) == line)
}

/// Returns the prices of each calibration of `before`, and of `after`.
pub fn comparable(before: &Machine, after: &Machine) -> [Vec<PriceList>; 2] {
    let [mut old, mut new] = [before, after].map(by_line);
    if old.iter().chain(&new).any(PriceList::lacks_a_reference) {
        let filtered = after.calibrations.last().is_some_and(|last| last.filtered);
        let is_steady = |line| members(before, line) == members(after, line);
        time_whole_boundary(&mut old, &before.calibrations, filtered, is_steady);
        time_whole_boundary(&mut new, &after.calibrations, filtered, is_steady);
    }
    borrow_barrier(&mut old, before, after);
    borrow_barrier(&mut new, after, before);
    [old, new]
}

fn by_line(machine: &Machine) -> Vec<PriceList> {
    let prices = |calibration: &Calibration| {
        let mut prices = calibration.prices.clone();
        for cost in &mut prices.unit_costs {
            cost.mechanism = line_in(machine, cost.mechanism);
        }
        prices
    };
    machine.calibrations.iter().map(prices).collect()
}

/// Replaces the boundary's range with the time of a whole null syscall. Much of that is not tax,
/// but it cancels when both sides give it.
fn time_whole_boundary(
    side: &mut [PriceList],
    calibrations: &[Calibration],
    filtered: bool,
    is_steady: impl Fn(Mechanism) -> bool,
) {
    for (prices, calibration) in side.iter_mut().zip(calibrations) {
        prices
            .unit_costs
            .retain(|cost| cost.mechanism != Mechanism::Boundary || cost.method == Method::Refill);
        if calibration.filtered == filtered
            && let Some(whole) = calibration.null_syscall
        {
            let explained = explained(prices, &is_steady);
            let rest = whole * TIMING_DRIFT - Estimate::exact(explained);
            for event in Event::ENTRIES {
                prices.add(Mechanism::Boundary, event, Method::BoundaryBracket, rest);
            }
        }
    }
}

/// Prices an IBPB that is always on, which has only a range, from a boot where tasks could opt in.
fn borrow_barrier(side: &mut Vec<PriceList>, own: &Machine, other: &Machine) {
    let barriers: Vec<_> = other
        .calibrations
        .iter()
        .filter_map(|each| each.prices.cost(Mechanism::Ibpb, Event::OptedInSwitch))
        .collect();
    if members(own, Mechanism::IbpbAlways).is_empty() || barriers.is_empty() {
        return;
    }
    for prices in side.iter_mut() {
        prices.remove_line(Mechanism::IbpbAlways);
    }
    for each in barriers {
        let mut prices = PriceList::default();
        prices.add(
            Mechanism::IbpbAlways,
            Event::ProcessSwitch,
            Method::Prctl,
            each,
        );
        side.push(prices);
    }
}

/// Returns the seconds of a null syscall whose change the other lines account for.
fn explained(others: &PriceList, is_steady: impl Fn(Mechanism) -> bool) -> f64 {
    let times = |cost: &UnitCost| match cost.method {
        // The same thunks cancel by themselves, and this guess at them rests on a few samples.
        Method::Handler if is_steady(cost.mechanism) => 0.0,
        // It stands for the entry code's thunks, and a null syscall has the handler's own too.
        Method::Handler => 1.0 + THUNKS_AT_ENTRY.value.recip(),
        _ => 1.0,
    };
    others
        .unit_costs
        .iter()
        .filter(|cost| cost.event == Event::Syscall)
        .map(|cost| times(cost) * cost.seconds.value)
        .sum()
}
