//! Runs the probes with nothing to measure, to learn whether this host allows and withstands them.

use std::collections::BTreeMap;

use mitax_model::stats::Seconds;
use mitax_model::tax::snapshot::Probe;

use super::{Probes, Wanted, failure};
use crate::Error;
use crate::budget::STALLED_WINDOW;
use crate::sources::cpus::Cpus;
use crate::sources::sample_plan::SamplePlan;

/// Why each probe that is down is so. The probes are detached again within milliseconds.
pub fn try_probes() -> BTreeMap<Probe, String> {
    let (wanted, cpus) = (Wanted::ALL, Cpus::default());
    let mut probes = match Probes::try_load(wanted) {
        Ok(probes) => probes,
        Err(error) => {
            let cause = failure::explain(error.as_ref());
            return (wanted.probes().map(|probe| (probe, cause.clone()))).collect();
        }
    };
    drop(probes.start_sampler(&cpus, &SamplePlan::every(Seconds(1.0))));
    if let Some(open) = probes.open_window(&cpus, STALLED_WINDOW) {
        probes.close_window(open);
    }
    (probes.faults.into_iter())
        .filter_map(|(probe, fault)| Some((probe, fault?)))
        .collect()
}

/// Runs windows back to back for a stress test, and calls `after` with the number done so far.
pub fn cycle_windows(count: usize, mut after: impl FnMut(usize)) -> Result<(), Error> {
    let wanted = Wanted {
        sampler: false,
        ..Wanted::ALL
    };
    let down = || Error::Probe("a probe is down".to_owned());
    let mut probes = Probes::load(wanted).ok_or_else(down)?;
    for done in 1..=count {
        let open = probes
            .open_window(&Cpus::default(), STALLED_WINDOW)
            .ok_or_else(down)?;
        std::thread::sleep(std::time::Duration::from_millis(1));
        probes.close_window(open).ok_or_else(down)?;
        if !wanted.probes().all(|probe| probes.is_up(probe)) {
            return Err(down());
        }
        after(done);
    }
    Ok(())
}
