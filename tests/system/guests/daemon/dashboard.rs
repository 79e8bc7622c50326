//! The dashboard's queries, and what they make of series whose answer is known.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use mitax_harness::DashboardQueries;
pub use mitax_harness::Query;
use serde_json::{Value, json};

const INSTANCE: &str = "127.0.0.1:15753";
const NO_DATA: u32 = 999;

/// Every query of the Host dashboard's panels.
pub fn queries() -> Result<Vec<Query>> {
    let chosen = [("instance", INSTANCE), ("__rate_interval", "1m")];
    Ok(DashboardQueries::read("host", &chosen)?.panels)
}

/// Series in promtool's notation, a second apart, on a host with one busy CPU.
fn host(series: &[(&str, &str, &str)]) -> Vec<Value> {
    let busy = ("mitax_cpu_busy_seconds_total", "", "0+1x120");
    let input = |(name, labels, values): &(&str, &str, &str)| {
        let series = format!("{name}{{instance='{INSTANCE}', {labels}}}");
        json!({ "series": series, "values": values })
    };
    series.iter().chain([&busy]).map(input).collect()
}

/// Checks the sum of each of the panel's queries after two minutes, in whole percent.
fn assert_percent(host: &[Value], panel: &str, expected: &[u32]) -> Result<()> {
    let mut queries = queries()?;
    queries.retain(|query| query.panel.starts_with(panel));
    assert_eq!(queries.len(), expected.len(), "queries of {panel}");
    let case = |(query, percent): (&Query, &u32)| {
        let expr = format!("round(100 * sum({})) or vector({NO_DATA})", query.promql);
        json!({ "expr": expr, "eval_time": "2m", "exp_samples": [{ "value": percent }] })
    };
    let cases: Vec<_> = queries.iter().zip(expected).map(case).collect();
    let test = json!({ "interval": "1s", "input_series": host, "promql_expr_test": cases });

    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, json!({ "tests": [test] }).to_string())?;
    let promtool = Command::new("promtool")
        .args(["test", "rules"])
        .arg(file.path())
        .output()
        .context("cannot run promtool, which is in Debian's prometheus package")?;
    ensure!(promtool.status.success(), "{promtool:?}");
    Ok(())
}

#[test]
fn an_unmitigated_host_shows_zero_rather_than_no_data() -> Result<()> {
    let none = "mitigation_mode='none'";
    let host = host(&[
        ("mitax_tax_lower_seconds_total", none, "0x120"),
        ("mitax_tax_upper_seconds_total", none, "0x120"),
    ]);
    assert_percent(&host, "Tax now", &[0, 0, 0])?;
    assert_percent(&host, "Tax as a share of busy CPU", &[0, 0, 0])?;
    assert_percent(&host, "Tax by mechanism", &[0])
}

#[test]
fn a_steady_tax_stays_steady_across_a_change_of_mode() -> Result<()> {
    let (before, after) = ("mitigation_mode='kpti'", "mitigation_mode='ibrs'");
    let host = host(&[
        ("mitax_tax_seconds_total", before, "0+0.04x90 stale"),
        ("mitax_tax_seconds_total", after, "_x91 0+0.04x29"),
        ("mitax_tax_lower_seconds_total", before, "0+0.03x90 stale"),
        ("mitax_tax_lower_seconds_total", after, "_x91 0+0.03x29"),
        ("mitax_tax_upper_seconds_total", before, "0+0.06x90 stale"),
        ("mitax_tax_upper_seconds_total", after, "_x91 0+0.06x29"),
    ]);
    assert_percent(&host, "Tax now", &[4, 3, 6])?;
    assert_percent(&host, "Tax as a share of busy CPU", &[4, 3, 6])?;
    assert_percent(&host, "Tax by mechanism", &[4])
}

#[test]
fn a_range_shows_its_bounds_and_no_estimate() -> Result<()> {
    let mode = "mitigation_mode='eibrs'";
    let host = host(&[
        ("mitax_tax_seconds_total", mode, "0+0.02x120"),
        ("mitax_tax_lower_seconds_total", mode, "0+0.01x120"),
        ("mitax_tax_upper_seconds_total", mode, "0+0.05x120"),
    ]);
    assert_percent(&host, "Tax now", &[NO_DATA, 1, 5])
}

#[test]
fn a_service_that_never_wakes_has_no_tax_on_a_wake_up() -> Result<()> {
    let host = host(&[
        (
            "mitax_cgroup_tax_seconds_total",
            "cgroup='/db'",
            "0+0.2x120",
        ),
        ("mitax_cgroup_wakeups_total", "cgroup='/db'", "0+4x120"),
        (
            "mitax_cgroup_tax_seconds_total",
            "cgroup='/spin'",
            "0+0.1x120",
        ),
        ("mitax_cgroup_wakeups_total", "cgroup='/spin'", "0x120"),
    ]);
    assert_percent(&host, "Tax on each wake-up", &[5])
}
