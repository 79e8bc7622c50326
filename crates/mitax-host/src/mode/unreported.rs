//! Finds the mechanisms that run although no vulnerability file says so.

use mitax_model::host::{Host, KernelFeature, Mitigations};
use mitax_model::mechanism::Mechanism::{Eibrs, IbpbBpf, Ibrs, Kpti, L1dFlush, Retpoline, SmtOff};
use mitax_model::mechanism::{ActiveMechanism, Policy, Variant};

use super::active::{always, deduplicate, paid_by};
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

/// Whether something other than retpolines guards the kernel against Spectre v2.
pub(crate) fn does_without_retpolines(mitigations: &Mitigations) -> bool {
    match mitigations.active(Retpoline) {
        Some(retpoline) => retpoline.variant == Some(Variant::Lfence),
        None => [Ibrs, Eibrs]
            .iter()
            .any(|&it| mitigations.active(it).is_some()),
    }
}

/// Adds the IBPB that a kernel without retpolines issues before it reuses the BPF JIT's memory.
pub(crate) fn add_bpf_barrier(host: &mut Host, facts: &Facts) {
    let mut features = host.kernel_features.iter().flatten();
    if facts.cpu.has("ibpb") && features.any(|&it| it == KernelFeature::BpfBarrier) {
        let found = &mut host.mitigations.mechanisms;
        found.push(paid_by(IbpbBpf, Policy::OptIn));
        *found = deduplicate(std::mem::take(found));
    }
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
