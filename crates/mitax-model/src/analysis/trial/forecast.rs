//! Forecasts the host's timings after a change that only a guest has had.

use super::Boot;
use super::stand_in::TrialTiming;
use crate::cost::{Baskets, Lack, Machine, Workload};
use crate::counting::{Basket, TimedBasket};
use crate::host::Host;
use crate::mechanism::Operation;
use crate::stats::Estimate;

/// Returns the workload's machine as the two guests say that it is before and after the change.
pub fn machines(workload: &Workload, [base, candidate]: &[Boot; 2]) -> Result<[Machine; 2], Lack> {
    let host = &workload.machine;
    let here = TimedBasket {
        rounds: host.baskets.typical(),
        filtered: host.baskets.are_filtered().ok_or(Lack::BaselineBasket)?,
    };
    let pace = here.pace().ok_or(Lack::BaselineBasket)?;
    let usual = base.usual_basket_at(pace);
    let timed = |operation: Operation, there: &Basket| {
        let seconds = |basket: &Basket| Some(basket.get(&operation)?.seconds.value);
        Some(TrialTiming {
            host: seconds(&here.rounds)?,
            like_host: seconds(&usual)?,
            changed: seconds(there)?,
        })
    };
    let on_host = |there: Basket| {
        let mut basket = here.clone();
        basket.rounds.retain(|&operation, round| {
            let Some(timed) = timed(operation, &there) else {
                return false;
            };
            if !operation.is_a_yardstick() {
                round.seconds = Estimate::exact(timed.host + timed.added());
            }
            true
        });
        basket
    };
    let baskets = |boot: &Boot| Baskets(boot.baskets_at(pace).into_iter().map(on_host).collect());

    let changed = candidate.usual_basket_at(pace);
    let (mut size, mut doubt) = (0.0, 0.0);
    for (operation, weight) in workload.operation_weights() {
        if let Some(timed) = timed(operation, &changed).filter(|it| it.host > 0.0) {
            size += (weight * timed.added() / timed.host).abs();
            doubt += (weight * timed.doubt() / timed.host).abs();
        }
    }
    let mut before = Machine {
        baskets: baskets(base),
        ..host.clone()
    };
    before.host.kernel.clone_from(&base.host.kernel);
    let after = Machine {
        host: changed_as(&host.host, &base.host, &candidate.host),
        baskets: baskets(candidate),
        stand_in_error: if size > 0.0 { doubt / size } else { 0.0 },
        ..Machine::default()
    };
    Ok([before, after])
}

/// Returns `host`, with the candidate's form of each mechanism that differs between the guests.
fn changed_as(host: &Host, base: &Host, candidate: &Host) -> Host {
    let (old, new) = (&base.mitigations, &candidate.mitigations);
    let mut host = host.clone();
    host.kernel.clone_from(&candidate.kernel);
    let mechanisms = &mut host.mitigations.mechanisms;
    mechanisms.retain(|it| old.active(it.name) == new.active(it.name));
    mechanisms.extend(
        new.mechanisms
            .iter()
            .filter(|it| old.active(it.name) != Some(**it)),
    );
    host
}
