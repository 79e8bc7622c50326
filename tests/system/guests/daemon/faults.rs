//! What goes wrong on real servers. The figures stay right, or mitax says that they are not.

use anyhow::Result;
use mitax_harness::{Run, Scrape};
use serde_json::Value;

use crate::shared_boot::{SharedBoot, assert_says, guest};

static BOOT: SharedBoot = SharedBoot::new(boot);

fn boot() -> Result<Run> {
    let guest = guest().cpus(2).with_meter()?;
    let guest = guest.timeout(std::time::Duration::from_secs(600));
    guest.run(include_str!("faults.sh"))?.checked()
}

fn scrape(name: &str) -> Result<Scrape> {
    BOOT.run()?.scrape(name)
}

/// What the counters grew by in `span NAME`.
fn span(name: &str) -> Result<Scrape> {
    let before = scrape(&format!("{name}-before"))?;
    let after = scrape(&format!("{name}-after"))?;
    assert_eq!(after.fallen_since(&before), [""; 0]);
    Ok(after.since(&before))
}

/// The lower and the upper bound of the tax, as shares of busy time.
fn bounds(name: &str) -> Result<[f64; 2]> {
    let span = span(name)?;
    let busy = span.sum("mitax_cpu_busy_seconds_total")?;
    let lower = span.sum("mitax_tax_lower_seconds_total")?;
    let upper = span.sum("mitax_tax_upper_seconds_total")?;
    Ok([lower / busy, upper / busy])
}

/// The load is the same in each span, and so is the truth that both have to hold.
fn assert_agrees_with_the_usual(name: &str) -> Result<()> {
    let (usual, now) = (bounds("usual")?, bounds(name)?);
    assert!(usual[0] > 0.0, "{usual:?}");
    assert!(
        now[0] <= usual[1] && usual[0] <= now[1],
        "{now:?} {usual:?}"
    );
    Ok(())
}

#[test]
#[ignore = "the guest takes minutes"]
fn a_full_ring_of_samples_is_logged_and_the_tax_holds() -> Result<()> {
    assert_says(BOOT.text("first.stderr")?, &["samples overflowed"]);
    assert_agrees_with_the_usual("overflow")
}

#[test]
#[ignore = "the guest takes minutes"]
fn a_cpu_that_was_offline_for_a_moment_is_sampled_again() -> Result<()> {
    let seconds = span("hotplug")?.sum_by("mitax_cgroup_cpu_seconds_total", "cgroup");
    // The script's `on_the_replugged_cpu` works for two seconds.
    assert!((1.4..2.8).contains(&seconds["/replugged"]), "{seconds:?}");
    assert_agrees_with_the_usual("hotplug")
}

#[test]
#[ignore = "the guest takes minutes"]
fn a_change_of_smt_changes_the_fingerprint_and_measuring_goes_on() -> Result<()> {
    let (before, after) = (scrape("usual-after")?, scrape("smt-after")?);
    let fingerprints = |scrape: &Scrape| scrape.sum_by("mitax_info", "fingerprint");
    assert_ne!(fingerprints(&before), fingerprints(&after));
    after.having("smt", "forceoff").sum("mitax_info")?;
    assert_agrees_with_the_usual("smt")
}

#[test]
#[ignore = "the guest takes minutes"]
fn a_crashed_calibration_is_down_until_another_succeeds() -> Result<()> {
    let up = |name| {
        scrape(name)?
            .having("probe", "calibration")
            .sum("mitax_probe_up")
    };
    assert_eq!([up("crashed")? > 0.0, up("reloaded")? > 0.0], [false, true]);
    assert_says(BOOT.text("crashed.stderr")?, &["WARN", "the child died"]);
    Ok(())
}

#[test]
#[ignore = "the guest takes minutes"]
fn a_second_daemon_is_told_of_the_first_and_cannot_share_its_history() -> Result<()> {
    assert_says(BOOT.text("second.log")?, &["another mitax is measuring"]);
    let same_state = BOOT.attempt("same-state")?;
    assert_eq!(same_state.status, 1);
    assert_says(same_state.stderr, &["another mitax is using it"]);
    // Neither a restart nor a reload meets its own past.
    assert!(!BOOT.text("crashed.stderr")?.contains("another mitax"));
    Ok(())
}

#[test]
#[ignore = "the guest takes minutes"]
fn kill_9_inside_a_window_leaves_nothing_in_the_kernel() -> Result<()> {
    let [before, during, after] = ["before", "during", "after"]
        .map(|moment| BOOT.run()?.json::<Value>(&format!("objects-{moment}")));
    let (before, during, after) = (before?, during?, after?);
    for kind in ["programs", "maps", "links"] {
        assert!(during[kind].as_u64() > before[kind].as_u64(), "{kind}");
        assert_eq!(after[kind], before[kind], "{kind}");
    }
    Ok(())
}

#[test]
#[ignore = "the guest takes minutes"]
fn a_state_directory_that_takes_no_writes_is_logged_and_serving_goes_on() -> Result<()> {
    for (name, cause) in [("read-only", "Read-only"), ("full", "No space left")] {
        let daemon = BOOT.attempt(name)?;
        assert_eq!(daemon.status, 0, "{daemon:?}");
        assert_says(daemon.stderr, &["WARN", "history", cause]);
        span(name)?.positive("mitax_context_switches_total")?;
    }
    Ok(())
}

#[test]
#[ignore = "the guest takes minutes"]
fn under_lockdown_events_are_counted_and_thunks_have_only_a_range() -> Result<()> {
    assert_says(BOOT.text("lockdown.stderr")?, &["WARN", "lockdown"]);
    let syscalls = span("lockdown")?.having("cause", "syscall");
    syscalls.positive("mitax_kernel_entries_total")?;
    let retpoline = scrape("lockdown-after")?.having("mechanism", "retpoline");
    let methods = retpoline.sum_by("mitax_unit_cost_seconds", "method");
    assert_eq!(methods.keys().collect::<Vec<_>>(), ["published"]);
    Ok(())
}

#[test]
#[ignore = "the guest takes minutes"]
fn no_kernel_address_reaches_a_scrape_a_log_or_the_history() -> Result<()> {
    let files = &BOOT.run()?.files;
    assert!(files.keys().any(|name| name.starts_with("state")));
    for (name, content) in files {
        let text = String::from_utf8_lossy(content);
        let words =
            text.split(|character: char| !character.is_ascii_hexdigit() && character != '.');
        for word in words {
            // The kernel's text and its modules, in hexadecimal or decimal.
            let is_kernels =
                |radix| u64::from_str_radix(word, radix).is_ok_and(|n| n >> 31 == u64::MAX >> 31);
            assert!(
                !is_kernels(16) && !is_kernels(10),
                "{word} in {}",
                name.display()
            );
        }
    }
    Ok(())
}

/// The emulator's CPUs take turns on one clock, as under a hypervisor that is short of cores.
#[test]
#[ignore = "the guest takes minutes"]
fn calibration_stalls_no_cpu_when_most_of_its_time_is_stolen() -> Result<()> {
    let script = "
        . /shared_boot.sh
        taskset 1 mitax calibrate --output profile.json >&2 &
        calibration=$!
        until calibrating_child >/dev/null; do sleep 0.01; done
        for cpu in 2 4 8; do taskset $cpu workload compute 600s >/dev/null & done
        wait $calibration";
    // Where calibration happens to time a tick that was stolen from, it samples slowly from the
    // start, and the boot shows nothing. No boot may stall, and one must meet the danger.
    let swamped = "the sampler swamped the CPU";
    let mut log = String::new();
    for _ in 0..3 {
        log = guest().cpus(4).run(script)?.checked()?.stderr;
        if log.contains(swamped) {
            break;
        }
    }
    assert_says(&log, &[swamped]);
    Ok(())
}
