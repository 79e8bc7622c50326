//! How much of each event a workload has in a second of its CPU time.

use crate::analysis::history::{Entry, Workload};
use crate::mechanism::{Event, Events, Mechanism};
use crate::stats::Estimate;

/// Of the host's busy time. A smaller service has met too few windows.
const LEAST_SERVICE_SHARE: f64 = 0.01;
const MOST_SERVICES: usize = 20;

/// The busiest first.
pub fn main_services(entry: &Entry) -> impl Iterator<Item = (&String, &Workload)> {
    let least = entry.total().bill.cpu_seconds * LEAST_SERVICE_SHARE;
    let mut services: Vec<_> = entry.services.iter().collect();
    services.retain(|(_, work)| work.cpu_seconds >= least);
    services.sort_by(|a, b| b.1.cpu_seconds.0.total_cmp(&a.1.cpu_seconds.0));
    services.into_iter().take(MOST_SERVICES)
}

pub fn per_cpu_second(workload: &Workload) -> Events {
    (workload.events.iter())
        .map(|(&event, amount)| (event, Estimate::exact(amount / workload.cpu_seconds.0)))
        .collect()
}

/// The old workload, with today's shares of what it could not have had under the old mode: time in
/// a new thunk for each second in the kernel, and opting in for each second of CPU time.
pub fn carried_over(old: &Workload, today: Option<&Workload>) -> Events {
    let thunks =
        Mechanism::sampled().map(|(_, row)| (Event::ThunkSecond(row.thunk), Event::KernelSecond));
    let choices = Mechanism::optional().flat_map(|(_, row)| row.timed);
    let mut amounts = per_cpu_second(old);
    for (event, basis) in thunks.chain(choices.map(|&(event, ..)| (event, Event::CpuSecond))) {
        let carried = today.and_then(|today| {
            let whole = today.events.get(&basis).filter(|&&whole| whole > 0.0)?;
            Some(*amounts.get(&basis)? * (today.events.get(&event)? / whole))
        });
        amounts.remove(&event);
        amounts.extend(carried.map(|amount| (event, amount)));
    }
    amounts
}
