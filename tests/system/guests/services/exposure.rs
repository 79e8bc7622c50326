//! Which services run under a mechanism that a task opts in to.

use anyhow::Result;

use super::{CPU_SECONDS, guest};

#[test]
fn only_the_service_that_opted_in_is_exposed_and_for_all_of_its_time() -> Result<()> {
    let script = "
        . daemon.sh
        start_mitax 'budget_percent = 10'
        in_service plain workload getpid 8s &
        in_service hardened workload opt-in ibpb workload getpid 8s
        catch_up
        scrape after";
    let scrape = guest()?.run(script)?.checked()?.scrape("after")?;
    let exposure = |service| {
        let service = scrape.having("cgroup", service);
        service.sum_by("mitax_cgroup_exposure_seconds_total", "mechanism")
    };
    let cpu_seconds = scrape.sum_by(CPU_SECONDS, "cgroup");
    assert!(cpu_seconds["/plain"] > 3.0, "{cpu_seconds:?}");
    assert_eq!(exposure("/plain"), [].into());
    let hardened = exposure("/hardened");
    assert!(!hardened.contains_key("ssbd"), "{hardened:?}");
    let share = hardened["ibpb"] / cpu_seconds["/hardened"];
    assert!(
        (0.8..=1.001).contains(&share),
        "exposed for {share} of its time"
    );
    Ok(())
}
