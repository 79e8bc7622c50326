//! The host's work after a change that only a guest has had. It is judged as an update would be.

use super::Boot;
use super::stand_in::Timed;
use crate::analysis::history::{Baskets, Entry};
use crate::analysis::update::{Lack, Rise, Slowdown, operation_weights};
use crate::counting::{Basket, TimedBasket};
use crate::host::Host;
use crate::mechanism::Operation;
use crate::stats::{Estimate, Margins, Seconds};

pub fn slowdown(work: &Entry, base: &Boot, candidate: &Boot) -> Result<Slowdown, Lack> {
    let here = TimedBasket {
        rounds: work.baskets.typical(),
        filtered: work.baskets.0.last().ok_or(Lack::BaselineBasket)?.filtered,
    };
    let pace = here.pace().ok_or(Lack::BaselineBasket)?;
    let usual = base.usual_basket_at(pace);
    let timed = |operation: Operation, there: &Basket| {
        let seconds = |basket: &Basket| Some(basket.get(&operation)?.seconds.value);
        Some(Timed {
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
    let mut before = Entry {
        baskets: baskets(base),
        ..work.clone()
    };
    before.host.kernel.clone_from(&base.host.kernel);
    let after = Entry {
        baskets: baskets(candidate),
        seconds_since_start: Seconds(f64::INFINITY),
        ..Entry::new(changed_as(&work.host, &base.host, &candidate.host))
    };
    let mut slowdown = Slowdown::between(&before, &after, None)?;

    let changed = candidate.usual_basket_at(pace);
    let (mut size, mut doubt) = (0.0, 0.0);
    for (operation, weight) in operation_weights(work) {
        if let Some(timed) = timed(operation, &changed).filter(|it| it.host > 0.0) {
            size += (weight * timed.added() / timed.host).abs();
            doubt += (weight * timed.doubt() / timed.host).abs();
        }
    }
    let doubt = if size > 0.0 { doubt / size } else { 0.0 };
    let widen = |rise: &mut Rise| {
        *rise = rise.plus_independent(Rise::around(0.0, Margins::both(doubt * rise.value.abs())));
    };
    let of_services = slowdown.services.iter_mut().map(|it| &mut it.ratio);
    slowdown.ratio.iter_mut().chain(of_services).for_each(widen);
    let busy_cpus = work.total().bill.busy_cpus();
    slowdown.cpus = slowdown.ratio.map(|it| (it * busy_cpus).retyped());
    Ok(slowdown)
}

/// `host`, with the mechanisms that differ between the guests as the candidate has them.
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
