//! Time and memory as cgroups come and go.

use anyhow::{Result, ensure};
use mitax_harness::{Figure, Footprint, Guest, Run};

use crate::report::{BenchReport, megabytes, memory_at_most, note};

/// What the allocator may keep of memory that has been freed.
const KEPT_MEGABYTES: f64 = 1.0;

struct Phase {
    cpu_percent: f64,
    megabytes: f64,
    services: usize,
}

pub fn check(guest: &Guest, report: &mut BenchReport) -> Result<()> {
    let run = guest
        .run(include_str!("../scripts/cgroups.sh"))?
        .checked()?;
    let before = phase(&run, "before", "no cgroups")?;
    let few = phase(&run, "200", "200 cgroups")?;
    let many = phase(&run, "2000", "2,000 cgroups")?;
    let brief = phase(&run, "10000", "10,000 short-lived ones")?;
    let after = phase(&run, "after", "none again")?;

    for (larger, times) in [(many, 10.0), (brief, 50.0)] {
        let cpu = larger.cpu_percent / few.cpu_percent;
        let grown = larger.megabytes - before.megabytes;
        let allowed = (few.megabytes - before.megabytes) * times + KEPT_MEGABYTES;
        let target = format!("{times} times the cgroups take at most {times} times the");
        report.target(
            &format!("{target} CPU"),
            &Figure::at_most(cpu, times, format!("× {cpu:.1}")),
        );
        report.target(
            &format!("{target} memory"),
            &Figure::at_most(grown, allowed, format!("{grown:+.2} MB")),
        );
        report.target(
            &format!("{times} times the cgroups fit in 15 MB"),
            &memory_at_most(larger.megabytes, 15.0),
        );
    }
    let cpu = after.cpu_percent / before.cpu_percent;
    let kept = after.megabytes - before.megabytes;
    report.target(
        "the CPU time comes back",
        &Figure::at_most(cpu, 1.5, format!("× {cpu:.1}")),
    );
    report.target(
        "the memory comes back",
        &Figure::at_most(kept, KEPT_MEGABYTES, format!("{kept:+.2} MB")),
    );
    // The two lasting ones, `jobs.slice` and the overflow, may have appeared since.
    let are_gone = after.services <= before.services + 2;
    report.target(
        "the series go",
        &Figure::yes_or_no(are_gone, format!("{} services", after.services)),
    );
    Ok(())
}

fn phase(run: &Run, name: &str, title: &str) -> Result<Phase> {
    let ends: Vec<Footprint> = run.series(name)?;
    let services = (run.scrape(name)?).sum_by("mitax_cgroup_cpu_seconds_total", "cgroup");
    ensure!(!services.is_empty(), "no service has a series with {title}");
    let phase = Phase {
        cpu_percent: ends[1].cpu_share_since(&ends[0]) * 100.0,
        megabytes: megabytes(ends[1].resident_kib),
        services: services.len(),
    };
    note(
        title,
        format!(
            "{:.3}% of a core, {:.1} MB, {} services",
            phase.cpu_percent, phase.megabytes, phase.services
        ),
    );
    Ok(phase)
}
