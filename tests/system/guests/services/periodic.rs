//! Work that keeps step with the kernel's tick, which then finds the CPU always busy or never.

use anyhow::Result;
use serde_json::Value;

use super::guest;

/// The scheduler's own account of the service is exact, and the same in any 20 seconds.
/// The budget buys enough samples.
const SCRIPT: &str = "
    . daemon.sh
    used() { sed -n 's/^usage_usec //p' /sys/fs/cgroup/web.service/cpu.stat >>/out/used; }
    in_service web.service workload getpid 600s --pace 20 >/dev/null &
    start_mitax 'interval_seconds = 1' 'budget_percent = 4'
    scrape before
    used
    sleep 20
    scrape after
    used
    stop_mitax
    mitax calibrate --output profile.json >/dev/null
    mitax record --profile profile.json --duration 20s --output /out/host.json";

#[test]
#[ignore = "one more boot"]
fn busy_time_is_the_schedulers_although_the_tick_cannot_see_it() -> Result<()> {
    let run = guest()?.run(SCRIPT)?.checked()?;
    let span = run.scrape("after")?.since(&run.scrape("before")?);
    let recording: Value = run.json("host.json")?;
    let recorded = recording["runs"][0]["cpu_seconds"].as_f64().unwrap();
    let microseconds: Vec<f64> = run.series("used")?;
    for (name, seconds) in [
        ("daemon", span.sum("mitax_cpu_busy_seconds_total")?),
        ("record", recorded),
    ] {
        let ratio = seconds * 1e6 / (microseconds[1] - microseconds[0]);
        println!("{name}: {seconds} s, {ratio} of the scheduler's");
        assert!((0.5..2.0).contains(&ratio), "{name}: {ratio}");
    }
    Ok(())
}
