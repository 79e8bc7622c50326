//! Ties estimates to the totals that the kernel counts for free.

use super::{Counted, Usage};
use crate::mechanism::Event;
use crate::stats::{Count, Estimate, Ratio};

pub fn apply(usage: &mut Usage, counted: &Counted) {
    // Any part of a count may come from the excluded CPUs, however little they worked.
    let watched = |Count(all)| match counted.unseen_share {
        Ratio(unseen) if unseen > 0.0 => Estimate::new(0.0, all * (1.0 - unseen), all),
        _ => Estimate::exact(all),
    };
    if let Some(switches) = counted.context_switches.map(watched) {
        anchor_switches(usage, switches, counted.is_whole_host);
    }
    if let Some(faults) = counted.page_faults.map(watched) {
        anchor_faults(usage, faults);
    }
}

fn anchor_switches(usage: &mut Usage, switches: Estimate<Count>, include_idle: bool) {
    let all = Event::ContextSwitch.value_in(&usage.total);
    let uncounted = if include_idle {
        0.0
    } else {
        Event::IdleEntry.value_in(&usage.total)
    };
    if all <= uncounted {
        // No window saw one, so only their number is known: any kind may be any part of it.
        let kinds: Vec<Event> = Event::SWITCHES
            .into_iter()
            .filter(|event| usage.total.contains_key(event))
            .collect();
        for event in kinds {
            replace(usage, event, Estimate::new(0.0, 0.0, switches.upper));
        }
        replace(usage, Event::ContextSwitch, switches);
        return;
    }
    let is_exact = switches.lower >= switches.upper;
    let to_count = switches.upper / (all - uncounted);
    let factor = if is_exact {
        to_count
    } else {
        to_count.min(1.0)
    };
    for event in Event::SWITCHES {
        if let Some(&estimated) = usage.total.get(&event) {
            // An exec and an exit load a page table with no switch of task.
            let most = if event == Event::AddressSpaceSwitch {
                f64::INFINITY
            } else {
                all * to_count
            };
            replace(usage, event, (estimated * factor).at_most(most));
        }
    }
    if include_idle && is_exact {
        replace(usage, Event::ContextSwitch, switches);
    }
}

/// The free counter also counts pages that `MAP_POPULATE` or direct I/O fill with no entry at all,
/// so it is believed only as far as the windows allow.
fn anchor_faults(usage: &mut Usage, free: Estimate<Count>) {
    let anchored = match usage.total.get(&Event::PageFault) {
        None => Estimate::new(0.0, free.value, free.upper),
        Some(windows) if free.lower < free.upper => windows.at_most(free.upper),
        Some(windows) => {
            let in_kernel = Event::KernelPageFault.value_in(&usage.total);
            let from_user = if in_kernel > 0.0 {
                windows.value / (windows.value + in_kernel)
            } else {
                1.0
            };
            windows
                .with_value((free.value * from_user).min(windows.upper))
                .at_most(free.upper)
        }
    };
    replace(usage, Event::PageFault, anchored);
}

/// Sets the total, and shares it out as before or, if nobody had any, by CPU time.
fn replace(usage: &mut Usage, event: Event, total: Estimate<Count>) {
    let before = event.value_in(&usage.total);
    let cpu_seconds = Event::CpuSecond.value_in(&usage.total);
    for events in usage.owners.values_mut() {
        let part = match events.get(&event) {
            Some(&own) if before > 0.0 => own * (total.value / before),
            _ if cpu_seconds > 0.0 => {
                let share = total.value * Event::CpuSecond.value_in(events) / cpu_seconds;
                Estimate::new(0.0, share, total.upper)
            }
            _ => Estimate::default(),
        };
        events.insert(event, part.at_most(total.upper));
    }
    usage.total.insert(event, total);
}
