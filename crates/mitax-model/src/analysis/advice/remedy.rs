//! Describes one change that would lower the tax.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::cost::Setting;
use crate::host::Host;
use crate::mechanism::{ActiveMechanism, Mechanism, Policy};
use crate::stats::{Estimate, Seconds, Signed};
use crate::tax::Bill;

pub type Saving = Estimate<Signed<Seconds>>;

/// The kinds of remedy, in the order in which to consider them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RemedyKind {
    #[default]
    SameProtection,
    Application,
    LessProtection,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Remedy {
    pub summary: String,
    pub kind: RemedyKind,
    /// The exact instructions for the user.
    pub change: String,
    /// The boot options to add. Each replaces any option of the same name.
    pub boot_flags: Vec<String>,
    /// The service whose program is to change.
    pub service: Option<String>,
    pub turns_off: BTreeSet<Mechanism>,
    pub turns_on: BTreeSet<Mechanism>,
    /// The mechanisms that keep running, but cost less.
    pub lessens: BTreeSet<Mechanism>,
    /// The CVEs that the change leaves unmitigated.
    pub exposes: BTreeSet<String>,
    /// Who could then attack whom, or how the protection would differ.
    pub risk: Option<String>,
}

impl Remedy {
    pub(super) fn booting_with(
        kind: RemedyKind,
        flags: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        let boot_flags: Vec<_> = flags.into_iter().map(|it| it.to_string()).collect();
        Self {
            kind,
            change: format!("Boot with {}.", boot_flags.join(" ")),
            boot_flags,
            ..Self::default()
        }
    }

    /// Returns `None` if a mechanism that it touches has no price at all.
    pub fn saving(
        &self,
        bill: &Bill,
        host: &Host,
        kernel_seconds: Option<Seconds>,
    ) -> Option<Saving> {
        let is_unknown = |&it: &Mechanism| self.touches(it) && bill.seconds_of(it).is_none();
        let setting = Setting {
            turns_off: self.turns_off.clone(),
            lessens: self.lessens.clone(),
            turns_on: self.turns_on.clone(),
        };
        setting
            .saving(bill, host, kernel_seconds)
            .filter(|_| !bill.unpriced.iter().any(is_unknown))
    }

    /// A trial's guest has one CPU, no guests of its own, and no say over the microcode.
    pub fn shows_in_a_trial(&self, host: &Host) -> bool {
        use Mechanism::{GdsMicrocode, SrbdsMicrocode, Stibp};
        let shows = |it: &ActiveMechanism| {
            it.policy != Policy::Guests && !matches!(it.name, GdsMicrocode | SrbdsMicrocode | Stibp)
        };
        let mut active = host.mitigations.mechanisms.iter();
        !self.boot_flags.is_empty() && active.any(|it| self.touches(it.name) && shows(it))
    }

    pub fn touches(&self, mechanism: Mechanism) -> bool {
        self.turns_off.contains(&mechanism) || self.lessens.contains(&mechanism)
    }
}
