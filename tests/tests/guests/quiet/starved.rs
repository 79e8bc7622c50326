//! mitax when it is stopped, or has little CPU time.

use anyhow::Result;
use mitax_lab::Tally;

use super::{guest, syscalls};

/// A recording's first window is open as its command starts.
const STOPPED: &str = r"
    set -e
    mitax calibrate --output profile.json >/dev/null
    workload getpid 20000 >/out/unwatched
    mitax record --profile profile.json --output recording.json -- sh -c '
        kill -STOP $PPID
        workload getpid 5000 >/out/watched
        sleep 1
        workload getpid 20000 >/out/expired
        grep -rl sys_enter /proc/$PPID/fdinfo >/out/links
        kill -CONT $PPID'";

#[test]
fn a_window_stops_working_soon_after_mitax_does() -> Result<()> {
    let run = guest()?.run(STOPPED)?.checked()?;
    let [unwatched, watched, expired] = ["unwatched", "watched", "expired"].map(|name| {
        let tally: Tally = run.json(name).unwrap();
        tally.wall_ns as f64 / tally.operations as f64
    });
    println!(
        "{:.2} times as long, and then {:.2}",
        watched / unwatched,
        expired / unwatched
    );
    assert!(!run.text("links")?.is_empty());
    // The rest is the kernel's own path to a probe, which only detaching ends.
    assert!(expired - unwatched < 0.75 * (watched - unwatched));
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
        let (after, truth) = (run.scrape("after")?, run.json::<Tally>("work")?);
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
