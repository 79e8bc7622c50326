//! How the tax is shared between services.

use anyhow::Result;
use mitax_harness::TwoServices;

use super::assert_parts_add_up;

#[test]
fn two_services_get_their_shares_of_the_tax_and_all_parts_add_up() -> Result<()> {
    // A large budget buys in seconds what the default one gathers in minutes.
    let services = TwoServices::run(3, 15, 10.0)?;
    let (reported, truth) = (services.reported_share, services.true_share);
    println!("a share of {reported:.4} for a true {truth:.4}");
    assert!(truth < 0.45, "sharing by CPU time would also pass");
    assert!(services.error().abs() <= 0.05);
    assert_parts_add_up(&services.scrape)
}
