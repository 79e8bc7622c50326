//! What the Fleet and Update dashboards make of two hosts whose answers are known.

use std::fs;

use anyhow::Result;
use mitax_harness::{DASHBOARDS, DashboardQueries};
use serde_json::{Value, json};

use super::rules::promtool;
use super::servers::project;

/// Each series, and its values a minute apart.
#[rustfmt::skip]
const SERIES: [(&str, &str); 27] = [
    ("info{CONTROL, cpu_model='Xeon', kernel='6.1', fingerprint='1'}", "1x10"),
    ("cpu_busy_seconds_total{CONTROL}", "0+180x10"),
    ("tax_seconds_total{CONTROL, mechanism='kpti'}", "0+1.2x10"),
    ("tax_lower_seconds_total{CONTROL}", "0+0.6x10"),
    ("tax_upper_seconds_total{CONTROL}", "0+2.4x10"),
    ("reference_info{CONTROL, fit='exact'}", "1x10"),
    ("reference_info{CANARY, fit='partial'}", "1x10"),
    ("info{CANARY, cpu_model='Xeon', kernel='6.12', fingerprint='2'}", "1x10"),
    ("cpu_busy_seconds_total{CANARY}", "0+60x10"),
    ("tax_seconds_total{CANARY, mechanism='ibrs'}", "0+6x10"),
    ("tax_lower_seconds_total{CANARY}", "0+4.2x10"),
    ("tax_upper_seconds_total{CANARY}", "0+9.6x10"),
    ("update_info{CONTROL, state='unchanged'}", "1x10"),
    ("update_slowdown_info{CONTROL, state='inconclusive'}", "1x10"),
    ("update_info{CANARY, state='regressed'}", "1x10"),
    ("update_tax_ratio{CANARY, when='before'}", "0.02x10"),
    ("update_tax_ratio{CANARY, when='after'}", "0.1x10"),
    ("update_slowdown_info{CANARY, state='slower'}", "1x10"),
    ("update_slowdown_ratio{CANARY}", "0.12x10"),
    ("update_slowdown_cpus{CANARY}", "0.11x10"),
    ("operation_seconds{CONTROL, operation='yardstick'}", "4e-7x10"),
    ("operation_seconds{CONTROL, operation='wide_yardstick'}", "1e-7x10"),
    ("operation_seconds{CONTROL, operation='epoll'}", "1e-6x10"),
    ("operation_seconds{CANARY, operation='yardstick'}", "4e-7x10"),
    ("operation_seconds{CANARY, operation='wide_yardstick'}", "1e-7x10"),
    ("operation_seconds{CANARY, operation='epoll'}", "2e-6x10"),
    ("operation_weight_ratio{CANARY, operation='epoll'}", "0.4x10"),
];

/// A panel, and the sum of each of its queries in hundredths.
const ANSWERS: [(&str, &[u32]); 10] = [
    ("Cores lost (", &[12, 8, 20]),
    ("Money lost a month", &[8760, 5840, 14600]),
    ("Money lost a year", &[105_120, 70_080, 175_200]),
    ("Tax as a share", &[3, 2, 5]),
    ("Inventory", &[200, 0, 12, 11]),
    ("Kinds of host that lack", &[100]),
    ("Hosts by their verdict", &[100, 0, 0, 0, 0, 0, 100]),
    ("How much slower, whatever", &[200, 12, 11]),
    ("Before against after", &[100, 2, 10]),
    ("Canaries: how much slower", &[25]),
];

fn queries(dashboard: &str) -> Result<DashboardQueries> {
    let times = [
        ("__rate_interval", "5m"),
        ("__range", "1h"),
        ("__from", "0"),
    ];
    let chosen = [&times[..], &[("core_price", "1"), ("instance", "a")]].concat();
    DashboardQueries::read(dashboard, &chosen)
}

fn check(series: &[(&str, &str); SERIES.len()], jobs: &[&str], cases: &[Value]) -> Result<()> {
    let scraped_by = |job| {
        series.map(|(series, values)| {
            let series = series
                .replace(
                    "CONTROL",
                    &format!("instance='a', rollout='control', job='{job}'"),
                )
                .replace(
                    "CANARY",
                    &format!("instance='b', rollout='canary', job='{job}'"),
                );
            json!({ "series": format!("mitax_{series}"), "values": values })
        })
    };
    let input: Vec<_> = jobs.iter().flat_map(scraped_by).collect();
    let file = tempfile::NamedTempFile::new()?;
    let tests = json!({
        "rule_files": [project("config/rules/shares.yml"), project("config/rules/comparisons.yml")],
        "group_eval_order": ["mitax-shares", "mitax-comparisons"],
        "tests": [{ "interval": "1m", "input_series": input, "promql_expr_test": cases }],
    });
    fs::write(&file, tests.to_string())?;
    promtool(["test", "rules"], &[file.path().to_owned()])
}

fn case(expr: &str, value: u32) -> Value {
    json!({ "expr": expr, "eval_time": "10m", "exp_samples": [{ "value": value }] })
}

fn check_headlines(headlines: &[(&str, &[u32])], jobs: &[&str]) -> Result<()> {
    let mut all = queries("fleet")?.panels;
    all.extend(queries("update")?.panels);
    let mut cases = Vec::new();
    for &(panel, answers) in headlines {
        let queries = all.iter().filter(|query| query.panel.starts_with(panel));
        assert_eq!(queries.clone().count(), answers.len(), "{panel}");
        for (query, &answer) in queries.zip(answers) {
            cases.push(case(&format!("round(100 * sum({}))", query.promql), answer));
        }
    }
    check(&SERIES, jobs, &cases)
}

#[test]
fn the_headlines_are_right() -> Result<()> {
    check_headlines(&ANSWERS, &["mitax"])
}

#[test]
fn a_host_that_two_jobs_scrape_counts_once_in_the_headlines() -> Result<()> {
    check_headlines(&ANSWERS, &["mitax", "pods"])
}

#[test]
fn a_headline_whose_bounds_are_far_apart_has_no_estimate() -> Result<()> {
    let mut all = queries("fleet")?.panels;
    all.extend(queries("host")?.panels);
    let wide = SERIES.map(|(series, values)| {
        let is_lower = series.starts_with("tax_lower");
        (series, if is_lower { "0+0.5x10" } else { values })
    });
    for (series, estimates) in [(SERIES, 1), (wide, 0)] {
        let cases = ["Cores lost (", "Money lost", "Tax now"].map(|panel| {
            let first = all.iter().find(|query| query.panel.starts_with(panel));
            let expr = format!("count({}) or vector(0)", first.expect(panel).promql);
            case(&expr, estimates)
        });
        check(&series, &["mitax"], &cases)?;
    }
    Ok(())
}

#[test]
fn the_monthly_figure_is_the_mean_of_the_range() -> Result<()> {
    let ended = SERIES.map(|(series, values)| {
        let is_tax = series.starts_with("tax_seconds_total{CANARY");
        (series, if is_tax { "0+6x5 30x4" } else { values })
    });
    let all = queries("fleet")?.panels;
    let money = all.iter().find(|it| it.panel.starts_with("Money lost"));
    let expr = format!("round(100 * sum({}))", money.expect("it is there").promql);
    check(&ended, &["mitax"], &[case(&expr, 5110)])
}

/// These series are too few to answer every query. `rules.rs` looks up each word that has `mitax_`.
#[test]
fn every_query_is_valid_and_selects_from_mitaxs_metrics_with_known_variables() -> Result<()> {
    let mut cases = Vec::new();
    for dashboard in DASHBOARDS {
        for query in queries(dashboard)?.all() {
            let promql = &query.promql;
            // `label_replace` has `$1` for its first group.
            assert!(!promql.replace("$1", "").contains('$'), "{promql}");
            assert!(promql.contains("mitax_"), "{promql}");
            for (end, _) in promql.match_indices('{') {
                let ends_name = |it: char| !it.is_alphanumeric() && !"_:".contains(it);
                let name = promql[..end].rsplit(ends_name).next().unwrap_or_default();
                assert!(name.contains("mitax_"), "{name:?} in {promql}");
            }
            cases.push(case(&format!("group({promql}) or vector(1)"), 1));
        }
    }
    check(&SERIES, &["mitax"], &cases)
}
