//! A light load is counted exactly, a heavy one in windows, and idle CPUs are sampled less.

use anyhow::Result;
use mitax_harness::{Run, Scrape, WorkloadTally};

use super::{guest, syscalls};

/// A service's own count is in its output, so each stretch is a run of its own. The probes take far
/// longer here than on a real CPU, so the budget is larger. The daemon is given its
/// prices, since each basket that it timed would leave a gap of seconds.
const SCRIPT: &str = "
    . daemon.sh
    stretch() {
        name=$1
        shift
        scrape $name-before
        in_service web workload $@ >/out/$name
        sleep 2.5
        scrape $name-after
    }
    mitax calibrate --output /profile.json >/dev/null
    start_mitax 'interval_seconds = 1' 'budget_percent = 10' 'calibration = false' \"profile = '/profile.json'\"
    stretch light stat 5s --pace 5
    stretch other getpid 5s --pace 5
    stretch heavy getpid 15s
    # Until a window meets the new kind of call, its rate is only a guess.
    in_service web workload stat 14s >/dev/null
    sleep 1.5
    stretch changed stat 10s
    sleep 16
    stretch light-again stat 5s --pace 5";

fn span(run: &Run, name: &str) -> Result<Scrape> {
    let [before, after] = ["before", "after"].map(|end| run.scrape(&format!("{name}-{end}")));
    Ok(after?.since(&before?))
}

#[test]
fn a_light_service_is_counted_exactly_and_a_heavy_one_inside_the_budget() -> Result<()> {
    let run = guest()?.run(SCRIPT)?.checked()?;
    for (name, limit) in [
        ("light", 0.005),
        ("other", 0.005),
        ("heavy", 0.1),
        ("changed", 0.4),
        ("light-again", 0.005),
    ] {
        let (span, truth) = (span(&run, name)?, run.json::<WorkloadTally>(name)?);
        let of_web = span.having("cgroup", "/web").having("cause", "syscall");
        let count = of_web.sum("mitax_cgroup_kernel_entries_total")?;
        let error = count / truth.syscalls.unwrap() as f64 - 1.0;
        let windows = span.having("probe", "windows");
        let cost = windows.sum("mitax_overhead_seconds_total")? * 1e9 / truth.wall_ns as f64;
        println!("{name}: the count is off by {error:.4}, and the probes take {cost:.4}");
        assert!(error.abs() < limit, "{name}: {error}");
        assert!(name != "heavy" || cost < 0.075, "{cost}");
    }
    let duty = |name| (run.scrape(name)?.having("probe", "syscall")).sum("mitax_probe_duty_ratio");
    let (light, heavy) = (duty("other-after")?, duty("heavy-after")?);
    assert!(light > 0.99 && heavy < 0.85, "{light}, and then {heavy}");
    let switches = span(&run, "light")?.having("cgroup", "/web");
    // It goes idle and comes back in each millisecond.
    let switches = switches.sum("mitax_cgroup_context_switches_total")?;
    assert!((9_000.0..11_000.0).contains(&switches), "{switches}");
    Ok(())
}

/// Between the sampler's ticks, an idle CPU has only the kernel's few timers.
const IDLE_CPU: &str = "
    . daemon.sh
    timers() { awk -v cpu=$1 '/LOC/ { print $(cpu + 2) }' /proc/interrupts; }
    over_a_while() {
        set -- $1 $(timers 0) $(timers 1)
        sleep 20
        echo $(($(timers 0) - $2)) $(($(timers 1) - $3)) >/out/$1
    }
    taskset -p 1 $$ >/dev/null
    in_service web workload compute 900s >/dev/null &
    over_a_while without
    start_mitax 'budget_percent = 4'
    sleep 10
    over_a_while with
    killall workload
    scrape before
    in_service moved taskset 2 workload getpid 30s --pace 50 >/out/moved
    catch_up
    scrape after";

#[test]
#[ignore = "two minutes of guest time under load"]
fn an_idle_cpu_is_sampled_less_than_a_busy_one_and_work_that_comes_to_it_counts() -> Result<()> {
    let run = guest()?.cpus(2).run(IDLE_CPU)?.checked()?;
    let [without, with] = ["without", "with"].map(|it| run.series::<f64>(it).unwrap());
    let [busy, idle] = [0, 1].map(|cpu| with[cpu] - without[cpu]);
    println!("mitax adds {busy} timer interrupts to a busy CPU, and {idle} to an idle one");
    assert!(busy > 0.0 && idle < 0.5 * busy);
    let span = run.scrape("after")?.since(&run.scrape("before")?);
    let ratio = syscalls(&span)? / run.json::<WorkloadTally>("moved")?.syscalls.unwrap() as f64;
    println!("the moved work reads {ratio:.3} times the truth");
    assert!((0.85..1.15).contains(&ratio), "{ratio}");
    Ok(())
}
