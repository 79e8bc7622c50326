//! Holds the part of a profile that the daemon publishes and the history keeps.

use std::collections::BTreeMap;

use super::{PriceList, Profile};
use crate::counting::Breakdown;
use crate::mechanism::Experiment;
use crate::stats::{Estimate, Seconds};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Calibration {
    pub prices: PriceList,
    /// The time of a null syscall. It lets one boot be the reference for what another has only a
    /// range for.
    pub null_syscall: Option<Estimate<Seconds>>,
    /// Whether the null syscall went through a seccomp filter.
    pub filtered: bool,
    /// The samples of each experiment, which say what part of the basket's operations the sampler
    /// sees.
    pub breakdowns: BTreeMap<Experiment, Breakdown>,
}

impl From<&Profile> for Calibration {
    fn from(profile: &Profile) -> Self {
        let measured = &profile.measurements;
        Self {
            prices: profile.prices.clone(),
            null_syscall: measured.timing(Experiment::NullSyscall),
            filtered: measured.filtered,
            breakdowns: measured.breakdowns.clone(),
        }
    }
}
