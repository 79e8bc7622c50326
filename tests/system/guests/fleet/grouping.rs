//! A rollout to 2,000 hosts, in waves further apart than Alertmanager's default `group_interval`.

use anyhow::Result;
use mitax_harness::{Cpu, Guest, Kernel};
use serde_json::{Value, json};

use super::servers::{notifications, with_alertmanager};

const HOSTS: usize = 2000;
const WAVES: usize = 4;
const HARDWARE: [&str; 3] = ["Broadwell", "Skylake", "Zen 3"];
/// What else a regression sets off, later.
const ECHOES: [&str; 6] = [
    "MitaxFleetSlower",
    "MitaxServiceRegressed",
    "MitaxUpdateToCheck",
    "MitaxModeChanged",
    "MitaxDiffersFromPeers",
    "MitaxTaxHigh",
];

fn alert(name: &str, host: usize, cpu_model: &str) -> Value {
    let labels = json!({
        "alertname": name,
        "instance": format!("synthetic-{host}"),
        "cpu_model": cpu_model,
        "kernel": "6.12.3",
    });
    json!({ "labels": labels, "endsAt": "2999-01-01T00:00:00Z" })
}

fn wave(number: usize) -> Vec<Value> {
    let regressed = |host: usize| alert("MitaxHostRegressed", host, HARDWARE[host % 3]);
    let mut alerts: Vec<_> = (number..HOSTS).step_by(WAVES).map(regressed).collect();
    // On one hardware type, the tax is all that rose in the first wave.
    let is_slower = |host: &usize| number > 0 || !host.is_multiple_of(3);
    let slower = (number..HOSTS).step_by(WAVES).filter(is_slower);
    alerts.splice(
        ..0,
        slower.map(|host| alert("MitaxKernelSlower", host, HARDWARE[host % 3])),
    );
    if number == 1 {
        for (host, cpu_model) in HARDWARE.into_iter().enumerate() {
            alerts.extend(ECHOES.map(|name| alert(name, host, cpu_model)));
        }
        alerts.push(alert("MitaxBecameVulnerable", 1, "Skylake"));
        alerts.push(alert("MitaxModeChanged", HOSTS, "Ice Lake"));
    }
    if number == 2 {
        // The first is held back, since that host has only just become vulnerable.
        alerts.extend([1, 4].map(|host| alert("MitaxVulnerable", host, "Skylake")));
    }
    alerts
}

#[test]
fn a_rollout_sends_one_notification_for_each_hardware_type_and_hides_no_other_news() -> Result<()> {
    let mut guest = with_alertmanager(Guest::new(Cpu::Amd, Kernel::V6_12).count_instructions())?;
    for number in 0..WAVES {
        let alerts = serde_json::to_vec(&wave(number))?;
        guest = guest.bytes(alerts, format!("/waves/{number}"));
    }
    let run = guest.run(include_str!("grouping.sh"))?.checked()?;

    let mut sent: Vec<_> = (notifications(&run)?.iter())
        .map(|(_, notification)| {
            let label = |name| {
                notification.alerts[0]["labels"][name]
                    .as_str()
                    .unwrap_or_default()
            };
            let hosts = notification.alerts.len() + notification.truncated_alerts;
            format!("{} on {hosts} {}", label("alertname"), label("cpu_model"))
        })
        .collect();
    sent.sort();
    let expected = [
        "MitaxBecameVulnerable on 1 Skylake",
        "MitaxHostRegressed on 167 Broadwell",
        "MitaxKernelSlower on 166 Zen 3",
        "MitaxKernelSlower on 167 Skylake",
        "MitaxModeChanged on 1 Ice Lake",
        "MitaxVulnerable on 1 Skylake",
    ];
    assert_eq!(sent, expected, "{}", run.stderr);
    Ok(())
}
