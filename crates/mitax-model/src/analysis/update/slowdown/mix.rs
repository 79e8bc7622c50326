//! A stored workload, in the form that the basket prices.

use crate::analysis::history::{Entry, Period, Workload};
use crate::analysis::update::amounts::per_cpu_second;
use crate::mechanism::{Call, Event, Events};

/// For each second of its CPU time. `None` if `entry` has sampled no calls.
pub fn mix_of(entry: &Entry, work: &Workload) -> Option<Events> {
    let sampled = work.cpu_seconds - work.unsampled_seconds;
    if sampled.0 <= 0.0 || !entry.periods.iter().any(Period::has_mix) {
        return None;
    }
    let mut mix = per_cpu_second(work);
    for (_, amount) in
        (mix.iter_mut()).filter(|(it, _)| matches!(it, Event::Call(_) | Event::CallSecond(_)))
    {
        *amount = *amount * (work.cpu_seconds / sampled);
    }
    // A service keeps only what it has done.
    mix.entry(Event::CallSecond(Call::Other)).or_default();
    let counts_syscalls = |it: &Period| it.events.contains_key(&Event::Syscall);
    entry.periods.iter().any(counts_syscalls).then_some(())?;
    mix.entry(Event::Syscall).or_default();
    Some(mix)
}
