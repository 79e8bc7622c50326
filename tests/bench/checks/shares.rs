//! Whether the default budget buys enough windows to say which service pays.

use anyhow::Result;
use mitax_lab::TwoServices;

use crate::report::Report;

pub fn check(shift: u8, report: &mut Report) -> Result<()> {
    let services = TwoServices::run(shift, 30, 0.5)?;
    report.target(
        services.error().abs() <= 0.05,
        "two services' shares are right within 5%",
        format!(
            "{:.1}% for a true {:.1}%, off by {:+.1}%",
            services.reported_share * 100.0,
            services.true_share * 100.0,
            services.error() * 100.0
        ),
    );
    Ok(())
}
