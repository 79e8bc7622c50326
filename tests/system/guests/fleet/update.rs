//! A host reboots with return thunks on, and a webhook hears of it. Nothing here is synthetic.

use std::path::Path;

use anyhow::{Result, bail};
use mitax_harness::{Cpu, Guest, Kernel, program};
use serde_json::Value;

use super::servers::{files_in, notifications, project, with_alertmanager, with_files};

const SCRIPT: &str = include_str!("update.sh");

#[test]
#[ignore = "two boots and minutes of guest time"]
fn an_alert_names_the_new_mechanism_within_five_minutes_of_the_reboot() -> Result<()> {
    // On a slower CPU, the load wakes too often for half of the basket to be timed.
    let host = with_alertmanager(Guest::new(Cpu::Amd, Kernel::V6_12).icount_shift(1))?;
    let before = host
        .clone()
        .flags("retbleed=off spec_rstack_overflow=off")
        .run(SCRIPT)?
        .checked()?;

    let rules = files_in(&project("config/rules"), "yml")?;
    let mut host = with_files(host, rules, Path::new("/etc/rules"))?
        .file(program("prometheus")?, "/usr/bin/prometheus")
        .file(project("config/prometheus.yml"), "/etc/prometheus.yml");
    for (path, content) in before.files {
        if path.starts_with("state") {
            host = host.bytes(content, Path::new("/").join(path));
        }
    }
    let after = host.run(SCRIPT)?.checked()?;

    let sent = notifications(&after)?;
    let [(uptime, notification)] = &sent[..] else {
        bail!("{sent:?}\n{}\n{}", before.stderr, after.stderr);
    };
    let alert = &notification.alerts[0];
    let summary = alert["annotations"]["summary"].as_str().unwrap_or_default();
    let series = after.scrape("after")?.series.len();
    println!("{uptime} s after the boot, from {series} series: {summary}");
    assert!(*uptime < 300.0, "{uptime} s");
    assert_eq!(notification.status, "firing");
    assert_eq!(alert["labels"]["alertname"], "MitaxKernelSlower");
    assert_eq!(notification.alerts.len(), 1, "{notification:?}");
    assert_eq!(
        alert["annotations"]["runbook_url"],
        "http://127.0.0.1:15753/manual/runbook#mitaxkernelslower"
    );
    for part in [
        "without retbleed=off",
        " CPUs.",
        "Causes: return_thunk",
        "/web.service",
        "CVE-2022-29900",
    ] {
        assert!(summary.contains(part), "{summary}");
    }

    let rules: Value = after.json("rules")?;
    let groups = rules["data"]["groups"].as_array().into_iter().flatten();
    let rules = groups.flat_map(|group| group["rules"].as_array().into_iter().flatten());
    assert!(
        rules.clone().any(|rule| rule["health"] == "ok"),
        "no rule has run"
    );
    // A rule with a long interval may not have run yet.
    let unhealthy: Vec<_> = rules.filter(|rule| rule["health"] == "err").collect();
    assert!(unhealthy.is_empty(), "{unhealthy:#?}");
    Ok(())
}
