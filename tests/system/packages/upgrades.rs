//! Upgrading the last release's Debian package, and the RPM from install to removal.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, anyhow};
use mitax_harness::{Cpu, Guest, Kernel, Run, stdout_of};
use serde_json::Value;

use crate::{distributed, target_directory};

const SECRET: &str = "correct-horse";

fn run() -> Result<&'static Run> {
    static RUN: LazyLock<Result<Run>> = LazyLock::new(|| {
        Guest::new(Cpu::Amd, Kernel::V6_12)
            .icount_shift(2)
            .timeout(Duration::from_secs(1800))
            .flags(&format!("rootpass={SECRET}"))
            .under_systemd()?
            .with_meter()?
            .file(
                target_directory()?.join("last-release/mitax_amd64.deb"),
                "/lab/old.deb",
            )
            .file(distributed("mitax_amd64.deb")?, "/lab/new.deb")
            .file(distributed("mitax.x86_64.rpm")?, "/lab/new.rpm")
            .run(include_str!("upgrades.sh"))?
            .checked()
    });
    RUN.as_ref().map_err(|error| anyhow!("{error:#}"))
}

#[test]
#[ignore = "needs make dist"]
fn an_upgrade_keeps_the_config_and_the_history_and_starts_no_update() -> Result<()> {
    for (kind, boots) in [("deb", 2), ("rpm", 1)] {
        let [before, after] =
            ["before", "after"].map(|it| run()?.json::<Value>(&format!("{kind}-{it}.json")));
        let (before, after) = (before?, after?);
        let [before, after] = [&before, &after].map(|history| {
            let entries = history["entries"].as_array().unwrap();
            assert_eq!(entries.len(), boots, "{kind}: {history}");
            &entries[boots - 1]
        });
        for field in ["/started_at", "/update/since"] {
            let [before, after] = [before, after].map(|it| it.pointer(field).expect(field));
            assert_eq!(before, after, "{kind}: {field}");
        }
        let seconds = [before, after].map(|it| it["measured_seconds"].as_f64().unwrap());
        assert!(
            0.0 < seconds[0] && seconds[0] < seconds[1],
            "{kind}: {seconds:?}"
        );
        let scrape = run()?.scrape(kind)?;
        assert!(
            (scrape.sum("mitax_overhead_budget_ratio")? - 0.02).abs() < 1e-9,
            "{kind}"
        );
        assert!(
            scrape
                .sum_by("mitax_build_info", "version")
                .contains_key(env!("CARGO_PKG_VERSION"))
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs make dist"]
fn an_upgrade_drops_a_boot_options_secret_from_the_metrics_and_the_state() -> Result<()> {
    let run = run()?;
    let files_with_secret = |start: &str| -> Vec<_> {
        let is_exposed = |(path, content): &(&PathBuf, &Vec<u8>)| {
            path.to_string_lossy().starts_with(start)
                && String::from_utf8_lossy(content).contains(SECRET)
        };
        run.files.iter().filter(is_exposed).map(|it| it.0).collect()
    };
    for start in ["deb-before.prom", "deb-before-state"] {
        assert!(
            !files_with_secret(start).is_empty(),
            "the last release has no secret in {start}, so this test shows nothing"
        );
    }
    // These are the scrapes, the printed histories and the copies of the state directory.
    let exposed = ["deb.prom", "deb-after", "rpm"].map(files_with_secret);
    assert!(exposed.iter().all(Vec::is_empty), "{exposed:?}");
    Ok(())
}

#[test]
#[ignore = "needs make dist"]
fn removing_the_rpm_leaves_only_the_history_and_an_edited_config() -> Result<()> {
    let left = "/etc/mitax\n/etc/mitax/mitax.toml.rpmsave\n/var/lib/mitax\n";
    assert_eq!(run()?.text("left")?, left);
    Ok(())
}

#[test]
#[ignore = "needs make dist"]
fn each_rpm_has_the_files_of_its_deb_but_for_debians_own_setting() -> Result<()> {
    for (deb, rpm) in [("amd64", "x86_64"), ("arm64", "aarch64")] {
        let printed = |script: &str, file: String| {
            stdout_of(
                Command::new("sh")
                    .args(["-c", script])
                    .arg(distributed(&file)?),
            )
        };
        let sums =
            "find . -type f -not -name perf-paranoid.conf | sort | xargs md5sum; rm -r \"$PWD\"";
        let unpacked = |command, file| {
            printed(
                &format!("set -e; cd \"$(mktemp -d)\"; {command}; {sums}"),
                file,
            )
        };
        let in_deb = unpacked("dpkg-deb -x \"$0\" .", format!("mitax_{deb}.deb"))?;
        assert!(in_deb.contains("./usr/bin/mitax"));
        assert_eq!(
            unpacked(
                "rpm2archive - <\"$0\" | tar -xz",
                format!("mitax.{rpm}.rpm")
            )?,
            in_deb
        );
        assert_eq!(
            printed("rpm -qp --qf '%{ARCH}' \"$0\"", format!("mitax.{rpm}.rpm"))?,
            rpm
        );
    }
    Ok(())
}
