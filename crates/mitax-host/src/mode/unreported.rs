//! Mechanisms that run although no vulnerability file says so.

use mitax_model::mechanism::Mechanism::{Kpti, L1dFlush, SmtOff};
use mitax_model::mechanism::{ActiveMechanism, Policy};

use super::active::{always, paid_by};
use super::arm64;
use crate::facts::Facts;

pub(super) fn mechanisms(facts: &Facts) -> Vec<ActiveMechanism> {
    let kpti = facts.cpu.has("pti") || arm64::kpti_is_forced(facts);
    let found = [
        kpti.then(|| always(Kpti)),
        smt_off_for_a_mitigation(facts).then(|| always(SmtOff)),
        tasks_may_flush_l1d(facts).then(|| paid_by(L1dFlush, Policy::OptIn)),
    ];
    found.into_iter().flatten().collect()
}

/// SMT that is off by the firmware's choice, by `nosmt` or at run time is not the mitigations' doing.
fn smt_off_for_a_mitigation(facts: &Facts) -> bool {
    let asks = |option| {
        let value = facts.option(option).unwrap_or_default();
        value
            .split(',')
            .any(|word| word == "nosmt" || (option, word) == ("l1tf", "full"))
    };
    let options = [
        "mitigations",
        "l1tf",
        "mds",
        "tsx_async_abort",
        "mmio_stale_data",
        "retbleed",
    ];
    facts.boot.as_ref().is_some_and(|boot| boot.smt_off)
        && options.into_iter().any(asks)
        && facts.option("nosmt").is_none()
        && !facts.booted_unmitigated()
}

fn tasks_may_flush_l1d(facts: &Facts) -> bool {
    facts.option("l1d_flush") == Some("on")
        && facts.cpu.has("flush_l1d")
        && !facts.booted_unmitigated()
}
