//! Decides whether a seccomp filter opts a task in to IBPB and STIBP. The status says `conditional`
//! either way.

use mitax_model::mechanism::Policy;

use crate::facts::Facts;

pub(super) const SSBD_CLAUSE: &str = "speculative store bypass disabled via prctl and seccomp";

pub(super) fn policy(facts: &Facts) -> Policy {
    let seccomp = match facts.option("spectre_v2_user") {
        Some("seccomp" | "seccomp,ibpb") => true,
        Some("prctl" | "prctl,ibpb") => false,
        _ => default_shown_by_ssbd(facts)
            .or_else(|| facts.kernel_before((5, 16)))
            // A report has no version. This file came some months after the new default.
            .unwrap_or_else(|| facts.status("mmio_stale_data").is_none()),
    };
    if seccomp {
        Policy::Seccomp
    } else {
        Policy::OptIn
    }
}

/// Linux 5.16 changed both defaults together, so SSBD's text also reveals a vendor's backport.
fn default_shown_by_ssbd(facts: &Facts) -> Option<bool> {
    if facts
        .option("spec_store_bypass_disable")
        .is_some_and(|value| value != "auto")
    {
        return None;
    }
    let clauses = facts.status("spec_store_bypass")?.clauses();
    let clause = clauses.iter().find(|clause| clause.contains("via prctl"))?;
    Some(clause == SSBD_CLAUSE)
}
