//! Derives a reference for a host that never booted without its mitigations.

use super::Boot;
use super::stand_in::{StandIn, TrialTiming};
use crate::assumptions::ONE_BOOT;
use crate::counting::{Measurements, Round};
use crate::host::Host;
use crate::mechanism::{Experiment, Operation, Pricing};
use crate::pricing::Profile;
use crate::stats::{Estimate, Margins, Seconds, median};

const NOTE: &str = "The reference comes from a trial in guests, not from a boot of this host.";

/// Returns `None` unless all three boots have timed the basket.
pub fn reference(host: &Boot, like_host: &Boot, unmitigated: &Boot) -> Option<Profile> {
    let boots = [host, like_host, unmitigated];
    let own = host.turns.iter().find(|it| !it.basket.is_empty())?;
    let pace = own.timed_basket()?.pace()?;
    let stand_in = StandIn::between(&host.host, &like_host.host);
    let mut measured = Measurements {
        filtered: own.filtered,
        core: own.core.clone(),
        ..Measurements::default()
    };

    let baskets = boots.map(|boot| boot.baskets_at(pace));
    for (operation, round) in host.usual_basket_at(pace) {
        let times = baskets.each_ref().map(|turns| {
            let rounds = turns.iter().filter_map(|it| it.get(&operation));
            median(rounds.map(|it| it.seconds.value).collect())
        });
        let seconds = match times {
            _ if operation.is_a_yardstick() => round.seconds,
            // Without it, such a mechanism keeps its published range.
            _ if shows_a_missing_mechanism(operation, &stand_in) => continue,
            [Some(here), Some(on), Some(off)] => carried([here, on, off], &stand_in),
            _ => continue,
        };
        measured
            .basket
            .insert(operation, Round { seconds, ..round });
    }

    for &experiment in own.timings.keys() {
        if let [Some(here), Some(on), Some(off)] = boots.map(|it| timing_at(it, experiment, pace)) {
            measured
                .timings
                .insert(experiment, carried([here, on, off], &stand_in));
        }
    }
    measured.operation(Operation::NullSyscall)?;

    let host = Host {
        cpu_model: host.host.cpu_model.clone(),
        cpu_id: host.host.cpu_id.clone(),
        microcode: host.host.microcode.clone(),
        smt: host.host.smt.clone(),
        hypervisor: host.host.hypervisor.clone(),
        ..unmitigated.host.clone()
    };
    Some(Profile {
        notes: [vec![NOTE.to_owned()], stand_in.notes()].concat(),
        is_from_trial: true,
        ..Profile::new(host, measured, None)
    })
}

/// Carries the difference between the guests' timings over to the host's.
fn carried([here, on, off]: [Estimate<Seconds>; 3], stand_in: &StandIn) -> Estimate<Seconds> {
    let timed = TrialTiming {
        host: here.value,
        like_host: on.value,
        changed: off.value,
    };
    let noise = here
        .margins()
        .hypot(off.margins())
        .hypot(on.margins().mirrored())
        .hypot(Margins::both(ONE_BOOT.0 * on.value));
    // All by which the host is slower than its guest may be what the guest lacked, and the reverse.
    let unless_alike = |is_alike: bool, gap: f64| if is_alike { 0.0 } else { gap.max(0.0) };
    let gap = here.value - on.value;
    let unlike = Margins::new(
        unless_alike(stand_in.missing.is_empty(), gap),
        unless_alike(stand_in.extra.is_empty(), (-gap).min(-timed.added())),
    );
    let margins = noise.hypot(Margins::both(timed.doubt())) + unlike;
    Estimate::around(here.value + timed.added(), margins)
}

fn timing_at(boot: &Boot, experiment: Experiment, pace: f64) -> Option<Estimate<Seconds>> {
    let scaled = |turn: &Measurements| {
        Some(turn.timing(experiment)? * (pace / turn.timed_basket()?.pace()?))
    };
    boot.turns.iter().find_map(scaled)
}

fn shows_a_missing_mechanism(operation: Operation, stand_in: &StandIn) -> bool {
    stand_in
        .missing
        .iter()
        .any(|active| match active.pricing() {
            Pricing::Bounded(bounds) | Pricing::KernelEntry { beyond: bounds, .. } => {
                bounds.iter().any(|it| it.shown_by.contains(&operation))
            }
            _ => false,
        })
}
