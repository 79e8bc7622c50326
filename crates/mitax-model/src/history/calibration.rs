//! What the history keeps of one calibration.

use serde::{Deserialize, Serialize};

use crate::estimate::{Estimate, Seconds};
use crate::measurements::Experiment;
use crate::price::PriceList;
use crate::profile::Profile;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub prices: PriceList,
    /// With this, one boot is the reference for what another could only bracket.
    pub null_syscall: Option<Estimate<Seconds>>,
    /// Whether the null syscall went through a seccomp filter.
    pub filtered: bool,
}

impl From<&Profile> for Calibration {
    fn from(profile: &Profile) -> Self {
        let measured = &profile.measurements;
        Self {
            prices: profile.prices.clone(),
            null_syscall: measured.timing(Experiment::NullSyscall),
            filtered: measured.filtered,
        }
    }
}
