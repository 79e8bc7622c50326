//! The static binaries and `cargo install`, each measuring a guest.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use mitax_harness::{Cpu, Guest, Kernel, stdout_of};

use crate::{checkout, distributed, target_directory};

const SCRIPT: &str = "
    mitax run --web.listen-address localhost:15753 --state-dir state >&2 &
    workload read 600s --pace 5 >/dev/null &
    until wget -qO /out/tax.prom http://127.0.0.1:15753/metrics && grep -q '^mitax_tax_seconds' /out/tax.prom
    do sleep 1; kill -0 %1 || exit; done";

fn assert_measures(binary: &Path, cpu: Cpu, preparation: &str) -> Result<()> {
    let guest = Guest::new(cpu, Kernel::V5_10).icount_shift(3);
    let guest = guest
        .timeout(Duration::from_secs(1200))
        .file(binary, "/usr/bin/mitax");
    let run = guest.run(&format!("{preparation}{SCRIPT}"))?.checked()?;
    let scrape = run.scrape("tax")?;
    scrape.positive("mitax_tax_seconds_total")?;
    let probes = scrape.sum_by("mitax_probe_up", "probe");
    let all_up = !probes.is_empty() && probes.values().all(|&up| up > 0.0);
    assert!(all_up, "{probes:?}\n{}", run.stderr);
    Ok(())
}

/// With no libraries at all, on a host whose name lookup wants a plug-in and nothing else.
fn assert_stands_alone(name: &str, cpu: Cpu) -> Result<()> {
    let preparation = "rm -rf /usr/lib /lib /lib64; echo 'hosts: resolve' >/etc/nsswitch.conf";
    assert_measures(&distributed(name)?, cpu, preparation)
}

#[test]
#[ignore = "needs make dist"]
fn the_static_binary_measures_on_x86_64() -> Result<()> {
    assert_stands_alone("mitax_amd64", Cpu::Amd)
}

#[test]
#[ignore = "needs make dist"]
fn the_static_binary_measures_on_arm64() -> Result<()> {
    assert_stands_alone("mitax_arm64", Cpu::CortexA57)
}

#[test]
#[ignore = "builds the last commit anew"]
fn cargo_installs_a_binary_that_measures() -> Result<()> {
    let root = tempfile::tempdir()?;
    let url = format!("file://{}", checkout().canonicalize()?.display());
    let mut cargo = Command::new("cargo");
    cargo.args(["install", "--locked", "--git", &url, "mitax", "--root"]);
    cargo.arg(root.path()).current_dir(&root);
    // Apart from the release build, which the other tests are using.
    stdout_of(
        cargo
            .arg("--target-dir")
            .arg(target_directory()?.join("install")),
    )?;
    assert_measures(&root.path().join("bin/mitax"), Cpu::Amd, "")
}
