//! Runs the shipped rules and dashboards on a real Prometheus that scrapes a synthetic fleet.

mod backfill;
mod clock;
mod exporter;
mod host;
mod prometheus;
mod queries;
mod series;

use std::fs;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::clock::now;
use crate::prometheus::PrometheusServer;

const BEFORE_THE_ROLLOUT: Duration = Duration::from_secs(180);
/// The rollout's waves, and then a whole window of `rate` under the new kernel.
const AFTER_THE_ROLLOUT: Duration = Duration::from_secs(480);

#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(45..=5000))]
    hosts: u32,
    /// Where Prometheus's data and the dashboards' answers go.
    #[arg(long)]
    out: PathBuf,
    /// Only run the dashboards' queries, on the data of the last run.
    #[arg(long)]
    replay: bool,
}

fn main() -> Result<()> {
    let Arguments { hosts, out, replay } = Arguments::parse();
    let span = out.join("span.json");
    if !replay {
        fs::create_dir_all(&out)?;
        let start = now();
        roll_out(hosts, &out)?;
        // Stopping takes a moment, in which nothing is scraped.
        fs::write(&span, serde_json::to_string(&(start, now() - 30.0))?)?;
    }
    let (start, end) = serde_json::from_slice(&fs::read(&span)?)?;
    let prometheus = PrometheusServer::start(&out, "")?;
    queries::run(&prometheus, start, end, &out)
}

fn roll_out(hosts: u32, out: &Path) -> Result<()> {
    let data = out.join("data");
    if data.exists() {
        fs::remove_dir_all(&data)?;
    }
    let start = now();
    let config = exporter::serve(hosts, start + BEFORE_THE_ROLLOUT.as_secs_f64())?;
    let prometheus = PrometheusServer::start(out, &config)?;
    println!("Scraping {hosts} synthetic hosts through a rollout. This takes 11 minutes.");

    sleep(BEFORE_THE_ROLLOUT);
    let rollout = now();
    backfill::extend(&prometheus, rollout, start, &data)?;
    sleep(AFTER_THE_ROLLOUT.saturating_sub(Duration::from_secs_f64(now() - rollout)));

    report(&prometheus)?;
    check(&prometheus, hosts)
}

fn report(prometheus: &PrometheusServer) -> Result<()> {
    for (name, promql) in [
        ("Series scraped", "sum(scrape_samples_scraped{job='mitax'})"),
        ("Scrapes that worked", "avg(avg_over_time(up[10m]))"),
        ("Series recorded", "count({__name__=~'.+:.+'})"),
        ("Prometheus's MiB", "process_resident_memory_bytes / 2^20"),
        ("Prometheus's cores", "rate(process_cpu_seconds_total[5m])"),
    ] {
        println!("{name}: {:.2}", prometheus.number(promql)?);
    }
    let timings = "quantile_over_time(0.5, prometheus_rule_group_last_duration_seconds[5m])";
    for group in prometheus.instant(timings, now())? {
        let name = group.metric["rule_group"].rsplit(';').next();
        println!("{}: {:.3} s", name.unwrap_or_default(), group.number()?);
    }
    Ok(())
}

/// An alert that is still pending counts: its `for` is tested elsewhere.
fn check(prometheus: &PrometheusServer, hosts: u32) -> Result<()> {
    let counted = prometheus.number("sum(cohort:mitax_hosts:count)")?;
    ensure!(counted >= f64::from(hosts), "only {counted} hosts counted");
    let failures = prometheus.number("sum(prometheus_rule_evaluation_failures_total)")?;
    ensure!(failures == 0.0, "{failures} evaluations failed");

    let promql = "count by (alertname, pool, cpu_model, mechanism) \
                  (ALERTS{alertname=~'.+(Regressed|Slower)'})";
    let mut raised = Vec::new();
    for alert in prometheus.instant(promql, now())? {
        let labels: Vec<_> = alert.metric.values().map(String::as_str).collect();
        println!("{}: {}", labels.join(", "), alert.number()?);
        raised.push(labels.join(", "));
    }
    raised.sort();
    let expected = [
        "MitaxFleetSlower, Synthetic Skylake, batch",
        "MitaxFleetSlower, Synthetic Skylake, cache",
        "MitaxHostRegressed, Synthetic Skylake, ibrs, cache",
        "MitaxHostRegressed, Synthetic Skylake, ibrs, web",
        "MitaxKernelSlower, Synthetic Skylake, cache",
        "MitaxKernelSlower, Synthetic Skylake, web",
    ];
    ensure!(raised == expected, "expected {expected:#?}");
    Ok(())
}
