//! Ties estimates to the totals that the kernel counts for free.

use super::Usage;
use crate::estimate::{Count, Estimate};
use crate::event::{Event, Events};
use crate::evidence::Counted;

pub fn apply(usage: &mut Usage, counted: &Counted) {
    if let Some(switches) = counted.context_switches {
        anchor_switches(usage, switches, counted.is_whole_host);
    }
    if let Some(faults) = counted.page_faults {
        anchor_faults(usage, faults);
    }
}

fn value(events: &Events, event: Event) -> f64 {
    events.get(&event).map_or(0.0, |amount| amount.value)
}

fn anchor_switches(usage: &mut Usage, switches: f64, include_idle: bool) {
    let all = value(&usage.total, Event::ContextSwitch);
    let uncounted = if include_idle {
        0.0
    } else {
        value(&usage.total, Event::IdleEntry)
    };
    if all <= uncounted {
        // No window saw one, so only their number is known: any kind may be any part of it.
        let kinds: Vec<Event> = Event::SWITCHES
            .into_iter()
            .filter(|event| usage.total.contains_key(event))
            .collect();
        for event in kinds {
            replace(usage, event, Estimate::new(0.0, 0.0, switches));
        }
        replace(usage, Event::ContextSwitch, Estimate::exact(switches));
        return;
    }
    let factor = switches / (all - uncounted);
    for event in Event::SWITCHES {
        if let Some(&estimated) = usage.total.get(&event) {
            // An exec and an exit load a page table with no switch of task.
            let most = if event == Event::AddressSpaceSwitch {
                f64::INFINITY
            } else {
                all * factor
            };
            replace(usage, event, (estimated * factor).at_most(most));
        }
    }
    if include_idle {
        replace(usage, Event::ContextSwitch, Estimate::exact(switches));
    }
}

/// The free counter also counts pages that `MAP_POPULATE` or direct I/O fill with no entry at all,
/// so it is believed only as far as the windows allow.
fn anchor_faults(usage: &mut Usage, free: f64) {
    let anchored =
        usage
            .total
            .get(&Event::PageFault)
            .map_or(Estimate::new(0.0, free, free), |windows| {
                let in_kernel = value(&usage.total, Event::KernelPageFault);
                let from_user = if in_kernel > 0.0 {
                    windows.value / (windows.value + in_kernel)
                } else {
                    1.0
                };
                Estimate::new(
                    windows.lower,
                    (free * from_user).min(windows.upper),
                    windows.upper,
                )
                .at_most(free)
            });
    replace(usage, Event::PageFault, anchored);
}

/// Sets the total, and shares it out as before or, if nobody had any, by CPU time.
fn replace(usage: &mut Usage, event: Event, total: Estimate<Count>) {
    let before = value(&usage.total, event);
    let cpu_seconds = value(&usage.total, Event::CpuSecond);
    for events in usage.owners.values_mut() {
        let part = match events.get(&event) {
            Some(&own) if before > 0.0 => own * (total.value / before),
            _ if cpu_seconds > 0.0 => {
                let share = total.value * value(events, Event::CpuSecond) / cpu_seconds;
                Estimate::new(0.0, share, total.upper)
            }
            _ => Estimate::default(),
        };
        events.insert(event, part.at_most(total.upper));
    }
    usage.total.insert(event, total);
}
