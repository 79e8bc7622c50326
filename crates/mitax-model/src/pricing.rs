//! From what calibration measured to a price for each mechanism and event.

mod boundary;
mod opt_in;
mod replayed;
#[cfg(test)]
mod tests;
mod thunks;

pub(crate) use self::boundary::is_privileged;
use crate::host::Host;
use crate::measurements::{Experiment, Measurements};
use crate::mechanism::ActiveMechanism;
use crate::price::PriceList;
use crate::profile::Profile;

impl PriceList {
    pub fn from(host: &Host, measured: &Measurements, reference: Option<&Profile>) -> Self {
        let mut prices = Self::default();
        for &active in &host.mitigations.mechanisms {
            replayed::price(&mut prices, host, active, measured);
            thunks::price(&mut prices, active, measured);
            opt_in::price(&mut prices, host, active, measured, reference);
        }
        // Last, since it is what the others leave over.
        boundary::price(&mut prices, host, measured, reference);
        prices
    }
}

impl Experiment {
    /// What must be measured to price a mechanism, beyond the kernel's basic operations.
    pub fn needed_for(active: ActiveMechanism) -> Vec<Self> {
        let mut needed = opt_in::experiments(active).to_vec();
        needed.extend(replayed::experiment(active));
        needed.extend(thunks::experiment(active));
        needed.extend(boundary::experiments(active));
        needed
    }
}
