//! The daemon with its defaults, under load, scraped by a real Prometheus.

use anyhow::{Context, Result};
use mitax_harness::{Run, Scrape, program};
use serde_json::Value;

use super::dashboard::{self, Query};
use super::promtool;
use crate::shared_boot::{SharedBoot, assert_says, guest};

static BOOT: SharedBoot = SharedBoot::new(boot);

const SCRAPES: usize = 6;
/// The last scrape under the first mode.
const BEFORE_THE_CHANGE: usize = 3;
const EXPOSURE: &str = "mitax_cgroup_exposure_seconds_total";

fn boot() -> Result<Run> {
    // The shipped job, scraping often enough for a short test to have rates.
    let config = include_str!("../../../../config/prometheus.yml")
        .replace("scrape_interval: 15s", "scrape_interval: 2s");
    let form = |promql: &str| {
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("query", promql).finish()
    };
    let mut guest = guest()
        .file(program("prometheus")?, "/usr/bin/prometheus")
        .bytes(config, "/etc/prometheus.yml")
        .bytes(form("sum(mitax_tax_seconds_total)"), "/queries/before-tax")
        .bytes(
            form("mitax_cgroup_cpu_seconds_total"),
            "/queries/before-cpu",
        );
    for (index, query) in dashboard::queries()?.iter().enumerate() {
        guest = guest.bytes(form(&query.promql), format!("/queries/dashboard-{index}"));
    }
    guest.run(include_str!("prometheus.sh"))?.checked()
}

fn scrape(index: usize) -> Result<Scrape> {
    BOOT.run()?.scrape(&index.to_string())
}

fn text_of_scrape(index: usize) -> Result<&'static str> {
    BOOT.text(&format!("{index}.prom"))
}

/// The series that Prometheus answered with.
fn answer(query: &str) -> Result<Vec<Value>> {
    let answer: Value = BOOT.run()?.json(query)?;
    let series = answer["data"]["result"].as_array().cloned();
    series.with_context(|| format!("not an instant vector: {answer}"))
}

fn value(series: &Value) -> Option<f64> {
    series["value"][1].as_str()?.parse().ok()
}

#[test]
fn prometheus_gets_a_tax_that_lies_within_its_bounds() -> Result<()> {
    assert!(answer("before-tax")?.first().and_then(value) > Some(0.0));
    let scrape = scrape(BEFORE_THE_CHANGE)?;
    let seconds = ["tax_lower", "tax", "tax_upper", "cpu_busy"]
        .iter()
        .map(|name| scrape.positive(&format!("mitax_{name}_seconds_total")))
        .collect::<Result<Vec<_>>>()?;
    assert!(seconds.is_sorted(), "{seconds:?}");
    Ok(())
}

#[test]
fn every_scrape_passes_promtool_and_stays_small() -> Result<()> {
    for index in 0..SCRAPES {
        let text = text_of_scrape(index)?;
        promtool::check_metrics(text)?;
        assert!(scrape(index)?.series.len() < 1000, "{text}");
    }
    Ok(())
}

#[test]
fn every_query_of_the_dashboard_gets_data() -> Result<()> {
    let mut lacking = Vec::new();
    for (index, Query { panel, promql, .. }) in dashboard::queries()?.iter().enumerate() {
        let answer = answer(&format!("dashboard-{index}"))?;
        let is_number = |series| value(series).is_some_and(f64::is_finite);
        let has_data = !answer.is_empty() && answer.iter().all(is_number);
        let is_withheld = panel.starts_with("Tax now")
            && promql.contains("<= 4 *")
            && answer.is_empty()
            && has_wide_bounds(index)?;
        // On the host's clock, calibration gives this duration only as a range, which has no series.
        let is_a_range = promql.contains("mitax_event_seconds") && promql.contains("page_table");
        if !(has_data || is_withheld || is_a_range && answer.is_empty()) {
            lacking.push(format!("{panel}: {promql} gave {answer:?}"));
        }
    }
    assert!(lacking.is_empty(), "{lacking:#?}");
    Ok(())
}

/// The bounds are the next two queries. They were asked a moment later, so they have some slack.
fn has_wide_bounds(estimate: usize) -> Result<bool> {
    let bound = |index| -> Result<f64> {
        let answer = answer(&format!("dashboard-{index}"))?;
        answer.first().and_then(value).context("a bound is missing")
    };
    Ok(bound(estimate + 2)? > 3.5 * bound(estimate + 1)?)
}

#[test]
fn the_daemon_is_healthy_and_stops_cleanly_on_sigterm() -> Result<()> {
    assert_eq!(BOOT.text("healthz")?, "ok\n");
    let daemon = BOOT.attempt("daemon")?;
    assert_eq!(daemon.status, 0, "{daemon:?}");
    assert_says(daemon.stderr, &["stopping signal=\"SIGTERM\""]);
    Ok(())
}

#[test]
fn a_change_of_mode_shows_and_is_then_priced() -> Result<()> {
    let before = text_of_scrape(BEFORE_THE_CHANGE)?;
    assert!(!before.contains("buffer_clear"), "{before}");
    let after = text_of_scrape(BEFORE_THE_CHANGE + 1)?;
    assert_says(after, &["mitigation_mode=\"buffer_clear+"]);
    scrape(SCRAPES - 1)?
        .having("mechanism", "buffer_clear")
        .positive("mitax_mechanism_events_total")?;
    let last = text_of_scrape(SCRAPES - 1)?;
    assert_says(
        last,
        &["mitax_tax_seconds_total{mechanism=\"buffer_clear\""],
    );
    Ok(())
}

#[test]
fn counters_never_step_back() -> Result<()> {
    let endings = ["_total", "_bucket", "_sum", "_count"];
    let is_counter = |series: &str| {
        let name = series.split('{').next().unwrap_or(series);
        endings.iter().any(|ending| name.ends_with(ending))
    };
    let mut compared = 0;
    for index in 1..SCRAPES {
        let (earlier, later) = (scrape(index - 1)?, scrape(index)?);
        for (series, now) in later.series.iter().filter(|(series, _)| is_counter(series)) {
            if let Some(then) = earlier.series.get(series) {
                assert!(now >= then, "{series} fell from {then} to {now}");
                compared += 1;
            }
        }
    }
    assert!(compared > 100, "only {compared} counters lasted");
    Ok(())
}

#[test]
fn the_services_add_up_to_the_host() -> Result<()> {
    let scrape = scrape(BEFORE_THE_CHANGE)?;
    for (parts, whole) in [("cgroup_tax", "tax"), ("cgroup_cpu", "cpu_busy")] {
        let seconds = |name| scrape.positive(&format!("mitax_{name}_seconds_total"));
        let (parts, whole) = (seconds(parts)?, seconds(whole)?);
        assert!((parts / whole - 1.0).abs() < 1e-6, "{parts} of {whole}");
    }
    Ok(())
}

#[test]
fn each_service_shows_its_own_tax_and_exposure() -> Result<()> {
    let scrape = scrape(BEFORE_THE_CHANGE)?;
    let load = scrape.having("cgroup", "/load.service");
    load.positive("mitax_cgroup_tax_seconds_total")?;
    load.positive("mitax_cgroup_info")?;
    assert!(!load.has(EXPOSURE));
    let sandbox = scrape.having("cgroup", "/sandbox.service");
    sandbox.having("mechanism", "ssbd").positive(EXPOSURE)?;
    Ok(())
}

#[test]
fn no_part_of_a_service_exceeds_its_cpu_time() -> Result<()> {
    let scrape = scrape(BEFORE_THE_CHANGE)?;
    for cgroup in ["/", "/load.service", "/sandbox.service"] {
        let service = scrape.having("cgroup", cgroup);
        let cpu = service.positive("mitax_cgroup_cpu_seconds_total")?;
        let upper = service.positive("mitax_cgroup_tax_upper_seconds_total")?;
        // Only a service that opted in has this series.
        let exposure = service.sum(EXPOSURE).unwrap_or(0.0);
        for (part, seconds) in [("tax_upper", upper), ("exposure", exposure)] {
            assert!(
                seconds <= cpu * 1.000_001,
                "{part} of {cgroup}: {seconds} of {cpu}"
            );
        }
    }
    Ok(())
}

#[test]
fn any_bytes_in_a_cgroups_name_reach_prometheus_as_text() -> Result<()> {
    let services = answer("before-cpu")?;
    let name = r#"/a"} 1 \\ <b>\u{1b}\r\xff"#;
    let is_named = |series: &Value| series["metric"]["cgroup"] == name;
    assert!(services.iter().any(is_named), "{services:?}");
    Ok(())
}

#[test]
fn every_probe_is_up_and_mitax_reports_its_own_cost() -> Result<()> {
    let scrape = scrape(BEFORE_THE_CHANGE)?;
    let up = scrape.sum_by("mitax_probe_up", "probe");
    assert!(!up.is_empty() && up.values().all(|&up| up > 0.0), "{up:?}");
    let probe = |name| scrape.having("probe", name);
    let duty = probe("syscall").positive("mitax_probe_duty_ratio")?;
    assert!(duty < 0.05, "{duty}");
    for part in ["windows", "sampler", "calibration", "daemon"] {
        probe(part).positive("mitax_overhead_seconds_total")?;
    }
    Ok(())
}
