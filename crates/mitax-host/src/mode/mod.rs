//! Turns the facts about a host into the mechanisms that really run.
//!
//! `wording` and `spectre_v2` say what each clause of a status means. `unreported` adds what no
//! status mentions. `arm64` knows the cores.

mod active;
mod arm64;
mod cves;
mod seccomp;
mod spectre_v2;
#[cfg(test)]
mod tests;
mod unreported;
mod wording;

use mitax_model::host::{Mitigations, Vulnerability};
use mitax_model::mechanism::{ActiveMechanism, Mechanism, Policy};

pub(crate) use self::arm64::core_name;
pub(crate) use self::cves::FILES;
pub use self::cves::cves;
pub(crate) use self::unreported::{add_bpf_barrier, does_without_retpolines};
use crate::facts::Facts;

/// Every command-line option that a rule reads.
pub(crate) const OPTIONS: [&str; 15] = [
    "kpti",
    "l1d_flush",
    "l1tf",
    "mds",
    "mitigations",
    "mmio_stale_data",
    "nokaslr",
    "nosmt",
    "retbleed",
    "spec_store_bypass_disable",
    "spectre_bhi",
    "spectre_v2",
    "spectre_v2_user",
    "ssbd",
    "tsx_async_abort",
];

pub(crate) fn interpret(facts: &Facts) -> Mitigations {
    let mut found = unreported::mechanisms(facts);
    let mut vulnerabilities = Vec::new();
    for status in &facts.statuses {
        let mut unknown_wording = Vec::new();
        for clause in status.clauses() {
            match wording::meaning(&status.name, &clause, facts) {
                Some(mechanisms) => {
                    let serves =
                        |it: &ActiveMechanism| it.name.row().serves.contains(&&*status.name);
                    debug_assert!(
                        mechanisms.iter().all(serves),
                        "the table omits {}",
                        status.name
                    );
                    debug_assert!(
                        mechanisms.is_empty() || cves(&status.name).is_some(),
                        "cves.rs omits {}",
                        status.name
                    );
                    found.extend(mechanisms);
                }
                None => unknown_wording.push(clause),
            }
        }
        let cves = cves(&status.name).unwrap_or_default();
        vulnerabilities.push(Vulnerability {
            name: status.name.clone(),
            state: status.state(),
            detail: status.detail().to_owned(),
            cves: cves.iter().map(|&cve| cve.to_owned()).collect(),
            unknown_wording,
        });
    }
    spectre_v2::limit_rsb_fill(&mut found);
    spectre_v2::add_vcpu_barrier(&mut found);
    found.retain(|active| active.policy != Policy::Guests || runs_for_guests(active.name, facts));
    let mechanisms = active::deduplicate(found);
    Mitigations {
        mode: mode(&mechanisms),
        mechanisms,
        vulnerabilities,
    }
}

/// The kernel names its guest-only mechanisms even where it could never run a guest.
fn runs_for_guests(mechanism: Mechanism, facts: &Facts) -> bool {
    match &facts.boot {
        Some(boot) => boot.kvm_loaded,
        // A report does not tell. Leave out those that would be taken for their expensive forms.
        None => !matches!(
            mechanism,
            Mechanism::BufferClear | Mechanism::BhbClear | Mechanism::IbpbVcpu
        ),
    }
}

fn mode(mechanisms: &[ActiveMechanism]) -> String {
    let always = mechanisms
        .iter()
        .filter(|active| active.policy == Policy::Always);
    let names: Vec<_> = always.map(|active| active.name.to_string()).collect();
    if names.is_empty() {
        "none".to_owned()
    } else {
        names.join("+")
    }
}
