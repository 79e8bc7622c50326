//! The Helm chart, installed on a real API server that runs no pods.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use mitax_harness::{DASHBOARDS, stdout_of};
use serde_json::Value;

use crate::checkout;

pub fn chart() -> PathBuf {
    checkout().join("packaging/helm/mitax")
}

fn with_the_services_link(line: &str) -> String {
    match (line.split_once("runbook_url: "), line.rsplit_once('#')) {
        (Some((indent, _)), Some((_, anchor))) => {
            let service = "manual-mitax.mitax.svc:15753";
            format!("{indent}runbook_url: http://{service}/manual/runbook#{anchor}")
        }
        _ => line.to_owned(),
    }
}

#[test]
fn the_chart_is_of_this_version() -> Result<()> {
    let text = fs::read_to_string(chart().join("Chart.yaml"))?;
    assert!(text.contains(concat!("\nappVersion: ", env!("CARGO_PKG_VERSION"), "\n")));
    Ok(())
}

#[test]
#[ignore = "needs Kubernetes"]
fn an_api_server_takes_the_chart_with_the_very_rules_and_dashboards() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let free = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let ports = free.map(|it| it.local_addr().unwrap().port().to_string());
    let mut script = Command::new("sh");
    script
        .args(["-c", include_str!("chart.sh"), "chart"])
        .arg(chart())
        .args(ports);
    let listed: Value = serde_json::from_str(&stdout_of(script.current_dir(&directory))?)?;
    let items = listed["items"].as_array().unwrap();
    let of_kind = |kind: &'static str| items.iter().filter(move |it| it["kind"] == kind);

    let pod = &of_kind("DaemonSet").next().unwrap()["spec"]["template"]["spec"];
    assert_eq!(
        pod["containers"][0]["securityContext"]["seLinuxOptions"]["type"],
        "spc_t"
    );
    assert_eq!(
        [
            of_kind("PodMonitor").count(),
            of_kind("RoleBinding").count()
        ],
        [1, 1]
    );
    for name in DASHBOARDS {
        let source = fs::read_to_string(checkout().join(format!("dashboards/{name}.json")))?;
        assert!(
            of_kind("ConfigMap").any(|it| it["data"][format!("mitax-{name}.json")] == source),
            "{name}"
        );
    }

    // The rules' own cases, on what the server holds.
    let rules = &of_kind("PrometheusRule").next().unwrap()["spec"];
    fs::write(directory.path().join("rules.yml"), rules.to_string())?;
    for case in fs::read_dir(checkout().join("config/rules/tests"))? {
        let (text, files) = (
            fs::read_to_string(case?.path())?,
            "../shares.yml, ../comparisons.yml, ../alerts.yml",
        );
        let text = text.replace(files, "rules.yml");
        let lines: Vec<_> = text.lines().map(with_the_services_link).collect();
        fs::write(directory.path().join("case.yml"), lines.join("\n"))?;
        stdout_of(
            Command::new("promtool")
                .args(["test", "rules", "case.yml"])
                .current_dir(&directory),
        )?;
    }
    Ok(())
}
