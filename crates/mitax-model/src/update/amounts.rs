//! How much of each event a workload has in a second of its CPU time.

use crate::estimate::Estimate;
use crate::event::{Event, Events};
use crate::history::Workload;

pub fn per_cpu_second(workload: &Workload) -> Events {
    (workload.events.iter())
        .map(|(&event, amount)| (event, Estimate::exact(amount / workload.cpu_seconds)))
        .collect()
}

/// The old workload, with today's shares of what it could not have had under the old mode: time in
/// a new thunk for each second in the kernel, and opting in for each second of CPU time.
pub fn carried_over(old: &Workload, today: Option<&Workload>) -> Events {
    use Event::{CallDepthSecond, ItsThunkSecond, RetpolineSecond, ReturnThunkSecond};
    use Event::{CpuSecond, KernelSecond, OptedInSecond, OptedInSwitch, SsbdSecond, SsbdToggle};
    let thunks = [
        RetpolineSecond,
        ReturnThunkSecond,
        ItsThunkSecond,
        CallDepthSecond,
    ];
    let choices = [OptedInSecond, OptedInSwitch, SsbdSecond, SsbdToggle];

    let mut amounts = per_cpu_second(old);
    for (events, basis) in [(thunks, KernelSecond), (choices, CpuSecond)] {
        for event in events {
            let carried = today.and_then(|today| {
                let whole = today.events.get(&basis).filter(|&&whole| whole > 0.0)?;
                Some(*amounts.get(&basis)? * (today.events.get(&event)? / whole))
            });
            amounts.remove(&event);
            amounts.extend(carried.map(|amount| (event, amount)));
        }
    }
    amounts
}
