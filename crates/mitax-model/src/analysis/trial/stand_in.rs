//! Judges how well the guest that is booted like the host stands in for it.

use crate::cost::is_judged;
use crate::host::{Host, State};
use crate::mechanism::{ActiveMechanism, Mechanism, Policy, Pricing};

pub struct StandIn {
    /// The mechanisms that the host runs, and the guest does not or not in that form.
    pub missing: Vec<ActiveMechanism>,
    pub extra: Vec<ActiveMechanism>,
    other_kernel: Option<String>,
}

impl StandIn {
    pub fn between(host: &Host, guest: &Host) -> Self {
        let is_same_build = host.has_build_of(guest);
        Self {
            missing: only_on(host, guest),
            extra: only_on(guest, host),
            other_kernel: (!is_same_build).then(|| guest.kernel.clone()),
        }
    }

    pub fn notes(&self) -> Vec<String> {
        let names = |all: &[ActiveMechanism]| {
            (!all.is_empty()).then(|| Mechanism::list(all.iter().map(|it| &it.name)))
        };
        let notes = [
            names(&self.missing).map(|names| {
                format!("The host runs {names} and the trial's guest did not, or not in that form, so the trial does not show that cost.")
            }),
            names(&self.extra).map(|names| {
                format!("The trial's guest ran {names} and the host does not, or not in that form, so the trial may show too much.")
            }),
            self.other_kernel.as_ref().map(|kernel| {
                format!("The trial's guest ran another kernel build than the host ({kernel:?}).")
            }),
        ];
        notes.into_iter().flatten().collect()
    }
}

/// Returns a note for each flaw that the guest's kernel presumes in any guest, and that the host's
/// kernel is too old to confirm or rule out.
pub fn presumed_flaws(host: &Host, guest: &Host) -> Vec<String> {
    let is_presumed = |name: &&str| {
        let in_guest = guest.mitigations.file(name);
        host.hypervisor.is_none()
            && host.mitigations.file(name).is_none()
            && in_guest.is_some_and(|it| it.state != State::NotAffected)
    };
    let note = |name| {
        format!(
            "Linux presumes {name} in a guest. If this CPU does not have that flaw, the trial shows too much."
        )
    };
    ["indirect_target_selection", "tsa"]
        .into_iter()
        .filter(is_presumed)
        .map(note)
        .collect()
}

/// Returns the mechanisms that take time from the tasks of `one`, and differ or are absent on
/// `other`.
fn only_on(one: &Host, other: &Host) -> Vec<ActiveMechanism> {
    one.mitigations.active_where(|it| {
        is_judged(it.name)
            && it.policy != Policy::Guests
            && !matches!(it.pricing(), Pricing::Unpriced)
            && one.mitigations.active(it.name) != other.mitigations.active(it.name)
    })
}

/// One timing on the host, and on the two guests.
#[derive(Clone, Copy)]
pub struct TrialTiming {
    pub host: f64,
    pub like_host: f64,
    pub changed: f64,
}

impl TrialTiming {
    /// Returns what the change would add on the host: the same seconds, unless it has fewer to
    /// lose.
    pub fn added(self) -> f64 {
        let added = self.changed - self.like_host;
        if self.host + added > 0.0 || self.like_host <= 0.0 {
            added
        } else {
            added * self.host / self.like_host
        }
    }

    /// Returns how far [`Self::added`] may be off, given how much faster or slower the guest is.
    pub fn doubt(self) -> f64 {
        let (least, most) = (self.host.min(self.like_host), self.host.max(self.like_host));
        let times = if least > 0.0 { most / least - 1.0 } else { 1.0 };
        self.added().abs() * times
    }
}
