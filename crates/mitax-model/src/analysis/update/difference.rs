//! Lists how two boots of a host differ.

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::boot_flags::BootFlag;
use crate::cost::{is_judged, turns_on};
use crate::host::{Host, State};
use crate::mechanism::Mechanism;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Fact {
    Kernel,
    Cpu,
    Microcode,
    Smt,
    Mode,
    /// The text of the kernel's vulnerability files.
    Status,
    BootFlags,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub baseline_fingerprint: String,
    pub baseline_kernel: String,
    pub changed: Vec<Fact>,
    /// The new mechanisms, with those that now run in another form or for more tasks.
    pub turned_on: Vec<Mechanism>,
    pub turned_off: Vec<Mechanism>,
    /// New status text that no rule knows.
    pub unknown_wording: Vec<String>,
    /// Both lists hold `[hidden]` alone if only a hidden value has changed.
    #[serde(default)]
    pub added_flags: Vec<BootFlag>,
    #[serde(default)]
    pub removed_flags: Vec<BootFlag>,
    /// The CVEs that the kernel now says that it mitigates, and did not before.
    #[serde(default)]
    pub closed_cves: Vec<String>,
}

impl Difference {
    pub(crate) fn between(before: &Host, after: &Host) -> Self {
        let (old, new) = (&before.mitigations, &after.mitigations);
        let facts = [
            (Fact::Kernel, !before.has_build_of(after)),
            (Fact::Cpu, before.cpu_id != after.cpu_id),
            (Fact::Microcode, before.microcode != after.microcode),
            (Fact::Smt, before.smt != after.smt),
            (Fact::Mode, old.mode != new.mode),
            (Fact::Status, old.vulnerabilities != new.vulnerabilities),
            (Fact::BootFlags, before.has_other_flags_than(after)),
        ];
        Self {
            baseline_fingerprint: before.fingerprint.clone(),
            baseline_kernel: before.kernel.clone(),
            changed: facts
                .into_iter()
                .filter_map(|(fact, differs)| differs.then_some(fact))
                .collect(),
            turned_on: new.names_where(|it| turns_on(it, before)),
            turned_off: old.names_where(|it| is_judged(it.name) && new.active(it.name).is_none()),
            unknown_wording: without(&unknown_wording(after), &unknown_wording(before)),
            added_flags: flags_only_on(after, before),
            removed_flags: flags_only_on(before, after),
            closed_cves: without(
                &new.cves(State::Mitigated),
                &[old.cves(State::Mitigated), old.cves(State::NotAffected)].concat(),
            ),
        }
    }

    /// Whether something changed that can slow user code with no kernel event at all.
    pub(super) fn may_cost_unseen(&self) -> bool {
        let is_hardware = |fact: &Fact| matches!(fact, Fact::Cpu | Fact::Microcode | Fact::Smt);
        self.changed.iter().any(is_hardware) || !self.unknown_wording.is_empty()
    }
}

fn flags_only_on(host: &Host, other: &Host) -> Vec<BootFlag> {
    let both = host.boot_flags.as_ref().zip(other.boot_flags.as_ref());
    both.map_or_else(Vec::new, |(ours, theirs)| ours.missing_from(theirs))
}

fn unknown_wording(host: &Host) -> Vec<String> {
    let reported = host.mitigations.vulnerabilities.iter();
    reported
        .flat_map(|reported| reported.unknown_wording.clone())
        .collect()
}

fn without(all: &[String], known: &[String]) -> Vec<String> {
    all.iter()
        .filter(|it| !known.contains(it))
        .cloned()
        .collect()
}
