//! Decides when to calibrate, and pools the calibrations into the profile that prices the events.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use mitax_model::counting::{Measurements, TimedBasket};
use mitax_model::host::Host;
use mitax_model::pricing::{Calibration, Fit, Profile};
use mitax_model::stats::Seconds;
use tracing::{info, warn};

use crate::Error;
use crate::calibration::{Calibrated, FIRST_DEADLINE, LATER_DEADLINE};
use crate::session::Session;
use crate::sources::clocks::monotonic_seconds;

/// A calibration is kept this long at most. Prices hardly change unless the fingerprint does.
const MAX_CALIBRATION_AGE: Seconds = Seconds(6.0 * 3600.0);
const MIN_CALIBRATION_AGE: Seconds = Seconds(600.0);
/// The daemon settles for this long after a start or a change of mode. Meanwhile it times the
/// basket often, and outside the budget.
pub const SETTLING_SECONDS: Seconds = Seconds(300.0);
/// This gap is long enough for two baskets not to share a disturbance, yet gives a prompt verdict.
const SECONDS_BETWEEN_BASKETS: Seconds = Seconds(20.0);
/// Later gaps are this share of the mode's age, so that timing backs off on a host that is never
/// quiet.
const LATER_GAP_BETWEEN_BASKETS: f64 = 0.25;
/// This many calibrations are pooled, which covers about a day and a half.
const MAX_POOLED: usize = 9;

pub struct Prices {
    /// This profile pools `calibrations`.
    pub profile: Arc<Profile>,
    pub latest: Calibration,
    calibrations: Vec<Measurements>,
    pub is_calibrated: bool,
    pub calibrated_at: Option<Seconds>,
    /// The latest basket. One that was timed apart changes no price, since a price compares timings
    /// of one moment.
    pub basket: Option<TimedBasket>,
    basket_timed_at: Seconds,
    reference: Option<Profile>,
    given: Option<Profile>,
    mode_began_at: Seconds,
    renewed_at: Seconds,
}

impl Prices {
    pub fn new(
        host: &Host,
        reference: Option<Profile>,
        given: Option<Profile>,
    ) -> Result<Self, Error> {
        if let Some(given) = &given {
            given.check_as_own(host).map_err(Error::Profile)?;
        }
        Ok(Self {
            profile: Profile::new(host.clone(), Measurements::default(), None).into(),
            latest: Calibration::default(),
            calibrations: Vec::new(),
            is_calibrated: false,
            calibrated_at: None,
            basket: None,
            basket_timed_at: monotonic_seconds(),
            reference,
            given,
            mode_began_at: monotonic_seconds(),
            renewed_at: monotonic_seconds(),
        })
    }

    pub fn reference_fit(&self) -> Fit {
        self.reference
            .as_ref()
            .map_or(Fit::None, |it| it.fit(&self.profile.host))
    }

    pub fn forget(&mut self, host: &Host) {
        self.calibrations.clear();
        self.price(host);
        self.basket = None;
        self.mode_began_at = monotonic_seconds();
    }

    /// Keeps the present timings if they can price `host`, as when only the first guest has
    /// started. Returns whether they can.
    pub fn carry_over_to(&mut self, host: &Host) -> bool {
        let old = &self.profile.host;
        let experiments = |host: &Host| {
            host.mitigations
                .mechanisms
                .iter()
                .flat_map(|it| it.experiments())
                .collect::<BTreeSet<_>>()
        };
        let fits = (&old.fingerprint, &old.mitigations.mode)
            == (&host.fingerprint, &host.mitigations.mode)
            && experiments(host).is_subset(&experiments(old));
        if fits {
            self.price(host);
        }
        fits
    }

    pub fn is_basket_due(&self) -> bool {
        let gap = if self.is_settling() {
            SECONDS_BETWEEN_BASKETS
        } else {
            (self.basket_timed_at - self.mode_began_at) * LATER_GAP_BETWEEN_BASKETS
        };
        monotonic_seconds() - self.basket_timed_at >= gap
    }

    pub fn is_settling(&self) -> bool {
        self.basket_timed_at - self.mode_began_at < SETTLING_SECONDS
    }

    pub fn renew_basket(&mut self, session: &mut Session) {
        let timed = session
            .time_basket(&self.profile.host)
            .inspect_err(|cause| warn!(%cause, "cannot time the basket"));
        self.basket = timed.ok().flatten().or(self.basket.take());
        self.basket_timed_at = monotonic_seconds();
    }

    /// Returns whether to calibrate. A young mode does so more often, to judge an update sooner.
    pub fn is_stale(&self) -> bool {
        let keep = if self.is_calibrated {
            (self.renewed_at - self.mode_began_at)
                .max(MIN_CALIBRATION_AGE)
                .min(MAX_CALIBRATION_AGE)
        } else {
            MIN_CALIBRATION_AGE
        };
        monotonic_seconds() - self.renewed_at > keep
    }

    /// Calibrates or reads the configured profile, and returns the null syscalls that were timed.
    pub fn renew(
        &mut self,
        host: &Host,
        session: &mut Session,
        may_calibrate: bool,
    ) -> Vec<Seconds> {
        let is_first = self.calibrations.is_empty();
        let mut calibrated = if may_calibrate {
            let deadline = if is_first {
                FIRST_DEADLINE
            } else {
                LATER_DEADLINE
            };
            session
                .calibrate(host, deadline)
                .inspect_err(|cause| warn!(probe = "calibration", %cause, "the probe is down"))
                .unwrap_or_default()
        } else {
            Calibrated {
                measurements: self.given_for(host).unwrap_or_default(),
                ..Calibrated::default()
            }
        };
        self.basket = calibrated
            .measurements
            .timed_basket()
            .or(self.basket.take());
        if calibrated.ran_out_of_time && self.is_calibrated && !is_first {
            // Prices hardly change, so the old ones are better than a part of new ones.
            calibrated = Calibrated::default();
        } else {
            self.is_calibrated = calibrated.is_complete;
        }
        if calibrated.measurements != Measurements::default() {
            // A profile that was given is one calibration, however often it is read.
            let kept = if may_calibrate { MAX_POOLED - 1 } else { 0 };
            self.calibrations
                .drain(..self.calibrations.len().saturating_sub(kept));
            self.calibrations.push(calibrated.measurements);
            self.calibrated_at = UNIX_EPOCH
                .elapsed()
                .ok()
                .filter(|_| may_calibrate)
                .map(Seconds::from);
        }
        self.price(host);
        self.renewed_at = monotonic_seconds();
        self.basket_timed_at = self.renewed_at;
        for note in &self.profile.notes {
            info!("{note}");
        }
        calibrated.null_syscalls
    }

    fn price(&mut self, host: &Host) {
        let profile = |measured| Profile::new(host.clone(), measured, self.reference.as_ref());
        let pooled = Measurements::pooled(&self.calibrations);
        // A price that one calibration lacks would look like a change in the history.
        let latest = self.calibrations.last().filter(|it| it.covers(&pooled));
        self.latest = Calibration::from(&profile(latest.unwrap_or(&pooled).clone()));
        self.profile = profile(pooled).into();
    }

    fn given_for(&self, host: &Host) -> Option<Measurements> {
        let given = self.given.as_ref()?;
        given
            .check_as_own(host)
            .inspect_err(|cause| warn!(%cause, "the profile no longer fits, so nothing is priced"))
            .ok()?;
        Some(given.measurements.clone())
    }
}

#[cfg(test)]
mod tests {
    use mitax_model::mechanism::{ActiveMechanism, Mechanism, Policy};

    use super::*;

    #[test]
    fn a_first_guest_takes_a_calibration_only_if_it_brings_something_to_time() {
        let with = |name| {
            let mut host = Host::default();
            host.mitigations.mechanisms.push(ActiveMechanism {
                name,
                policy: Policy::Guests,
                variant: None,
            });
            host
        };
        let mut prices = Prices::new(&Host::default(), None, None).unwrap();
        assert!(!prices.carry_over_to(&with(Mechanism::L1dFlush)));
        assert!(prices.carry_over_to(&with(Mechanism::SplitHugePages)));
        assert_eq!(prices.profile.host, with(Mechanism::SplitHugePages));
        assert!(prices.carry_over_to(&Host::default()));
    }
}
