//! Holds the rules for arm64, where the kernel prints one status for several methods and the core's
//! model decides which one runs.

use mitax_model::host::State;
use mitax_model::mechanism::Mechanism::{BhbClear, Ssbd};
use mitax_model::mechanism::{ActiveMechanism, Policy, Variant};

use self::cores::{Bhb, CORES, Core};
use super::active::{always, in_form, paid_by};
use crate::facts::{ArmCore, CpuFacts, Facts};

mod cores;

pub(crate) fn core_name(cpu: &CpuFacts) -> Option<&'static str> {
    core(cpu).map(|core| core.name)
}

/// Mirrors `spectre_bhb_enable_mitigation`. Returns `None` where the hardware does the work.
pub(super) fn bhb_clear(facts: &Facts) -> Option<ActiveMechanism> {
    let variant = match core(&facts.cpu).map(|core| core.bhb) {
        Some(Bhb::Hardware) => return None,
        Some(Bhb::LoopUpTo(last, _)) if facts.cpu.revision > Some(last) => return None,
        Some(Bhb::Loop(branches) | Bhb::LoopUpTo(_, branches)) => Variant::BranchLoop(branches),
        Some(Bhb::Firmware) => Variant::Firmware,
        // Something may run, and unknown is not zero.
        Some(Bhb::Unknown) | None => return Some(always(BhbClear)),
    };
    Some(in_form(variant, always(BhbClear)))
}

/// Whether the core needs firmware's help against Spectre v2.
pub(super) fn lacks_csv2(facts: &Facts) -> bool {
    // The older cores gained CSV2 with their later revisions, which still lack SSBS.
    core(&facts.cpu).is_some_and(|core| match core.name {
        "Cortex-A72" | "Cortex-A73" => facts.cpu.revision < Some((1, 0)),
        "Cortex-A75" => facts.cpu.revision < Some((3, 0)),
        _ => !core.ssbs,
    })
}

/// Returns SSBD where it differs from x86's. The status says `via prctl` under every policy.
pub(super) fn ssbd(facts: &Facts) -> Option<ActiveMechanism> {
    let core = core(&facts.cpu);
    if facts.cpu.arm_core.is_some() && facts.option("ssbd") == Some("force-on") {
        return Some(always(Ssbd));
    }
    // Without SSBS, firmware is called on each entry and return of the tasks that did *not* opt
    // in. The `ssbs` flag is no guide, since an erratum hides it on most cores that have it.
    (!core?.ssbs).then(|| in_form(Variant::Firmware, paid_by(Ssbd, Policy::OptIn)))
}

/// Mirrors `unmap_kernel_at_el0`, for a core that is safe from Meltdown. The kernel only logs its
/// choice, so this infers it. `mitigations=off` does not override KASLR here: only `kpti=0` does.
pub(super) fn kpti_is_forced(facts: &Facts) -> bool {
    let (Some(boot), Some(_)) = (&facts.boot, &facts.cpu.arm_core) else {
        return false;
    };
    let safe = facts
        .status("meltdown")
        .is_some_and(|status| status.state() == State::NotAffected);
    // The first ThunderX cannot run KPTI at all.
    if !safe || core_name(&facts.cpu).is_some_and(|name| name.starts_with("ThunderX-")) {
        return false;
    }
    let kaslr = !boot.lacks_kaslr
        && facts.option("nokaslr").is_none()
        && (boot.firmware_seed || facts.cpu.has("rng"));
    // E0PD replaces KPTI. It has no flag, but Armv8.5 makes it mandatory, along with FRINT.
    let forced_by_kaslr = kaslr && !facts.cpu.has("frint");
    facts
        .option("kpti")
        .and_then(boolean)
        .unwrap_or(forced_by_kaslr)
}

/// Mirrors `kstrtobool`.
fn boolean(value: &str) -> Option<bool> {
    match value.to_ascii_lowercase().as_bytes() {
        [b'1' | b'y' | b't', ..] | [b'o', b'n', ..] => Some(true),
        [b'0' | b'n' | b'f', ..] | [b'o', b'f', ..] => Some(false),
        _ => None,
    }
}

fn core(cpu: &CpuFacts) -> Option<&'static Core> {
    let wanted = cpu.arm_core.as_ref()?;
    CORES.iter().find(|core| match wanted {
        ArmCore::Midr { implementer, part } => {
            (core.implementer, core.part) == (*implementer, *part)
        }
        ArmCore::Named(name) => core.name.eq_ignore_ascii_case(name),
    })
}
