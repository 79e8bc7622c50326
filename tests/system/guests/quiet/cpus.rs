//! CPUs that are isolated or of two kinds, and more of them than a low limit on open files allows.

use anyhow::Result;
use serde_json::{Value, json};

use super::guest;

const ISOLATED: &str = r"
    . daemon.sh
    interrupts() { awk 'NR > 1 { sum += $3 } END { print sum }' /proc/interrupts; }
    over_a_while() { before=$(interrupts); sleep 130; echo $(($(interrupts) - before)) >/out/$1; }
    sleep 10
    interrupts >/out/since-boot
    over_a_while without
    start_mitax
    sleep 10
    over_a_while with
    cat /proc/$mitax/task/*/status | sed -n 's/^Cpus_allowed_list:\s*//p' | sort -u >/out/allowed
    scrape before
    taskset 2 workload compute 2s >/dev/null
    taskset 1 workload getpid 1s >/dev/null
    catch_up
    scrape after
    taskset -ap 3 $mitax >/dev/null
    sleep 130
    cat /proc/$mitax/task/*/status | sed -n 's/^Cpus_allowed_list:\s*//p' | sort -u >>/out/allowed
    stop_mitax
    start_mitax 'excluded_cpus = [62, 63]'
    scrape smaller
    stop_mitax
    echo 'excluded_cpus = [0, 1]' >all.toml
    mitax run --config all.toml --state-dir state 2>/out/refusal || true";

#[test]
fn an_isolated_cpu_is_left_alone_and_its_busy_time_is_owned_up_to() -> Result<()> {
    let guest = guest()?.cpus(2).flags("isolcpus=1 nohz_full=1");
    let run = guest.run(ISOLATED)?.checked()?;
    let [since_boot, without, with] =
        ["since-boot", "without", "with"].map(|name| run.json::<f64>(name).unwrap());
    assert!(since_boot > 0.0, "the script read no interrupts");
    println!("{with} interrupts with mitax, and {without} without");
    assert!(with <= 1.1 * without + 10.0, "{with} against {without}");
    assert_eq!(run.text("allowed")?, "0\n0\n");

    let span = run.scrape("after")?.since(&run.scrape("before")?);
    let unseen = span.sum("mitax_cpu_excluded_busy_seconds_total")?;
    assert!((1.5..2.5).contains(&unseen), "{unseen}");
    span.positive("mitax_tax_seconds_total")?;
    let windows = run.scrape("smaller")?.having("probe", "syscall");
    windows.positive("mitax_probe_up")?;
    assert!(run.text("refusal")?.contains("change excluded_cpus"));
    Ok(())
}

const PROBED_THOUGH_EXCLUDED: &str = "
    . daemon.sh
    start_mitax 'excluded_cpus = [1]' 'windows = true' 'interval_seconds = 1'
    sleep 2
    scrape quiet
    taskset 2 workload getpid 8s >/dev/null
    scrape busy";

#[test]
#[ignore = "one more boot"]
fn an_excluded_cpu_that_overdraws_the_budget_ends_exact_counting() -> Result<()> {
    let run = guest()?.cpus(2).run(PROBED_THOUGH_EXCLUDED)?.checked()?;
    let duty = |name| (run.scrape(name)?.having("probe", "syscall")).sum("mitax_probe_duty_ratio");
    let (quiet, busy) = (duty("quiet")?, duty("busy")?);
    assert!(quiet > 0.9 && busy < 0.5, "{quiet}, and then {busy}");
    Ok(())
}

const FEW_FILES: &str = "
    set -e
    mitax calibrate --output profile.json >/dev/null
    record() { mitax record --profile profile.json --exact --output /out/$1.json -- sh -c 'ulimit -Sn'; }
    (ulimit -Sn 24; record soft >/out/limit)
    (ulimit -n 24; record hard 2>/out/refusal || echo $? >/out/status)";

#[test]
#[ignore = "one more boot"]
fn record_raises_a_low_limit_on_open_files_for_itself_alone_or_refuses() -> Result<()> {
    let run = guest()?.cpus(2).run(FEW_FILES)?.checked()?;
    assert_eq!(run.text("limit")?.lines().next(), Some("24"));
    assert!(!run.stderr.contains("down"), "{}", run.stderr);
    assert_eq!(run.text("status")?, "1\n");
    assert!(run.text("refusal")?.contains("ulimit -Hn"));
    Ok(())
}

/// No emulated CPU is hybrid, so each is given the register of another Arm core.
const HYBRID: &str = "
    . /shared_boot.sh
    for cpu in 0 1; do
        directory=/sys/devices/system/cpu/cpu$cpu
        mount -t tmpfs none $directory
        mkdir -p $directory/regs/identification
        echo 0x00000000410fd0${cpu}0 >$directory/regs/identification/midr_el1
    done
    mitax calibrate --output /out/profile.json >/dev/null &
    while [ ! -e /out/profile.json ] && kill -0 $!; do
        for worker in $(calibrating_child); do
            sed -n 's/^Cpus_allowed_list:.//p' /proc/$worker/status 2>/dev/null || true
        done
        sleep 0.2
    done | grep -v - | uniq >/out/pinned
    wait";

#[test]
#[ignore = "one more boot"]
fn each_kind_of_core_is_calibrated_on_a_cpu_of_that_kind() -> Result<()> {
    let run = guest()?.cpus(2).run(HYBRID)?.checked()?;
    assert_eq!(run.text("pinned")?, "0\n1\n");
    let profile: Value = run.json("profile.json")?;
    for (part, name) in [
        (&profile, "0x4100d000"),
        (&profile["other_cores"][0], "0x4100d010"),
    ] {
        let measured = &part["measurements"];
        assert_eq!(measured["core"], json!({"name": name, "cpus": 1}));
        assert!(measured["timings"]["null_syscall"]["value"].as_f64() > Some(0.0));
    }
    Ok(())
}
