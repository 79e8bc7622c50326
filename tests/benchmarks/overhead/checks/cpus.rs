//! The kernel sizes per-CPU maps for every CPU that could come online, and mitax reads them all.

use anyhow::Result;
use mitax_harness::{Figure, Footprint, Guest};

use crate::report::{BenchReport, megabytes, memory_at_most, note};

const POSSIBLE: u32 = 64;
const SCRIPT: &str =
    ". daemon.sh; start_mitax; sleep 30; footprint idle; sleep 120; footprint idle";

pub fn check(guest: &Guest, report: &mut BenchReport) -> Result<()> {
    let (one_cpu, one) = idle(guest, 1)?;
    let (many_cpu, many) = idle(guest, POSSIBLE)?;
    let (cpu, maps) = (many_cpu / one_cpu, many.map_bytes / one.map_bytes);
    report.target(
        "64 possible CPUs cost at most 64 times as much",
        &Figure::at_most(
            cpu.max(maps),
            POSSIBLE.into(),
            format!("CPU × {cpu:.1}, maps × {maps:.1}"),
        ),
    );
    report.target(
        "they fit in 15 MB",
        &memory_at_most(megabytes(many.resident_kib), 15.0),
    );
    Ok(())
}

/// The daemon's share of a core, and its footprint at the end.
fn idle(guest: &Guest, possible: u32) -> Result<(f64, Footprint)> {
    let run = guest.clone().possible_cpus(possible).run(SCRIPT)?;
    let ends: Vec<Footprint> = run.checked()?.series("idle")?;
    let share = ends[1].cpu_share_since(&ends[0]);
    note(
        &format!("{possible} possible"),
        format!(
            "{:.3}% of a core, {:.1} MB resident, {:.2} MB of maps",
            share * 100.0,
            megabytes(ends[1].resident_kib),
            ends[1].map_bytes / 1e6
        ),
    );
    Ok((share, ends[1]))
}
