//! What mitax takes from a loop of empty syscalls.
//!
//! A neighbour on the core moves the loop's speed a hundred times more than mitax should, so its
//! mean speed says nothing. The time that it loses is added up instead: in stalls, and in slices
//! in which a probe was attached. `meter/batches.c` explains how those are recognised. The same sum
//! with no monitor is the control.

use anyhow::{Result, ensure};
use mitax_harness::{ConfidenceInterval, Figure, Footprint, Run};
use serde::Deserialize;
use statrs::statistics::{Data, OrderStatistics};

use crate::report::{BenchReport, note};

const MAX_PERCENT: f64 = 0.25;
/// A probe raises the ratio of an allowed call to a refused one by more than this, and noise by less.
const PROBED_RATIO: f64 = 1.03;

/// One line of `meter batches`, in nanoseconds.
#[derive(Clone, Copy, Deserialize)]
struct Slice {
    running: f64,
    /// Another task or the hypervisor had the CPU for this long.
    waited: f64,
    /// Interrupts took this much of the running time.
    stalled: f64,
    /// The median batch of the calls that probes see.
    allowed: f64,
    refused: f64,
}

#[derive(Default)]
struct Loss {
    running: f64,
    stalled: f64,
    waited: f64,
    probed: f64,
    in_first_second: f64,
}

impl Loss {
    fn add_up(slices: &[Slice], usual_ratio: f64) -> Self {
        let (mut loss, mut unprobed) = (Self::default(), None);
        for slice in slices {
            let expected = slice.refused * usual_ratio;
            if slice.allowed > expected * PROBED_RATIO {
                // A probe slows the way out of a refused call too, so an earlier slice is truer.
                let without = unprobed.unwrap_or(expected);
                loss.probed += (slice.running - slice.stalled) * (1.0 - without / slice.allowed);
            } else {
                unprobed = Some(slice.allowed);
            }
            loss.stalled += slice.stalled;
            loss.waited += slice.waited;
            if loss.running < 1e9 {
                loss.in_first_second = loss.stalled + loss.probed;
            }
            loss.running += slice.running;
        }
        loss
    }
}

pub fn judge(run: &Run, report: &mut BenchReport) -> Result<()> {
    let rounds = |arm: &str| -> Result<Vec<Vec<Slice>>> {
        let files = (1..).map(|round| format!("{arm}-{round}"));
        let files = files.take_while(|file| run.file(file).is_ok());
        files.map(|file| run.series(&file)).collect()
    };
    let (none, mitax) = (rounds("none")?, rounds("mitax")?);
    let ratios: Vec<_> = (none.iter().flatten().map(|it| it.allowed / it.refused)).collect();
    ensure!(!ratios.is_empty(), "the loop did not run");
    // Other load on the core lowers the ratio, so a median could make quiet slices look probed.
    let usual_ratio = Data::new(ratios).percentile(90);
    let [none, mitax] = [none, mitax].map(|rounds| {
        let losses = rounds.iter().map(|it| Loss::add_up(it, usual_ratio));
        losses.collect::<Vec<_>>()
    });
    let percent = |losses: &[Loss], share: fn(&Loss) -> f64| {
        ConfidenceInterval::of(losses.iter().map(|loss| 100.0 * share(loss)))
    };
    let added = |share| anyhow::Ok(percent(&mitax, share)?.minus(percent(&none, share)?));

    let whole: fn(&Loss) -> f64 = |it| (it.stalled + it.probed) / it.running;
    // Any task can keep the loop waiting, but mitax for no longer than its own CPU time.
    let footprints: Vec<Footprint> = run.series("footprints")?;
    let daemon = ConfidenceInterval::of(
        footprints
            .chunks(2)
            .map(|it| 100.0 * it[1].cpu_share_since(&it[0])),
    )?;
    let waited = added(|it| it.waited / it.running)?
        .mean
        .clamp(0.0, daemon.mean);
    let mut slowdown = added(whole)?;
    slowdown.mean += waited;
    note(
        "waiting for the daemon",
        format!("{waited:.3}%, of the {daemon:.3}% that it ran"),
    );
    note(
        "in stalls",
        format!("{:.3}%", added(|it| it.stalled / it.running)?),
    );
    note(
        "under probes",
        format!("{:.3}%", added(|it| it.probed / it.running)?),
    );
    note(
        "in its first second",
        format!("{:.2}%", added(|it| it.in_first_second / 1e9)?),
    );
    note(
        "lost with no monitor",
        format!("{:.3}%", percent(&none, whole)?),
    );

    // These also hold the idle seconds between the loop and the nearest publications.
    for round in 1..=mitax.len() {
        let scrape = |when| run.scrape(&format!("{when}-{round}"));
        let growth = scrape("after")?.since(&scrape("before")?);
        let parts = growth.sum_by("mitax_overhead_seconds_total", "probe");
        let to_percent = 100.0 * 1e9 / mitax[round - 1].running;
        let show = |(part, seconds)| format!("{part} {:.3}%", seconds * to_percent);
        let parts: Vec<_> = parts.into_iter().map(show).collect();
        note(
            &format!("exported for all CPUs in round {round}"),
            parts.join(", "),
        );
    }
    ensure!(
        slowdown.margin <= MAX_PERCENT || slowdown.mean - slowdown.margin > MAX_PERCENT,
        "{slowdown:.3}% is too uncertain to judge; use more rounds, or a quieter machine"
    );
    report.target(
        "the loop slows by 0.25% or less",
        &Figure::at_most(slowdown.mean, MAX_PERCENT, format!("{slowdown:.3}%")),
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_probe_and_a_stall_are_losses_but_a_neighbour_is_not() {
        let slice = |stalled, allowed, refused| Slice {
            running: 1000.0,
            waited: 0.0,
            stalled,
            allowed,
            refused,
        };
        let (quiet, crowded) = (slice(7.0, 30.0, 30.0), slice(0.0, 42.0, 42.0));
        let probed = slice(0.0, 40.0, 31.0);
        let loss = Loss::add_up(&[quiet, crowded, quiet, probed, probed, crowded], 1.0);
        assert_eq!(format!("{} {}", loss.stalled, loss.probed), "14 500");
    }
}
