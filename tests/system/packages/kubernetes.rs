//! The image and the chart's pod, under a real kubelet and containerd, with no API server.

use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use mitax_harness::{Cpu, Guest, GuestProgram, Kernel, Run, WorkloadTally, program, stdout_of};
use serde_json::{Value, json};

use crate::chart::chart;
use crate::distributed;

fn rendered(template: &str) -> Result<Value> {
    let mut helm = Command::new("helm");
    helm.args(["template", "mitax"])
        .arg(chart())
        .args(["--show-only", template]);
    // As the values say to do on Debian.
    helm.args(["--set", "capabilities={BPF,PERFMON,SYSLOG,SYS_ADMIN}"]);
    Ok(serde_norway::from_str(&stdout_of(&mut helm)?)?)
}

/// A kubelet with no server has no accounts, `ConfigMap`s or network of pods.
fn static_pod() -> Result<Value> {
    let mut spec = rendered("templates/daemonset.yaml")?["spec"]["template"]["spec"].take();
    spec["serviceAccountName"].take();
    spec["hostNetwork"] = true.into();
    for volume in spec["volumes"].as_array_mut().context("no volumes")? {
        if volume["name"] == "config" {
            *volume = json!({"name": "config", "hostPath": {"path": "/etc/mitax"}});
        }
    }
    Ok(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "mitax"}, "spec": spec}))
}

fn run() -> Result<&'static Run> {
    static RUN: LazyLock<Result<Run>> = LazyLock::new(|| {
        let config = rendered("templates/config.yaml")?;
        let scraping = include_str!("../../../config/prometheus.yml").replace("15s", "5s");
        // With no thunks and no KPTI, the tax follows the kernel entries, so the truth is known.
        Guest::new(Cpu::Skylake, Kernel::V6_12)
            .flags("nopti")
            .icount_shift(2)
            .memory_mib(3072)
            .timeout(Duration::from_secs(2400))
            .with_meter()?
            .with(GuestProgram::Containerd)
            .with(GuestProgram::Runc)
            .file(program("kubelet")?, "/usr/bin/kubelet")
            .file(program("prometheus")?, "/usr/bin/prometheus")
            .file(distributed("mitax_image.tar")?, "/lab/image.tar")
            .bytes(scraping, "/etc/prometheus.yml")
            .bytes(
                config["data"]["mitax.toml"].as_str().context("no config")?,
                "/etc/mitax/mitax.toml",
            )
            .bytes(static_pod()?.to_string(), "/pods/mitax.json")
            .run(include_str!("kubernetes.sh"))?
            .checked()
    });
    RUN.as_ref().map_err(|error| anyhow!("{error:#}"))
}

/// The pods of a workload whose container `load` Prometheus has a tax for, with that tax.
fn pods(answer: &str, workload: &str) -> Result<Vec<(String, f64)>> {
    let answer: Value = run()?.json(answer)?;
    let all = answer["data"]["result"]
        .as_array()
        .context("no result")?
        .iter();
    let is_wanted = |it: &&Value| {
        ["namespace", "workload", "container"].map(|name| &it["metric"][name])
            == ["shop", workload, "load"]
    };
    let pod = |it: &Value| {
        Some((
            it["metric"]["pod"].as_str()?.to_owned(),
            it["value"][1].as_str()?.parse().ok()?,
        ))
    };
    Ok(all.filter(is_wanted).filter_map(pod).collect())
}

#[test]
#[ignore = "needs make dist and Kubernetes"]
fn two_pods_have_their_true_shares_under_their_names() -> Result<()> {
    let share =
        |of: &dyn Fn(&str) -> Result<f64>| anyhow::Ok(of("read")? / (of("read")? + of("getpid")?));
    let truth = share(&|name| Ok(run()?.json::<WorkloadTally>(name)?.operations as f64))?;
    let found = share(&|name| Ok(pods("first", name)?.first().context("no pod")?.1))?;
    println!("a share of {found:.4}, for a true {truth:.4}");
    assert!((found / truth - 1.0).abs() < 0.1);
    assert!(
        run()?
            .text("top")?
            .contains("shop/read-5d9f8c7b6-x2x7q/load")
    );
    Ok(())
}

#[test]
#[ignore = "needs make dist and Kubernetes"]
fn every_probe_is_up_under_the_runtimes_seccomp_profile() -> Result<()> {
    let probes = run()?.scrape("unnamed")?.sum_by("mitax_probe_up", "probe");
    assert!(
        probes.len() > 4 && probes.values().all(|&up| up > 0.0),
        "{probes:?}"
    );
    assert!(run()?.text("status")?.contains("Seccomp:\t2"));
    Ok(())
}

#[test]
#[ignore = "needs make dist and Kubernetes"]
fn a_replaced_pod_carries_on_under_its_workloads_name() -> Result<()> {
    let pods = pods("second", "read")?;
    assert!(
        pods.iter()
            .any(|(name, tax)| name == "read-76cb4d9f88-x2x7q" && *tax > 0.0),
        "{pods:?}"
    );
    Ok(())
}

#[test]
#[ignore = "needs make dist and Kubernetes"]
fn with_no_kubelet_a_new_pod_has_its_uid_and_one_warning_until_its_name_comes() -> Result<()> {
    for (scrape, pod) in [("unnamed", ""), ("named", r"<b>\\u{1b}")] {
        let late = run()?
            .scrape(scrape)?
            .having("cgroup", "/kubepods/pod-late");
        let seconds = late.sum_by("mitax_cgroup_cpu_seconds_total", "pod");
        assert!(seconds.get(pod) > Some(&0.0), "{seconds:?}");
    }
    let log = run()?.text("log")?;
    assert_eq!(log.matches("have only their IDs").count(), 1, "{log}");
    Ok(())
}
