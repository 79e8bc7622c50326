//! Runs the probes with nothing to measure, to learn whether this host allows and withstands them.

use std::collections::BTreeMap;

use mitax_model::counting::ProbeCosts;
use mitax_model::tax::snapshot::Probe;

use super::{Allowance, ProbeConfig, Probes};
use crate::Error;
use crate::sources::cpus::Cpus;

const ONE_SECOND_NS: u64 = 1_000_000_000;

/// Tries every probe for a few milliseconds, and returns the cause for each one that is down.
pub fn try_probes() -> BTreeMap<Probe, String> {
    let (config, cpus) = (ProbeConfig::ALL, Cpus::default());
    let mut probes = match Probes::try_load(config) {
        Ok(probes) => probes,
        Err(error) => {
            let cause = error.explain();
            return config
                .probes()
                .map(|probe| (probe, cause.clone()))
                .collect();
        }
    };
    drop(probes.sample_cpus(&cpus.watched().unwrap_or_default(), ONE_SECOND_NS));
    let costs = ProbeCosts::default();
    probes.open_window(&cpus, Allowance::UNLIMITED, &costs);
    probes.read_window(&cpus, None, &costs);
    probes
        .failures
        .into_iter()
        .filter_map(|(probe, fault)| Some((probe, fault?)))
        .collect()
}

/// Runs windows back to back for a stress test, and calls `after` with the number done so far.
pub fn cycle_windows(count: usize, mut after: impl FnMut(usize)) -> Result<(), Error> {
    let config = ProbeConfig {
        sampler: false,
        ..ProbeConfig::ALL
    };
    let down = || Error::Probe("a probe is down".to_owned());
    let mut probes = Probes::load(config).ok_or_else(down)?;
    let (cpus, costs) = (Cpus::default(), ProbeCosts::default());
    for done in 1..=count {
        probes.open_window(&cpus, Allowance::UNLIMITED, &costs);
        std::thread::sleep(std::time::Duration::from_millis(1));
        probes.read_window(&cpus, None, &costs).ok_or_else(down)?;
        if !config.probes().all(|probe| probes.is_up(probe)) {
            return Err(down());
        }
        after(done);
    }
    Ok(())
}
