//! The daemon with a part switched off, or broken.

use anyhow::Result;
use mitax_harness::Scrape;

use super::promtool;
use crate::shared_boot::{SharedBoot, assert_says, guest};

static BOOT: SharedBoot = SharedBoot::new(|| guest().run(include_str!("degraded.sh"))?.checked());

/// The scrape and the log of a daemon that served to the end, with the kernel's free counters.
fn observed(name: &str) -> Result<(Scrape, &'static str)> {
    let daemon = BOOT.attempt(name)?;
    assert_eq!(daemon.status, 0, "{daemon:?}");
    promtool::check_metrics(BOOT.text(&format!("{name}.prom"))?)?;
    let scrape = BOOT.run()?.scrape(name)?;
    scrape.positive("mitax_cpu_busy_seconds_total")?;
    scrape.positive("mitax_context_switches_total")?;
    Ok((scrape, daemon.stderr))
}

fn without_a_fault(name: &str) -> Result<Scrape> {
    let (scrape, log) = observed(name)?;
    assert!(!log.contains("WARN") && !log.contains("ERROR"), "{log}");
    for (series, &up) in &scrape.series {
        assert!(
            !series.starts_with("mitax_probe_up") || up > 0.0,
            "{series}\n{log}"
        );
    }
    Ok(scrape)
}

fn up(scrape: &Scrape, probe: &str) -> Option<f64> {
    scrape.having("probe", probe).sum("mitax_probe_up").ok()
}

#[test]
fn without_windows_there_is_a_tax_but_no_latency() -> Result<()> {
    let scrape = without_a_fault("no-windows")?;
    assert_eq!(up(&scrape, "syscall"), None);
    assert!(!scrape.has("mitax_syscall_duration_seconds"));
    scrape.positive("mitax_tax_seconds_total")?;
    Ok(())
}

#[test]
fn without_the_sampler_the_windows_still_count() -> Result<()> {
    let scrape = without_a_fault("no-sampler")?;
    assert_eq!(up(&scrape, "sampler"), None);
    scrape
        .having("cause", "syscall")
        .positive("mitax_kernel_entries_total")?;
    scrape.positive("mitax_tax_seconds_total")?;
    Ok(())
}

#[test]
fn without_calibration_the_tax_is_absent_rather_than_zero() -> Result<()> {
    for name in ["no-calibration", "nothing"] {
        let scrape = without_a_fault(name)?;
        assert_eq!(up(&scrape, "calibration"), None);
        assert!(!scrape.has("mitax_tax_"));
        let priced = scrape.sum_by("mitax_mechanism_info", "priced");
        assert_eq!(priced.keys().collect::<Vec<_>>(), ["false"]);
    }
    Ok(())
}

#[test]
fn a_profile_stands_in_for_calibration() -> Result<()> {
    let scrape = without_a_fault("profile")?;
    assert_eq!(up(&scrape, "calibration"), None);
    scrape.positive("mitax_tax_seconds_total")?;
    Ok(())
}

#[test]
fn without_btf_the_probes_count_what_they_can_and_the_log_says_what_is_missing() -> Result<()> {
    let (scrape, log) = observed("no-btf")?;
    assert_says(log, &["WARN", "/sys/kernel/btf/vmlinux"]);
    scrape
        .having("cause", "syscall")
        .positive("mitax_kernel_entries_total")?;
    scrape
        .having("kind", "unknown")
        .positive("mitax_context_switches_total")?;
    scrape.positive("mitax_tax_seconds_total")?;
    Ok(())
}

#[test]
fn a_probe_that_cannot_load_is_down_with_its_cause_and_the_rest_carry_on() -> Result<()> {
    let (scrape, log) = observed("unprivileged")?;
    for probe in ["syscall", "context_switch", "page_fault", "sampler"] {
        assert_eq!(up(&scrape, probe), Some(0.0), "{log}");
        assert_says(
            log,
            &[&format!("probe={probe} cause=\"mitax lacks privileges")],
        );
    }
    let syscalls = scrape.having("cause", "syscall");
    assert!(!syscalls.has("mitax_kernel_entries_total"));
    assert_eq!(up(&scrape, "calibration"), Some(1.0), "{log}");
    scrape.positive("mitax_tax_seconds_total")?;
    Ok(())
}

#[test]
fn the_tracepoint_probes_carry_on_when_perf_events_fail() -> Result<()> {
    let (scrape, log) = observed("no-perf")?;
    let health =
        ["page_fault", "sampler", "syscall", "context_switch"].map(|probe| up(&scrape, probe));
    assert_eq!(health, [1.0, 0.0, 1.0, 1.0].map(Some), "{log}");
    assert_says(log, &["probe=sampler", "perf_event_open"]);
    scrape
        .having("cause", "syscall")
        .positive("mitax_kernel_entries_total")?;
    scrape.positive("mitax_tax_seconds_total")?;
    Ok(())
}
