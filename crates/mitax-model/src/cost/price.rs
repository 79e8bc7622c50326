//! Computes the bill that some work would have on another machine.

use super::speed::{self, ExtraCpuTime};
use super::{Lack, Machine, Work, carried};
use crate::host::Host;
use crate::mechanism::{Call, Event, Events, Mechanism};
use crate::stats::{Estimate, Seconds, Signed};
use crate::tax::Bill;

/// The TLB's refills and the CPU time depend on each other, so they are found by fixed-point
/// iteration.
const SETTLING_ROUNDS: usize = 40;

#[derive(Clone, Debug)]
pub struct Cost {
    pub host: Host,
    pub events: Events,
    pub bill: Bill,
    /// The tax beyond what the work paid where it ran.
    pub extra_tax: Option<Estimate<Signed<Seconds>>>,
    /// The CPU time beyond what it took there, for any cause.
    pub extra_cpu: Result<ExtraCpuTime, Lack>,
}

impl Cost {
    /// Returns the cost of the work on its own machine.
    pub fn as_it_ran(work: &Work, host: &Host) -> Self {
        Self {
            host: host.clone(),
            events: work.events.clone(),
            bill: work.bill.clone(),
            extra_tax: work.bill.tax_seconds.map(|_| Estimate::default()),
            extra_cpu: Ok(ExtraCpuTime::default()),
        }
    }
}

/// Prices `work`, which ran on `before`, on `after`.
pub fn cost(work: &Work, before: &Machine, after: &Machine) -> Cost {
    if before == after {
        return Cost::as_it_ran(work, &before.host);
    }
    let mut events = carried::events(work, before, after);
    stretch_calls(&mut events, work, before, after);
    let time_ratio = speed::time_ratio(before, after);
    for (_, time) in events.iter_mut().filter(|(it, _)| !it.is_occurrence()) {
        *time = *time * time_ratio.value;
    }

    let extra_cpu = speed::extra_cpu_time(work, [before, after], time_ratio);
    let tax = |bill: &Bill| bill.tax_seconds.unwrap_or_default().value;
    let untaxed = (work.bill.cpu_seconds.0 - tax(&work.bill)).max(0.0) * time_ratio.value;
    let mut bill = Bill::default();
    for _ in 0..SETTLING_ROUNDS {
        let cpu = match extra_cpu {
            Ok(extra) => (work.bill.cpu_seconds.0 + extra.whole.value).max(tax(&bill)),
            Err(_) => untaxed + tax(&bill),
        };
        // Under a more expensive mode the work takes longer, so the recorded time is no limit.
        events.insert(Event::CpuSecond, Estimate::new(0.0, cpu, f64::INFINITY));
        bill = Bill::from_events(&events, &after.prices, &after.host);
    }
    bill.wall_seconds = work.bill.wall_seconds;
    let bill = bill.capped_at_cpu_time();
    Cost {
        host: after.host.clone(),
        extra_tax: extra_tax((&work.bill, before), (&bill, after)),
        events,
        bill,
        extra_cpu,
    }
}

/// Rescales the time in calls for `after`. A reference's shares are of that time with its tax in
/// it.
fn stretch_calls(events: &mut Events, work: &Work, before: &Machine, after: &Machine) {
    let Some(there) = &after.prices.basket else {
        return;
    };
    let sampled = |event: Event| event.value_in(&work.events);
    let in_thunks = carried::thunk_tax(before, |it| sampled(Event::ThunkSecond(it)));
    let in_calls: f64 = Call::all().map(|it| sampled(Event::CallSecond(it))).sum();
    for call in Call::all() {
        let taxed = match &before.prices.basket {
            Some(here) => here.share_of(call, &work.events).value,
            None => in_thunks / in_calls.max(f64::EPSILON),
        };
        let untaxed_there = 1.0 - there.share_of(call, &work.events).value;
        let stretch = (1.0 - taxed).max(0.0) / untaxed_there.max(f64::EPSILON);
        events
            .entry(Event::CallSecond(call))
            .and_modify(|time| *time = *time * stretch);
    }
}

/// A line with the same prices on both machines has the same error on both, which cancels.
fn extra_tax(
    (old, before): (&Bill, &Machine),
    (new, after): (&Bill, &Machine),
) -> Option<Estimate<Signed<Seconds>>> {
    let has_changed = |line| {
        before.prices.costs_of(line).ne(after.prices.costs_of(line))
            || (line == Mechanism::Unexplained && before.prices.basket != after.prices.basket)
    };
    let changed = |bill: &Bill| -> Estimate<Seconds> {
        let lines = bill.mechanism_seconds.iter();
        lines
            .filter_map(|(&line, &seconds)| has_changed(line).then_some(seconds))
            .sum()
    };
    let whole = new.tax_seconds?.change_from(old.tax_seconds?);
    let margins = changed(new).change_from(changed(old)).margins();
    Some(Estimate::around(whole.value, margins).map(|it| it.clamp(whole.lower, whole.upper)))
}
