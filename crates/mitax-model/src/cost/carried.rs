//! Decides which events carry over to another machine, and what replaces those that do not.

use super::{Machine, Work};
use crate::counting::{Basket, Region};
use crate::mechanism::{Event, Events, Experiment, Mechanism, Sampled, Thunk};
use crate::stats::{Count, Estimate, Ratio, poisson};

/// Returns the events that the work would have on `after`. What cannot be known is absent.
pub fn events(work: &Work, before: &Machine, after: &Machine) -> Events {
    let mut events = work.events.clone();
    let mut replace = |event, amount: Option<_>| {
        events.remove(&event);
        events.extend(amount.map(|amount| (event, amount)));
    };
    let policy = |machine: &Machine, name| Some(machine.host.mitigations.active(name)?.policy);
    for (mechanism, opt_in) in Mechanism::optional() {
        // A task's choice shows only where the kernel offers it, for this mechanism or another.
        let mut alike = Mechanism::optional().filter(|(_, it)| it.exposure == opt_in.exposure);
        if !alike.any(|(other, _)| policy(before, other) == policy(after, mechanism)) {
            for &(event, ..) in opt_in.timed {
                replace(event, as_in_later_work(work, event, Event::CpuSecond));
            }
        }
    }
    for (mechanism, sampled) in Mechanism::sampled() {
        let time = time_in_thunk(work, [before, after], mechanism, sampled);
        replace(Event::ThunkSecond(sampled.thunk), time);
    }
    events
}

/// Returns the part of what was sampled in thunks that plain branches would not have taken.
pub fn thunk_tax(machine: &Machine, sampled: impl Fn(Thunk) -> f64) -> f64 {
    let tax = |thunk| sampled(thunk) * machine.prices.total(Event::ThunkSecond(thunk)).value;
    Mechanism::sampled().map(|(_, row)| tax(row.thunk)).sum()
}

fn as_in_later_work(work: &Work, event: Event, basis: Event) -> Option<Estimate<Count>> {
    Some(*work.events.get(&basis)? * work.later_share(event, basis)?)
}

/// The work's own samples are the best guide, then those of later work, and then calibration's.
fn time_in_thunk(
    work: &Work,
    [before, after]: [&Machine; 2],
    mechanism: Mechanism,
    sampled: Sampled,
) -> Option<Estimate<Count>> {
    let (thunk, event) = (sampled.thunk, Event::ThunkSecond(sampled.thunk));
    let wanted = after.host.mitigations.active(mechanism)?;
    let is_same_thunk = before.host.mitigations.active(mechanism) == Some(wanted);
    let own = work.events.get(&event).filter(|_| is_same_thunk).copied();
    let as_it_was = own.filter(|_| before.host.cpu_id == after.host.cpu_id);
    let scaled = || Some(own? * density(after, thunk)?.over::<_, Ratio>(density(before, thunk)?)?);
    let as_in_calibration = || {
        let taxed = thunk_tax(before, |it| Event::ThunkSecond(it).value_in(&work.events));
        let untaxed = work.interruptible_seconds?.retyped() - Estimate::exact(taxed);
        Some(untaxed * (density(after, thunk)? * sampled.density))
    };
    as_it_was
        .or_else(|| as_in_later_work(work, event, Event::KernelSecond))
        .or_else(scaled)
        .or_else(as_in_calibration)
}

/// Returns the time in `thunk` for each second of untaxed kernel code, in everyday syscalls.
fn density(machine: &Machine, thunk: Thunk) -> Option<Estimate<Ratio>> {
    let sampled = machine.measurements_with(Basket::new());
    let mix = sampled.breakdowns.get(&Experiment::SyscallMix)?;
    let in_thunks = thunk_tax(machine, |thunk| mix.count(Region::Thunk(thunk)).0);
    let untaxed = Estimate::<Count>::exact(mix.in_interruptible_kernel().0 - in_thunks);
    poisson(mix.count(Region::Thunk(thunk))).over(untaxed)
}
