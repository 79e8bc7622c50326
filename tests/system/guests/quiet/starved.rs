//! mitax when it is stopped, or has little CPU time.

use anyhow::Result;
use mitax_harness::WorkloadTally;

use super::{guest, syscalls};

/// This budget keeps the probes attached under any load.
const STOPPED: &str = "
    . daemon.sh
    workload getpid 20000 >/out/unwatched
    start_mitax 'interval_seconds = 1' 'budget_percent = 100'
    kill -STOP $(pidof mitax)
    workload getpid 20000 >/out/watched
    sleep 6
    workload getpid 20000 >/out/detached
    kill -CONT $mitax
    sleep 3
    scrape before
    workload getpid 100000 >/out/resumed
    catch_up
    scrape after";

#[test]
fn the_probes_leave_soon_after_mitax_and_its_helper_are_stopped_and_return_with_it() -> Result<()> {
    let run = guest()?.run(STOPPED)?.checked()?;
    let [unwatched, watched, detached] = ["unwatched", "watched", "detached"].map(|name| {
        let tally: WorkloadTally = run.json(name).unwrap();
        tally.wall_ns as f64 / tally.operations as f64
    });
    let [watched, detached] = [watched, detached].map(|it| it / unwatched);
    println!("a syscall takes {watched:.2} times as long, and then {detached:.2}");
    // The sampler stays, and this budget lets it take a few percent.
    assert!(watched > 1.25 && detached < 1.1);
    assert!(run.stderr.contains("mitax stalled"), "{}", run.stderr);
    let counted = syscalls(&run.scrape("after")?.since(&run.scrape("before")?))?;
    assert!((100_000.0..110_000.0).contains(&counted), "{counted}");
    Ok(())
}

const LIMITED: &str = "
    . daemon.sh
    echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
    mkdir /sys/fs/cgroup/limited
    echo $((MILLICORES * 100)) 100000 >/sys/fs/cgroup/limited/cpu.max
    echo 'interval_seconds = 1' >mitax.toml
    in_service limited mitax run --config mitax.toml --state-dir state >&2 &
    until is_measuring 2>/dev/null; do sleep 2; done
    cut -d ' ' -f 1 /proc/uptime >/out/uptime
    scrape before
    in_service web workload getpid 60s --pace 100 >/out/work
    sleep 5
    scrape after";

#[test]
#[ignore = "minutes of guest time at full speed"]
fn under_a_cpu_limit_mitax_starts_and_counts_right() -> Result<()> {
    for millicores in [50, 10] {
        let script = format!("MILLICORES={millicores}\n{LIMITED}");
        let run = guest()?.icount_shift(0).run(&script)?.checked()?;
        let (after, truth) = (run.scrape("after")?, run.json::<WorkloadTally>("work")?);
        let error =
            syscalls(&after.since(&run.scrape("before")?))? / truth.syscalls.unwrap() as f64 - 1.0;
        let uptime = run.json::<f64>("uptime")?;
        println!("{millicores} millicores: a figure after {uptime} s, off by {error:.3}");
        assert!(error.abs() < 0.25, "{error}: {}", run.stderr);
        let calibration = after.having("probe", "calibration");
        assert!(calibration.sum("mitax_probe_up")? > 0.0, "{}", run.stderr);
    }
    Ok(())
}
