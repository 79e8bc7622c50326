//! Works out how much of a slowdown the mitigations account for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Effect;
use crate::assumptions::THUNK_DENSITY;
use crate::cost::{CpuChange, Rise, Workload};
use crate::mechanism::{Event, Mechanism};
use crate::stats::{Estimate, Ratio, reaching};

/// The parts of a slowdown, as shares of the old CPU time. The first two add up to the whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Causes {
    pub mitigations: Rise,
    /// The part that no priced mechanism accounts for.
    pub other: Rise,
    pub mechanisms: BTreeMap<Mechanism, Rise>,
}

impl Causes {
    pub(super) fn new(change: CpuChange, effect: &Effect, boots: [&Workload; 2]) -> Self {
        let (whole, in_user_code) = (change.whole(), change.in_user_code);
        let mut mechanisms = effect.mechanisms.clone();
        let mut more_code = whole.value - effect.rise.value;
        for &(time, rise) in in_user_code.iter().filter(|(_, rise)| rise.value != 0.0) {
            more_code -= rise.value;
            if let Some(mechanism) = switched_on(time, rise, boots) {
                let line = mechanisms.entry(mechanism).or_default();
                *line = line.plus_independent(rise);
            }
        }
        // A kernel that runs more code for the same work also runs more thunks.
        for (mechanism, share) in thunk_shares(boots) {
            let ends = [share.lower, share.upper].map(|it| Rise::exact(it * more_code));
            let rise = mechanisms.entry(mechanism).or_default();
            *rise = rise.plus_independent(reaching(share.value * more_code, ends));
        }
        let mitigations = Rise::independent_sum(mechanisms.values().copied());
        let taken = Rise::around(-mitigations.value, mitigations.margins().mirrored());
        Self {
            mitigations,
            other: whole.plus_independent(taken),
            mechanisms,
        }
    }
}

/// Returns the mechanism that slows this `time` on the slower boot, and did not on the other.
fn switched_on(time: Event, rise: Rise, [before, after]: [&Workload; 2]) -> Option<Mechanism> {
    let slowing = |boot: &Workload| -> Vec<_> {
        let host = &boot.machine.host;
        host.mitigations
            .names_where(|it| it.paid_on(host.architecture).contains(&time))
    };
    let [faster, slower] = if rise.value > 0.0 {
        [before, after]
    } else {
        [after, before]
    }
    .map(slowing);
    slower.into_iter().find(|it| !faster.contains(it))
}

/// Returns each thunk's share of the new kernel's time.
fn thunk_shares([before, after]: [&Workload; 2]) -> Vec<(Mechanism, Estimate<Ratio>)> {
    let share_in = |boot: &Workload, mechanism| {
        let in_kernel =
            Some(Event::KernelSecond.value_in(&boot.work.events)).filter(|&it| it > 0.0)?;
        let share = boot.work.bill.mechanism_seconds.get(&mechanism)?.value / in_kernel;
        Some((Estimate::exact(share) * THUNK_DENSITY).at_most(1.0))
    };
    let share = |(mechanism, _)| {
        after.machine.host.mitigations.active(mechanism)?;
        let share = share_in(after, mechanism).or_else(|| share_in(before, mechanism))?;
        Some((mechanism, share))
    };
    Mechanism::sampled().filter_map(share).collect()
}
