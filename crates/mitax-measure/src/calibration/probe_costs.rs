//! Measures what mitax's own probes add to the events that they count.

use std::io;

use mitax_model::counting::{Measurements, ProbeCosts, ProbeExperiments};
use mitax_model::mechanism::Experiment;
use mitax_model::stats::{Count, Estimate, Seconds};
use tracing::warn;

use super::child::logged;
use super::protocol::{Effort, Request};
use super::sampling::SampledChild;
use crate::sources::probes::{Allowance, Counts};

/// Times the probes in one short window, since they slow the whole host.
pub fn measure(child: &mut SampledChild, has_thunks: bool, measured: &mut Measurements) {
    let before = time_operations(child);
    let (costs, instruments) = (ProbeCosts::default(), &mut *child.instruments);
    let probes = instruments.probes.as_mut();
    if !probes.is_some_and(|it| it.open_window(&instruments.cpus, Allowance::UNLIMITED, &costs)) {
        return;
    }
    let read = |child: &mut SampledChild, allowance| {
        let instruments = &mut *child.instruments;
        instruments
            .probes
            .as_mut()?
            .read_window(&instruments.cpus, allowance, &costs)
    };
    for probed in ProbeExperiments::ALL {
        if has_thunks && measured.breakdowns.contains_key(&probed.operation) {
            let outcome = child.breakdown(probed.operation, Effort::Brief);
            measured.breakdowns.extend(logged(probed.with, outcome));
        }
        read(child, Some(Allowance::UNLIMITED));
    }
    // These come last, so that the speed checks and the second plain timings are of the same moment.
    let during = time_operations(child);
    let Some(speed_check) = read(child, None).as_ref().and_then(mean_speed_check) else {
        measured.breakdowns.retain(|it, _| {
            ProbeExperiments::ALL
                .iter()
                .all(|probed| probed.with != *it)
        });
        warn!("calibration had too little CPU time to price mitax's own probes");
        return;
    };
    let after = time_operations(child);

    measured
        .timings
        .insert(Experiment::ClockReads, speed_check.into());
    for (probed, ((before, during), after)) in ProbeExperiments::ALL
        .into_iter()
        .zip(before.into_iter().zip(during).zip(after))
    {
        let plain = before.and_then(|before| Ok(before.spanning(after?)));
        measured.timings.extend(logged(probed.with, during));
        measured.timings.extend(logged(probed.without, plain));
    }
}

fn mean_speed_check(counts: &Counts) -> Option<Seconds> {
    let checks = || counts.tallies.iter().map(|(.., tally)| tally.speed_checks);
    let Count(count) = checks().map(|it| it.0).sum();
    (count > 0.0).then(|| checks().map(|it| it.1).sum::<Seconds>() * count.recip())
}

fn time_operations(child: &mut SampledChild) -> [io::Result<Estimate<Seconds>>; 3] {
    ProbeExperiments::ALL.map(|probed| {
        // Under a tight CPU limit, each of these takes a second or more.
        child
            .instruments
            .probes
            .iter_mut()
            .for_each(|it| _ = it.renew_lease());
        child
            .process
            .ask(&Request::Time(probed.operation, Effort::Brief))
    })
}
