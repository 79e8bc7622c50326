//! The probes and the symbols together, and the profile that calibrating with them gives.

use mitax_host::{Roots, read_host};
use mitax_model::host::Host;
use mitax_model::profile::Profile;
use mitax_model::snapshot::Probe;
use tracing::warn;

use crate::probes::{Probes, Wanted};
use crate::symbols::{Symbols, Thunks};
use crate::{Error, calibration};

pub struct Instruments {
    pub probes: Option<Probes>,
    pub symbols: Option<Symbols>,
}

impl Instruments {
    pub fn load(roots: &Roots, host: &Host, wanted: Wanted) -> Self {
        let mut instruments = Self {
            probes: Probes::load(wanted),
            symbols: None,
        };
        if instruments.is_up(Probe::Sampler) {
            instruments.symbols = Symbols::read(&roots.procfs.join("kallsyms"), Thunks::of(host))
                .inspect_err(|cause| warn!(%cause, "cannot use kallsyms, so thunks are unpriced"))
                .ok();
        }
        instruments
    }

    pub fn is_up(&self, probe: Probe) -> bool {
        (self.probes.as_ref()).is_some_and(|probes| probes.is_up(probe))
    }

    /// Calibrates once, on any CPU.
    pub fn profile(&mut self, host: Host, reference: Option<&Profile>) -> Result<Profile, Error> {
        let calibrated = calibration::run(&host, self, &[]).map_err(Error::Calibration)?;
        Ok(Profile::new(host, calibrated.measurements, reference))
    }
}

/// This host, if the reference can stand for it.
pub fn read_host_for(roots: &Roots, reference: Option<&Profile>) -> Result<Host, Error> {
    let host = read_host(roots)?;
    if let Some(reference) = reference {
        reference
            .check_as_reference(&host)
            .map_err(Error::Reference)?;
    }
    Ok(host)
}

pub fn calibrate(roots: &Roots, reference: Option<&Profile>) -> Result<Profile, Error> {
    let host = read_host_for(roots, reference)?;
    let wanted = Wanted {
        windows: true,
        sampler: true,
        follow_command: false,
    };
    Instruments::load(roots, &host, wanted).profile(host, reference)
}
