//! The daemon on a hypervisor.

use anyhow::Result;

use super::host;

/// One machine exits three times as often as the other.
const SCRIPT: &str = "
    . daemon.sh
    start_mitax
    scrape before
    in_service small workload guest 40s --pace 1 >/dev/null &
    in_service large workload guest 40s --pace 3 >/dev/null
    catch_up
    scrape after";

#[test]
#[ignore = "one more boot"]
fn each_virtual_machines_cgroup_pays_for_its_own_exits() -> Result<()> {
    let run = host().with_meter()?.run(SCRIPT)?.checked()?;
    let span = run.scrape("after")?.since(&run.scrape("before")?);
    let tax = span.sum_by("mitax_cgroup_tax_seconds_total", "cgroup");
    println!("{tax:?}");
    assert!((2.5..3.5).contains(&(tax["/large"] / tax["/small"])));
    assert!(tax.get("other").unwrap_or(&0.0) < &(0.02 * tax["/large"]));
    Ok(())
}
