//! Describes one boot of one machine: its CPU, its kernel and its mitigations.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::boot_flags::BootFlags;
pub use crate::mechanism::Architecture;
use crate::mechanism::{ActiveMechanism, Event, Mechanism};

pub const GUEST_NOTE: &str =
    "This is a virtual machine: what its host pays for it is invisible here.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    NotAffected,
    Mitigated,
    Vulnerable,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vulnerability {
    pub name: String,
    pub state: State,
    pub detail: String,
    pub cves: Vec<String>,
    /// The parts of `detail` that no rule knows. They may hide a mechanism that mitax misses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown_wording: Vec<String>,
}

/// These CVEs have no file of their own, only a clause of `spectre_v2` that older kernels lack.
const CLAUSES: [(&str, &str); 3] = [
    ("CVE-2022-0001", "BHI"),
    ("CVE-2022-23960", "BHB"),
    ("CVE-2022-26373", "PBRSB-eIBRS"),
];

impl Vulnerability {
    pub fn state_of(&self, cve: &str) -> State {
        let Some((_, name)) = CLAUSES.iter().find(|(known, _)| *known == cve) else {
            return self.state;
        };
        match self.detail.split_once(name) {
            None if self.state == State::NotAffected => State::NotAffected,
            None => State::Unknown,
            Some((lead, rest)) if lead.ends_with("not ") || rest.starts_with(": Vulnerable") => {
                State::Vulnerable
            }
            Some((_, rest)) if rest.starts_with(": Not affected") => State::NotAffected,
            Some(_) => State::Mitigated,
        }
    }
}

/// What the kernel's vulnerability files say, and what follows from them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mitigations {
    pub mode: String,
    pub mechanisms: Vec<ActiveMechanism>,
    pub vulnerabilities: Vec<Vulnerability>,
}

impl Mitigations {
    /// Removes these mechanisms from the list and from the mode's name.
    pub fn remove(&mut self, names: &BTreeSet<Mechanism>) {
        self.mechanisms.retain(|it| !names.contains(&it.name));
        let is_kept = |part: &&str| names.iter().all(|name| name.to_string() != *part);
        let rest: Vec<_> = self.mode.split('+').filter(is_kept).collect();
        self.mode = if rest.is_empty() {
            "none".to_owned()
        } else {
            rest.join("+")
        };
    }

    pub fn names(&self) -> BTreeSet<Mechanism> {
        self.mechanisms.iter().map(|active| active.name).collect()
    }

    pub fn active(&self, mechanism: Mechanism) -> Option<ActiveMechanism> {
        self.mechanisms
            .iter()
            .copied()
            .find(|active| active.name == mechanism)
    }

    pub(crate) fn active_where(
        &self,
        is_wanted: impl Fn(ActiveMechanism) -> bool,
    ) -> Vec<ActiveMechanism> {
        let all = self.mechanisms.iter().copied();
        all.filter(|&active| is_wanted(active)).collect()
    }

    pub(crate) fn names_where<Names: FromIterator<Mechanism>>(
        &self,
        is_wanted: impl Fn(ActiveMechanism) -> bool,
    ) -> Names {
        let wanted = self.active_where(is_wanted);
        wanted.iter().map(|active| active.name).collect()
    }

    pub fn file(&self, name: &str) -> Option<&Vulnerability> {
        self.vulnerabilities.iter().find(|it| it.name == name)
    }

    /// Returns the CVEs that are in this state.
    pub fn cves(&self, state: State) -> Vec<String> {
        let mut cves = Vec::new();
        for file in &self.vulnerabilities {
            let in_state = file.cves.iter().filter(|cve| file.state_of(cve) == state);
            cves.extend(in_state.cloned());
        }
        cves
    }

    /// Returns KPTI's page-table switches, two for each kernel entry, or `None` if a count is
    /// missing.
    pub fn kpti_switches(&self, count: impl Fn(Event) -> Option<f64>) -> Option<f64> {
        if self.active(Mechanism::Kpti).is_none() {
            return Some(0.0);
        }
        Some(2.0 * Event::ENTRIES.map(count).into_iter().sum::<Option<f64>>()?)
    }
}

/// A feature that a kernel may or may not have been built with, whatever its version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KernelFeature {
    Kaslr,
    CallDepth,
    AttackVectors,
    NospectreBhb,
    BpfBarrier,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Host {
    #[serde(flatten)]
    pub mitigations: Mitigations,
    pub architecture: Architecture,
    /// The kernel's release, as `uname -r` prints it.
    pub kernel: String,
    /// The output of `uname -v`, which tells two builds of one release apart.
    pub kernel_build: String,
    pub cpu_model: String,
    /// The vendor, family, model and stepping, or the MIDR. Clouds give many CPUs one model name.
    pub cpu_id: String,
    pub microcode: Option<String>,
    pub smt: Option<String>,
    /// The hypervisor's name, or `None` on bare metal.
    pub hypervisor: Option<String>,
    /// Whether KPTI runs on an x86 CPU that shows no PCID, so that each entry empties the TLB.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_pcid: bool,
    /// These are slow to read, so they are known only on arm64 and where no retpolines guard
    /// the kernel's indirect branches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernel_features: Option<BTreeSet<KernelFeature>>,
    /// Whether the kernel was booted with `mitigations=off`.
    pub booted_unmitigated: bool,
    /// The kernel's command line, less what differs at every boot or host. The first release did
    /// not keep it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boot_flags: Option<BootFlags>,
    /// A hash of raw host facts only, so that a new mitax does not look like a kernel update.
    pub fingerprint: String,
}

impl Host {
    /// Whether it can be a reference: some options keep a mechanism on under `mitigations=off`.
    pub fn is_unmitigated(&self) -> bool {
        self.booted_unmitigated && self.mitigations.mode == "none"
    }

    /// Returns the mechanisms that run at each kernel entry.
    pub(crate) fn paid_on_entry(&self) -> Vec<ActiveMechanism> {
        self.mitigations
            .active_where(|it| it.is_paid_on_entry(self.architecture))
    }

    pub(crate) fn has_build_of(&self, other: &Self) -> bool {
        self.kernel == other.kernel && self.kernel_build == other.kernel_build
    }

    /// Returns false if the flags of either are unknown, as in files of the first release.
    pub fn has_other_flags_than(&self, other: &Self) -> bool {
        let both = self.boot_flags.as_ref().zip(other.boot_flags.as_ref());
        both.is_some_and(|(ours, theirs)| ours.differs_from(theirs))
    }

    /// Returns the value of the last boot option of that name, unless it is hidden.
    pub fn boot_flag(&self, name: &str) -> Option<&str> {
        let mut flags = self.boot_flags.iter().flatten().rev();
        flags.find_map(|flag| flag.strip_prefix(name)?.strip_prefix('='))
    }

    /// Where the kernel's features are unknown, this goes by the release that brought the feature.
    pub fn kernel_has(&self, feature: KernelFeature, since: (u32, u32)) -> bool {
        match &self.kernel_features {
            Some(features) => features.contains(&feature),
            None => self.kernel_series() >= Some(since),
        }
    }

    /// Returns the major and minor version. The builds of one series differ by little more than
    /// fixes.
    pub fn kernel_series(&self) -> Option<(u32, u32)> {
        kernel_series(&self.kernel)
    }
}

/// Parses the first two numbers of `uname -r`.
pub fn kernel_series(release: &str) -> Option<(u32, u32)> {
    let mut numbers = release.split(|character: char| !character.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
