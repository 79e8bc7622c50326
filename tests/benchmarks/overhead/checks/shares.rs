//! Whether the default budget buys enough windows to say which service pays.

use anyhow::Result;
use mitax_harness::{Figure, TwoServices};

use crate::report::{BenchReport, note};

pub fn check(shift: u8, report: &mut BenchReport) -> Result<()> {
    let services = TwoServices::run(shift, 30, 0.5)?;
    let [reported, truth] = [services.reported_share, services.true_share].map(|it| it * 100.0);
    note(
        "the smaller share",
        format!("{reported:.1}% for a true {truth:.1}%"),
    );
    report.target(
        "two services' shares are right within 5%",
        &Figure::error_within(services.error(), 5.0),
    );
    Ok(())
}
