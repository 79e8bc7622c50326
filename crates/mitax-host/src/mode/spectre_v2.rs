//! Interprets the `spectre_v2` file, which reports on a dozen mechanisms at once.

use mitax_model::mechanism::Mechanism::{
    BhbClear, BhiDisS, BranchHardening, Eibrs, Ibpb, IbpbAlways, IbpbVcpu, IbpbVmexit, Ibrs,
    Retpoline, RsbFill, Stibp,
};
use mitax_model::mechanism::{ActiveMechanism, Variant};

use super::active::{always, for_guests, in_form, paid_by};
use super::{arm64, seccomp};
use crate::facts::Facts;

/// Returns the mechanisms that a clause stands for, or `None` if the wording is unknown.
pub(super) fn meaning(clause: &str, facts: &Facts) -> Option<Vec<ActiveMechanism>> {
    let mechanisms = match clause {
        // Before 4.20 a bare `IBPB` covered only the tasks that could not be dumped or traced.
        "ibpb conditional" | "ibpb" | "ibpb (intel v4)" => {
            vec![paid_by(Ibpb, seccomp::policy(facts))]
        }
        "ibpb always-on" => vec![always(IbpbAlways)],
        "stibp conditional" => vec![paid_by(Stibp, seccomp::policy(facts))],
        // `update_stibp_strict` clears the bit while SMT is off, and the text stays.
        "stibp always-on" | "stibp forced" | "stibp" => {
            let smt_off = facts.boot.as_ref().is_some_and(|boot| boot.smt_off);
            Vec::from_iter((!smt_off).then(|| always(Stibp)))
        }
        "rsb filling" => vec![always(RsbFill)],
        "bhi sw loop" => vec![always(BhbClear)],
        "kvm sw loop" => vec![for_guests(BhbClear)],
        "bhi bhi_dis_s" => vec![always(BhiDisS)],

        "ibrs" | "ibrs (kernel)" | "ibrs (kernel and user space)" => vec![always(Ibrs)],
        "enhanced ibrs" | "enhanced / automatic ibrs" | "automatic ibrs" | "eibrs" => {
            vec![always(Eibrs)]
        }
        "eibrs with unprivileged ebpf" => with_hidden(always(Eibrs), facts),
        "lfence with unprivileged ebpf and smt" => with_hidden(lfence(), facts),
        "lfence" if is_bare_lfence_warning(facts) => with_hidden(lfence(), facts),
        "lfence" => vec![lfence()],

        "bhb" => Vec::from_iter(arm64::bhb_clear(facts)),
        "branch predictor hardening" => vec![always(BranchHardening)],
        // arm64 says this only when BHB is mitigated.
        "unprivileged ebpf enabled" => {
            let hardening = arm64::lacks_csv2(facts).then(|| always(BranchHardening));
            let both = [arm64::bhb_clear(facts), hardening];
            both.into_iter().flatten().collect()
        }

        _ if is_untaxed(clause) => Vec::new(),
        // Upstream and the vendors have had a dozen names for these two.
        _ if clause.contains("amd") && clause.contains("retpoline") => vec![lfence()],
        _ if clause.contains("retpoline") => vec![always(Retpoline)],
        _ => return None,
    };
    Some(mechanisms)
}

/// Mirrors `spectre_v2_determine_rsb_fill_type_at_vmexit`. IBPB on each exit also replaces the
/// fill.
pub(super) fn limit_rsb_fill(found: &mut [ActiveMechanism]) {
    let is_enhanced = found.contains(&always(Eibrs)) && !found.contains(&always(Retpoline));
    if is_enhanced || found.contains(&for_guests(IbpbVmexit)) {
        for fill in found.iter_mut().filter(|active| active.name == RsbFill) {
            fill.variant = Some(Variant::SwitchesOnly);
        }
    }
}

/// KVM's `vcpu_load` flushes wherever tasks can have IBPB, and no status says so.
pub(super) fn add_vcpu_barrier(found: &mut Vec<ActiveMechanism>) {
    if found
        .iter()
        .any(|active| matches!(active.name, Ibpb | IbpbAlways))
    {
        found.push(for_guests(IbpbVcpu));
    }
}

fn is_untaxed(clause: &str) -> bool {
    let unaffected = ["not affected", "disabled", "vulnerable"];
    unaffected.iter().any(|word| clause.ends_with(word)) && clause != "ibp disabled"
        || matches!(
            clause,
            "ibrs_fw"
                | "pbrsb-eibrs sw sequence"
                | "bhi retpoline"
                | "bhi syscall hardening"
                | "bhi vulnerable (syscall hardening enabled)"
                | "vulnerable module loaded"
                | "csv2"
                | "but not bhb"
        )
}

/// Whether the status is only the warning about LFENCE, which lists nothing else that runs.
fn is_bare_lfence_warning(facts: &Facts) -> bool {
    let status = facts.status("spectre_v2");
    status.is_some_and(|it| it.text.eq_ignore_ascii_case("Vulnerable: LFENCE"))
}

fn lfence() -> ActiveMechanism {
    in_form(Variant::Lfence, always(Retpoline))
}

/// Adds the mechanisms that the kernel would have listed, had a warning not replaced the status.
fn with_hidden(named: ActiveMechanism, facts: &Facts) -> Vec<ActiveMechanism> {
    let enhanced = !facts.says("spectre_v2", "lfence");
    // RSB filling was dropped for eIBRS weeks before this file came, in the stable kernels too.
    let fills_rsb = !enhanced || facts.status("indirect_target_selection").is_none();
    let fields = [
        hidden_ibpb(facts),
        fills_rsb.then_some("rsb filling"),
        hidden_bhi(facts).filter(|_| enhanced),
    ];
    let hidden = fields
        .into_iter()
        .flatten()
        .filter_map(|field| meaning(field, facts));
    hidden.flatten().chain([named]).collect()
}

fn hidden_ibpb(facts: &Facts) -> Option<&'static str> {
    if !facts.cpu.flags.is_empty() && !facts.cpu.has("ibpb") {
        return None;
    }
    match facts.option("spectre_v2_user") {
        _ if facts.option("spectre_v2") == Some("on") => Some("ibpb always-on"),
        Some("off") => None,
        Some("on" | "prctl,ibpb" | "seccomp,ibpb") => Some("ibpb always-on"),
        _ => Some("ibpb conditional"),
    }
}

/// Mirrors `bhi_select_mitigation`.
fn hidden_bhi(facts: &Facts) -> Option<&'static str> {
    // `lscpu` omits the bugs. The BHI mitigation came a month after the file for RFDS.
    let affected = facts.cpu.has_bug("bhi")
        || facts.boot.is_none()
            && facts.cpu.vendor.eq_ignore_ascii_case("GenuineIntel")
            && facts.status("reg_file_data_sampling").is_some();
    match facts.option("spectre_bhi") {
        _ if !affected => None,
        Some("off") => None,
        // The control has no flag of its own. It came with the cores that brought SERIALIZE.
        _ if facts.cpu.has("serialize") => Some("bhi bhi_dis_s"),
        Some("vmexit") => Some("kvm sw loop"),
        _ => Some("bhi sw loop"),
    }
}
