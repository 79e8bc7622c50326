//! Prices a barrier that no task can opt out of. Its cost is part of how much longer a process
//! switch takes than a thread switch, along with the load of the page table.

use super::Method;
use super::reference::Reference;
use crate::assumptions::BARRIER;
use crate::counting::Measurements;
use crate::mechanism::Experiment;
use crate::stats::{Estimate, Seconds};

pub fn price(
    measured: &Measurements,
    reference: Option<Reference>,
) -> Option<(Method, Estimate<Seconds>)> {
    let mut with = measured.timing(Experiment::ProcessSwitch)?;
    // Threads pay for sharing their files, which can hide a cheap barrier. That is less than a syscall.
    with.upper += measured
        .timing(Experiment::NullSyscall)
        .unwrap_or_default()
        .value;
    let range = |value| Estimate::new(0.0, value, with.upper) * BARRIER;
    let without = reference.and_then(|off| off.measured.timing(Experiment::ProcessSwitch));
    Some(match reference.zip(without) {
        Some((off, without)) if off.is_same_build => {
            (Method::Reference, (with - without) * BARRIER)
        }
        Some((_, without)) => (Method::ForeignReference, range((with - without).value)),
        None => (Method::SwitchBracket, range(with.value)),
    })
}
