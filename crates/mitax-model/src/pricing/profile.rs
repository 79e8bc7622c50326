//! Holds one calibration of a host, and the prices that follow from it.

use strum::Display;

use super::{PriceList, cores};
use crate::counting::Measurements;
use crate::host::{GUEST_NOTE, Host};

const FILTERED_REFERENCE_NOTE: &str = "The reference was taken under a seccomp filter, so the bounds are wider. Take one from a shell.";

#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub host: Host,
    pub measurements: Measurements,
    pub prices: PriceList,
    /// The caveats to show with the prices.
    pub notes: Vec<String>,
    /// Whether it was derived from a trial's guests, rather than measured on this host.
    pub is_from_trial: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    #[error("it was taken on other hardware: {theirs:?}, and this host is {ours:?}")]
    Hardware { theirs: String, ours: String },
    #[error(
        "it was not taken on a mitigations=off boot: its mode is {0:?}. Run `mitax trial reference`, or boot with mitigations=off (and kpti=0 on arm64) and run `mitax calibrate` there"
    )]
    Mitigated(String),
    #[error(
        "it was taken on a mitigations=off boot that still ran {0:?}. Another boot option forces that: remove pti=on, or add kpti=0 on arm64, and run `mitax calibrate` again"
    )]
    Forced(String),
    #[error("it was taken under the mode {theirs:?}, and this host runs {ours:?}")]
    Mode { theirs: String, ours: String },
    #[error("it was taken under another kernel build or microcode: run `mitax calibrate` again")]
    Build,
}

/// How well a reference serves a host, from worst to best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Fit {
    #[default]
    None,
    /// The reference is from another kernel build, or has no basket.
    Partial,
    Exact,
}

impl Profile {
    pub fn new(host: Host, measurements: Measurements, reference: Option<&Self>) -> Self {
        let prices = cores::prices(&host, &measurements, reference);
        let mut notes = cores::notes(&measurements, reference);
        if let Some(reference) = reference.filter(|reference| !reference.is_build_of(&host)) {
            notes.push(format!(
                "The reference is from another kernel build ({:?}), so the bounds are wider.",
                reference.host.kernel
            ));
        }
        if reference.is_some_and(|it| it.measurements.filtered) && !measurements.filtered {
            notes.push(FILTERED_REFERENCE_NOTE.to_owned());
        }
        if let Some(trial) = reference.filter(|it| it.is_from_trial) {
            notes.extend(trial.notes.iter().cloned());
        }
        if host.hypervisor.is_some() {
            notes.push(GUEST_NOTE.to_owned());
        }
        Self {
            host,
            measurements,
            prices,
            notes,
            is_from_trial: false,
        }
    }

    pub fn is_build_of(&self, host: &Host) -> bool {
        self.host.has_build_of(host)
    }

    /// Returns how well this profile serves as a reference for `host`.
    pub fn fit(&self, host: &Host) -> Fit {
        if self.check_as_reference(host).is_err() {
            Fit::None
        } else if self.is_build_of(host) && !self.measurements.basket.is_empty() {
            Fit::Exact
        } else {
            Fit::Partial
        }
    }

    /// Returns the best reference for `host`, if any fits. The last one wins a tie.
    pub fn best_reference(candidates: impl IntoIterator<Item = Self>, host: &Host) -> Option<Self> {
        let fitting = candidates.into_iter().filter(|it| it.fit(host) > Fit::None);
        fitting.max_by_key(|it| {
            let is_near = it.host.kernel_series() == host.kernel_series();
            (
                it.fit(host),
                is_near && !it.measurements.basket.is_empty(),
                it.is_build_of(host),
                is_near,
                it.host.microcode == host.microcode,
                !it.is_from_trial,
            )
        })
    }

    /// Checks that this profile can stand for `host` with its mitigations off.
    pub fn check_as_reference(&self, host: &Host) -> Result<(), Mismatch> {
        self.check_hardware(host)?;
        let mode = self.host.mitigations.mode.clone();
        match (self.host.is_unmitigated(), self.host.booted_unmitigated) {
            (true, _) => Ok(()),
            (false, true) => Err(Mismatch::Forced(mode)),
            (false, false) => Err(Mismatch::Mitigated(mode)),
        }
    }

    /// Checks that this profile can stand in for calibrating `host`.
    pub fn check_as_own(&self, host: &Host) -> Result<(), Mismatch> {
        self.check_hardware(host)?;
        let (theirs, ours) = (&self.host.mitigations.mode, &host.mitigations.mode);
        if theirs != ours {
            Err(Mismatch::Mode {
                theirs: theirs.clone(),
                ours: ours.clone(),
            })
        } else if self.is_build_of(host) && self.host.microcode == host.microcode {
            Ok(())
        } else {
            Err(Mismatch::Build)
        }
    }

    fn check_hardware(&self, host: &Host) -> Result<(), Mismatch> {
        let describe = |host: &Host| {
            let place = if host.hypervisor.is_some() {
                "virtual"
            } else {
                "bare metal"
            };
            format!("{} ({}, {place})", host.cpu_model, host.cpu_id)
        };
        let (theirs, ours) = (describe(&self.host), describe(host));
        if theirs == ours {
            Ok(())
        } else {
            Err(Mismatch::Hardware { theirs, ours })
        }
    }
}
