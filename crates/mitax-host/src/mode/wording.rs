//! Maps each clause of a status to mechanisms. The wordings are those of `bugs.c` and
//! `proton-pack.c` since Linux 4.15. The verdict is ignored: much that is called vulnerable still
//! runs.

use mitax_model::mechanism::Mechanism::{
    AvxOff, BhbClear, BufferClear, CallDepth, Eibrs, GdsMicrocode, IbpbEntry, IbpbVmexit, Ibrs,
    ItsThunk, Kpti, L1dFlush, ReducedSpeculation, Retpoline, ReturnThunk, SplitHugePages,
    SrbdsMicrocode, Ssbd,
};
use mitax_model::mechanism::{ActiveMechanism, Policy, Variant};

use super::active::{always, for_guests, in_form, paid_by};
use super::{arm64, spectre_v2};
use crate::facts::Facts;

/// Returns the mechanisms that a clause stands for, or `None` if the wording is unknown.
pub(super) fn meaning(file: &str, clause: &str, facts: &Facts) -> Option<Vec<ActiveMechanism>> {
    let mechanisms = match (file, clause) {
        ("spectre_v2", _) => spectre_v2::meaning(clause, facts)?,
        ("retbleed" | "spec_rstack_overflow", "ibpb") => {
            vec![always(IbpbEntry), for_guests(IbpbVmexit)]
        }
        ("meltdown", "pti") => vec![always(Kpti)],

        ("mds" | "tsx_async_abort", "clear cpu buffers" | "clear cpu buffers attempted")
        | ("reg_file_data_sampling", "clear register file")
        | ("tsa", "clear cpu buffers" | "clear cpu buffers user/kernel boundary") => {
            vec![always(BufferClear)]
        }
        ("mmio_stale_data", "clear cpu buffers" | "clear cpu buffers attempted") => {
            vec![in_form(Variant::AssignedDevice, for_guests(BufferClear))]
        }
        ("tsa", "clear cpu buffers vm") => vec![for_guests(BufferClear)],
        ("tsa", "clear cpu buffers attempted") => tsa_without_microcode(facts),

        ("retbleed", "ibrs") => vec![always(Ibrs)],
        ("retbleed", "enhanced ibrs") => vec![always(Eibrs)],
        ("retbleed", "stuffing") | ("indirect_target_selection", "stuffing rsb") => {
            vec![always(CallDepth)]
        }
        ("retbleed", _) if clause.starts_with("untrained return thunk") => untrained_return(facts),
        ("spec_rstack_overflow", "safe ret") => {
            vec![in_form(Variant::SafeRet, always(ReturnThunk))]
        }
        ("indirect_target_selection", "aligned branch/return thunks") => vec![always(ItsThunk)],
        ("indirect_target_selection", "retpolines") => vec![always(Retpoline)],

        ("spec_rstack_overflow", "ibpb on vmexit only") | ("vmscape", "ibpb on vmexit") => {
            vec![for_guests(IbpbVmexit)]
        }
        ("vmscape", "ibpb before exit to userspace") => {
            vec![in_form(Variant::ExitToUser, for_guests(IbpbVmexit))]
        }
        ("vmscape", "clear bhb before exit to userspace") => {
            vec![in_form(Variant::ExitToUser, for_guests(BhbClear))]
        }
        ("spec_rstack_overflow", "reduced speculation") => vec![for_guests(ReducedSpeculation)],
        ("itlb_multihit", "split huge pages") => vec![for_guests(SplitHugePages)],
        ("l1tf", "vmx cache flushes" | "vmx conditional cache flushes") => {
            vec![for_guests(L1dFlush)]
        }

        ("spec_store_bypass", "speculative store bypass disabled") => vec![always(Ssbd)],
        ("spec_store_bypass", "speculative store bypass disabled via prctl") => {
            vec![arm64::ssbd(facts).unwrap_or(paid_by(Ssbd, Policy::OptIn))]
        }
        ("spec_store_bypass", super::seccomp::SSBD_CLAUSE) => vec![paid_by(Ssbd, Policy::Seccomp)],

        ("gather_data_sampling", "microcode") => vec![always(GdsMicrocode)],
        ("gather_data_sampling", "avx disabled") => vec![always(AvxOff)],
        ("srbds", "microcode") => vec![always(SrbdsMicrocode)],

        _ if is_untaxed(file, clause) => Vec::new(),
        _ => return None,
    };
    Some(mechanisms)
}

/// Whether a clause names nothing that runs, nothing of measurable cost, or something that
/// `mitigations=off` would keep.
fn is_untaxed(file: &str, clause: &str) -> bool {
    let own: &[&str] = match file {
        "gather_data_sampling" => &["microcode (locked)"],
        "indirect_target_selection" => &["kvm not affected"],
        "itlb_multihit" => &["vmx disabled", "vmx unsupported"],
        "l1tf" => &[
            "pte inversion",
            "vmx vulnerable",
            "vmx ept disabled",
            "vmx flush not necessary",
        ],
        "meltdown" => &["(xen pv detected", "hypervisor mitigation required)"],
        "mmio_stale_data" => &["no mitigations"],
        // That IBPB is the one that `spectre_v2` reports.
        "spec_rstack_overflow" => &["microcode", "no safe ret", "ibpb on context switch"],
        "spectre_v1" => {
            return ["sanitization", "barriers", "fences"]
                .iter()
                .any(|word| clause.contains(word));
        }
        "srbds" | "tsx_async_abort" => &["tsx disabled"],
        _ => &[],
    };
    own.contains(&clause)
        || matches!(clause, "no microcode" | "dependent on hypervisor status")
        // Whether a mitigation turned SMT off is for the command line to say.
        || matches!(
            clause,
            "smt disabled"
                | "smt enabled with stibp protection"
                | "smt host state unknown"
                | "smt mitigated"
                | "smt vulnerable"
        )
}

/// Without TSA's microcode, stable kernels run VERW anyway in a guest, in case the host has it.
/// `tsa_apply_mitigation`, from 6.16, does not.
fn tsa_without_microcode(facts: &Facts) -> Vec<ActiveMechanism> {
    let runs = facts.guest && facts.kernel_before((6, 16)).unwrap_or(true);
    Vec::from_iter(runs.then(|| always(BufferClear)))
}

fn untrained_return(facts: &Facts) -> Vec<ActiveMechanism> {
    // Intel has one wording for both of AMD's methods.
    if facts.option("retbleed") == Some("ibpb") && facts.cpu.has("ibpb") {
        return vec![always(IbpbEntry)];
    }
    // `srso_select_mitigation` takes the thunk out and leaves Retbleed's text as it was.
    let replaced = facts.says("spec_rstack_overflow", "ibpb");
    Vec::from_iter((!replaced).then(|| in_form(Variant::Unret, always(ReturnThunk))))
}
