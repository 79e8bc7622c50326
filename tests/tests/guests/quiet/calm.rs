//! mitax grows calm while the mix holds, and wakes when it changes. `make bench` shows the windows:
//! on so slow a CPU, the budget already makes them rare.

use anyhow::Result;
use mitax_lab::Tally;

use super::{guest, syscalls};

/// A service's own count is in its output, so each stretch is a run of its own.
const SCRIPT: &str = "
    . daemon.sh
    stretch() {
        scrape $1-before
        in_service web workload $2 $3s --pace $4 >/out/$1
        scrape $1-after
    }
    start_mitax 'interval_seconds = 1' 'budget_percent = 1'
    stretch early stat 30 2
    stretch changing-early getpid 20 50
    stretch changed-early getpid 10 50
    stretch settling stat 90 2
    stretch calm stat 120 2
    stretch changing getpid 20 50
    stretch changed getpid 10 50
    stretch later getpid 90 50
    stretch dropping stat 20 2
    stretch dropped stat 10 2";

#[test]
#[ignore = "seven minutes of guest time under load"]
fn the_counts_stay_right_on_a_fraction_of_the_cost_and_follow_a_change() -> Result<()> {
    let run = guest()?.run(SCRIPT)?.checked()?;
    let mut costs = Vec::new();
    for name in [
        "early",
        "calm",
        "changed",
        "changed-early",
        "later",
        "dropped",
    ] {
        let [before, after] = ["before", "after"].map(|end| run.scrape(&format!("{name}-{end}")));
        let (span, truth) = (after?.since(&before?), run.json::<Tally>(name)?);
        let error = syscalls(&span)? / truth.syscalls.unwrap() as f64 - 1.0;
        let sampler = span.having("probe", "sampler");
        let cost = sampler.sum("mitax_overhead_seconds_total")? * 1e9 / truth.wall_ns as f64;
        println!("{name}: the count is off by {error:.3}, and the sampler takes {cost:.5}");
        // A scrape can be one interval behind.
        let limit = 0.05 + 1.1e9 / truth.wall_ns as f64;
        assert!(error.abs() < limit, "{name}: {error}");
        costs.push(cost);
    }
    assert!(costs[1] < 0.5 * costs[0].min(costs[2]), "{costs:?}");
    Ok(())
}

/// Between the sampler's ticks, an idle CPU has only the kernel's few timers.
const IDLE_CPU: &str = "
    . daemon.sh
    timers() { awk '/LOC/ { print $3 }' /proc/interrupts; }
    over_a_while() { before=$(timers); sleep 30; echo $(($(timers) - before)) >/out/$1; }
    taskset -p 1 $$ >/dev/null
    in_service web workload compute 900s >/dev/null &
    over_a_while without
    start_mitax 'budget_percent = 4'
    over_a_while watchful
    sleep 110
    over_a_while calm
    killall workload
    scrape before
    in_service moved taskset 2 workload getpid 30s --pace 50 >/out/moved
    catch_up
    scrape after";

#[test]
#[ignore = "four minutes of guest time under load"]
fn an_idle_cpu_is_sampled_less_than_a_busy_one_and_work_that_comes_to_it_counts() -> Result<()> {
    let run = guest()?.cpus(2).run(IDLE_CPU)?.checked()?;
    let [without, watchful, calm] =
        ["without", "watchful", "calm"].map(|it| run.json::<f64>(it).unwrap());
    println!("{without} timer interrupts without mitax, {watchful} at first, {calm} when calm");
    // Calm alone would leave 40%.
    assert!(calm - without < 0.15 * (watchful - without));
    let span = run.scrape("after")?.since(&run.scrape("before")?);
    let ratio = syscalls(&span)? / run.json::<Tally>("moved")?.syscalls.unwrap() as f64;
    println!("the moved work reads {ratio:.3} times the truth");
    assert!((0.85..1.15).contains(&ratio), "{ratio}");
    Ok(())
}
