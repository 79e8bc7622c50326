//! Calibrates the events estimated for the gaps to the totals that the kernel counts anyway.

use std::collections::BTreeMap;

use super::{KernelTotals, Tally};
use crate::mechanism::{Event, Events};
use crate::stats::{Count, Estimate};

/// Adjusts `all` and `owners`, the events in the gaps, to the kernel's totals less what the windows
/// `counted`.
pub fn apply(
    all: &mut Events,
    owners: &mut BTreeMap<String, Events>,
    counted: &Tally,
    totals: &KernelTotals,
) {
    let in_gaps = |Count(total), counted: f64| {
        let rest = (total - counted).max(0.0);
        // Any part of a count may come from the excluded CPUs, however little they worked.
        let least = if totals.unseen_share.0 > 0.0 {
            0.0
        } else {
            rest
        };
        Estimate::new(least, rest * (1.0 - totals.unseen_share.0), rest)
    };
    let counts = &counted.counts;
    let mut anchored = Events::new();
    if let Some(total) = totals.context_switches {
        let to_idle = if totals.is_whole_host {
            0.0
        } else {
            counts[Event::IdleEntry]
        };
        let total = in_gaps(total, counts[Event::ContextSwitch] - to_idle);
        anchored.extend(switches(all, total, totals.is_whole_host));
    }
    if let Some(total) = totals.page_faults {
        let total = in_gaps(
            total,
            counts[Event::PageFault] + counts[Event::KernelPageFault],
        );
        anchored.insert(Event::PageFault, faults(all, total));
    }
    for (event, total) in anchored {
        share_out(all, owners, event, total);
    }
}

fn switches(estimated: &Events, total: Estimate<Count>, has_idle: bool) -> Events {
    let kinds = Event::SWITCHES
        .into_iter()
        .filter_map(|it| Some((it, *estimated.get(&it)?)));
    let all = Event::ContextSwitch.value_in(estimated);
    let to_idle = if has_idle {
        0.0
    } else {
        Event::IdleEntry.value_in(estimated)
    };
    // A task's own count leaves out its switches to idle, of which there may be as many again.
    let most = total.upper * if has_idle { 1.0 } else { 2.0 };
    if all <= to_idle {
        // No window saw a switch, so only the total is known, and each kind may be any part of it.
        let all = Estimate::new(total.lower, total.value, most);
        let unknown = kinds.map(|(kind, _)| (kind, total.ceiling()));
        return unknown.chain([(Event::ContextSwitch, all)]).collect();
    }
    let is_exact = total.lower >= total.upper;
    let limit = if is_exact { f64::INFINITY } else { 1.0 };
    let factor = (total.upper / (all - to_idle)).min(limit);
    let scaled = |(kind, count): (Event, Estimate<Count>)| match kind {
        Event::ContextSwitch if is_exact && has_idle => (kind, total),
        // An exec and an exit load a page table with no switch of task.
        Event::AddressSpaceSwitch => (kind, count * factor),
        _ => (kind, (count * factor).upper_at_most(most)),
    };
    kinds.map(scaled).collect()
}

/// Estimates the page faults. The kernel's count includes pages that `MAP_POPULATE` or direct I/O
/// fill with no kernel entry, so it is trusted only within the windows' bounds.
fn faults(estimated: &Events, total: Estimate<Count>) -> Estimate<Count> {
    let Some(&by_windows) = estimated.get(&Event::PageFault) else {
        return Estimate::new(0.0, total.value, total.upper);
    };
    let in_kernel = Event::KernelPageFault.value_in(estimated);
    let from_user = 1.0 - in_kernel / (by_windows.value + in_kernel).max(f64::MIN_POSITIVE);
    let value = if total.lower < total.upper {
        by_windows.value.min(total.upper)
    } else {
        (total.value * from_user).min(by_windows.upper)
    };
    // The windows may have missed a burst, and their lower bound may be above the kernel's count.
    let lower = value * by_windows.lower / by_windows.value.max(value).max(f64::MIN_POSITIVE);
    Estimate::new(lower, value, total.upper).of_which_random(by_windows.random())
}

/// Sets an event's total, and divides it among the owners in their present proportions, or by CPU
/// time if none has any.
fn share_out(
    all: &mut Events,
    owners: &mut BTreeMap<String, Events>,
    event: Event,
    total: Estimate<Count>,
) {
    let (before, seconds) = (event.value_in(all), Event::CpuSecond.value_in(all));
    for events in owners.values_mut() {
        let own_seconds = Event::CpuSecond.value_in(events);
        let part = match events.get(&event) {
            Some(&own) if before > 0.0 => own * (total.value / before),
            _ if own_seconds > 0.0 => {
                Estimate::new(0.0, total.value * own_seconds / seconds, total.upper)
            }
            _ => Estimate::default(),
        };
        events.insert(event, part.upper_at_most(total.upper));
    }
    all.insert(event, total);
}
