//! Holds one CPU, kernel and mode, with all that was timed on it.

use std::collections::BTreeSet;

use super::Baskets;
use crate::counting::{Basket, Measurements};
use crate::host::Host;
use crate::mechanism::{Experiment, Mechanism};
use crate::pricing::{Calibration, PriceList, Profile};
use crate::stats::Seconds;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Machine {
    pub host: Host,
    /// Work is billed at these prices. Unlike a calibration's, they include the published ranges.
    pub prices: PriceList,
    /// The calibrations, with the newest last.
    pub calibrations: Vec<Calibration>,
    pub baskets: Baskets,
    /// The mechanisms that were missing from the tax of its own work.
    pub unpriced: BTreeSet<Mechanism>,
    /// What a seccomp filter adds to a syscall, where that was timed.
    pub filter_seconds: Option<Seconds>,
    /// If a guest's baskets stand in for the machine's, the share by which a change may be off.
    pub stand_in_error: f64,
    /// These sentences say what limits the prices.
    pub notes: Vec<String>,
}

impl From<&Profile> for Machine {
    fn from(profile: &Profile) -> Self {
        let measured = &profile.measurements;
        let filtered = measured.timing(Experiment::FilteredNullSyscall);
        let both = filtered.zip(measured.timing(Experiment::NullSyscall));
        Self {
            host: profile.host.clone(),
            prices: profile.prices.clone(),
            notes: profile.notes.clone(),
            calibrations: vec![profile.into()],
            baskets: Baskets(Vec::from_iter(measured.timed_basket())),
            filter_seconds: both.map(|(with, without)| Seconds((with - without).value)),
            ..Self::default()
        }
    }
}

impl Machine {
    pub(crate) fn typical_measurements(&self) -> Measurements {
        self.measurements_with(self.baskets.typical())
    }

    /// Joins `basket` with the samples of all of the calibrations.
    pub(crate) fn measurements_with(&self, basket: Basket) -> Measurements {
        let mut measured = Measurements {
            basket,
            filtered: self.baskets.are_filtered().unwrap_or(false),
            ..Measurements::default()
        };
        for (&experiment, more) in self.calibrations.iter().flat_map(|it| &it.breakdowns) {
            for (region, count) in &mut measured.breakdowns.entry(experiment).or_default().0 {
                *count = count.saturating_add(more.0[region]);
            }
        }
        measured
    }
}
