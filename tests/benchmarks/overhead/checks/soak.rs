//! Half an hour on the guest's clock, which is the one that drives mitax.

use anyhow::Result;
use mitax_harness::{Figure, Footprint, Guest};

use crate::report::{BenchReport, megabytes};

/// A leak of 200 bytes a window would be more than this.
const FLAT_MEGABYTES: f64 = 0.1;

pub fn check(guest: &Guest, report: &mut BenchReport) -> Result<()> {
    let run = guest.run(include_str!("../scripts/soak.sh"))?.checked()?;
    let footprints: Vec<Footprint> = run.series("footprints")?;
    // The first third fills what is meant to fill.
    let thirds: Vec<_> = footprints.chunks(footprints.len().div_ceil(3)).collect();
    let floors = [0, 1, 2].map(|index| Footprint::floor_of(thirds[index]));

    let [first, second, last] = floors.map(|(resident_kib, _)| megabytes(resident_kib));
    report.target(
        "memory is flat",
        &Figure::at_most(
            last - second,
            FLAT_MEGABYTES,
            format!("at least {first:.2}, {second:.2} and {last:.2} MB in each ten minutes"),
        ),
    );

    let [first, second, last] = floors.map(|(_, descriptors)| descriptors);
    report.target(
        "descriptors are flat",
        &Figure::yes_or_no(last <= first, format!("{first}, {second} and {last}")),
    );

    let scrapes = (1..=footprints.len()).map(|step| run.scrape(&step.to_string()));
    let scrapes = scrapes.collect::<Result<Vec<_>>>()?;
    let fallen: Vec<String> = (scrapes.windows(2))
        .flat_map(|pair| pair[1].fallen_since(&pair[0]))
        .collect();
    report.target(
        "no counter steps back",
        &Figure::yes_or_no(
            fallen.is_empty(),
            format!(
                "{} falls in {} scrapes {fallen:?}",
                fallen.len(),
                scrapes.len()
            ),
        ),
    );
    Ok(())
}
