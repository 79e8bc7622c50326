//! The package from install to purge under a real systemd.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, anyhow};
use mitax_harness::{Cpu, Guest, Kernel, Run, Scrape};

use crate::distributed;

fn run() -> Result<&'static Run> {
    static RUN: LazyLock<Result<Run>> = LazyLock::new(|| {
        // Legacy IBRS is priced from a null syscall, which is where a seccomp filter would show.
        // On a slower CPU, calibration gets too few samples of it to compare two prices.
        Guest::new(Cpu::Skylake, Kernel::V6_12)
            .flags("nopti")
            .icount_shift(1)
            .timeout(Duration::from_secs(1800))
            .under_systemd()?
            .with_meter()?
            .file(distributed("mitax_amd64.deb")?, "/lab/mitax.deb")
            .run(include_str!("service.sh"))?
            .checked()
    });
    RUN.as_ref().map_err(|error| anyhow!("{error:#}"))
}

fn scrape(name: &str) -> Result<Scrape> {
    let scrape = run()?.scrape(name)?;
    let probes = scrape.sum_by("mitax_probe_up", "probe");
    let all_up = !probes.is_empty() && probes.values().all(|&up| up > 0.0);
    assert!(all_up, "{name}: {probes:?}");
    Ok(scrape)
}

#[test]
#[ignore = "needs make dist"]
fn the_service_finds_the_tax_that_a_root_shell_does() -> Result<()> {
    let share = |name| -> Result<f64> {
        let load = scrape(name)?.having("cgroup", "/load.service");
        Ok(load.sum("mitax_cgroup_tax_seconds_total")?
            / load.sum("mitax_cgroup_cpu_seconds_total")?)
    };
    let root = share("root")?;
    let mut errors = Vec::new();
    for name in ["packaged", "least"] {
        let confined = share(name)?;
        println!("{name}: {confined:.4} of the load's time, and {root:.4} as root");
        errors.push((confined / root - 1.0).abs());
    }
    // One calibration and five seconds of counts can be a fifth off. The filter, if it were taken
    // for tax, would double the figure.
    assert!(errors.iter().all(|&error| error < 0.3), "{errors:?}");
    Ok(())
}

#[test]
#[ignore = "needs make dist"]
fn the_service_is_not_root_has_only_its_capabilities_and_lacks_nothing() -> Result<()> {
    for (name, capabilities) in [("packaged", "c400200000"), ("least", "c400000000")] {
        let status = run()?.text(&format!("{name}.status"))?;
        assert!(
            status.contains(&format!("CapEff:\t000000{capabilities}")),
            "{status}"
        );
        assert!(
            status.contains("Seccomp:\t2") && !status.contains("Uid:\t0"),
            "{status}"
        );
        let log = run()?.text(&format!("{name}.log"))?;
        assert!(log.contains("listening") && !log.contains("WARN"), "{log}");

        let verdict = run()?.text(&format!("{name}.security"))?;
        println!("{name}: {verdict}");
        let exposure = verdict.split(' ').find_map(|word| word.parse::<f64>().ok());
        assert!(exposure.is_some_and(|level| level <= 2.5), "{verdict}");
    }
    assert!(run()?.text("history")?.contains("6.12"));
    Ok(())
}

#[test]
#[ignore = "needs make dist"]
fn systemd_shows_a_refused_reload_and_restarts_a_hung_daemon_but_not_a_sound_one() -> Result<()> {
    assert!(
        run()?
            .text("complaint")?
            .starts_with("Keeping the old config")
    );
    assert_eq!(run()?.text("restarts")?, "0\n1\n");
    assert_eq!(run()?.text("result")?, "success\n");
    Ok(())
}

#[test]
#[ignore = "needs make dist"]
fn purging_stops_the_service_and_leaves_no_file() -> Result<()> {
    assert_eq!(run()?.text("left")?, "");
    Ok(())
}
