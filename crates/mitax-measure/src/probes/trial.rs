//! Loads and attaches each probe once, to learn whether this host allows it.

use std::collections::BTreeMap;

use mitax_model::snapshot::Probe;

use super::{Probes, Wanted, failure};

/// Why each probe that is down is so. The probes are detached again within milliseconds.
pub fn try_probes() -> BTreeMap<Probe, String> {
    let wanted = Wanted {
        windows: true,
        sampler: true,
        follow_command: false,
    };
    let mut probes = match Probes::try_load(wanted) {
        Ok(probes) => probes,
        Err(error) => {
            let cause = failure::explain(error.as_ref());
            return (wanted.probes().map(|probe| (probe, cause.clone()))).collect();
        }
    };
    drop(probes.start_sampler(1.0));
    if let Some(open) = probes.open_window() {
        probes.close_window(open);
    }
    (probes.faults.into_iter())
        .filter_map(|(probe, fault)| Some((probe, fault?)))
        .collect()
}
