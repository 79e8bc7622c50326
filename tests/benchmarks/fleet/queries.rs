//! Runs and times every query of every dashboard, and saves the answers for drawing.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use mitax_harness::{DASHBOARDS, DashboardQueries, Query};
use serde_json::{Value, json};

use crate::prometheus::PrometheusServer;

const DAY_SECONDS: f64 = 86_400.0;
/// About as many as Grafana asks for.
const POINTS: f64 = 720.0;

struct Range {
    start: f64,
    end: f64,
}

impl Range {
    fn queries(&self, dashboard: &str) -> Result<DashboardQueries> {
        let from = format!("{:.0}", self.start * 1000.0);
        let range = format!("{:.0}s", self.end - self.start);
        let chosen = [
            ("instance", "synthetic-0"),
            ("__rate_interval", "1m"),
            ("__range", &range),
            ("__from", &from),
        ];
        DashboardQueries::read(dashboard, &chosen)
    }

    fn ask(&self, prometheus: &PrometheusServer, query: &Query) -> Result<Value> {
        let Self { start, end } = *self;
        let series = if query.instant {
            prometheus.ask("query", &query.promql, &[("time", end)])?
        } else {
            let step = ((end - start) / POINTS).max(15.0).round();
            let times = [("start", start), ("end", end), ("step", step)];
            prometheus.ask("query_range", &query.promql, &times)?
        };
        let is_empty = series.as_array().is_none_or(Vec::is_empty);
        ensure!(!is_empty, "{}: no data for {}", query.panel, query.promql);
        Ok(series)
    }
}

pub fn run(prometheus: &PrometheusServer, start: f64, end: f64, out: &Path) -> Result<()> {
    let rollout = Range { start, end };
    let day = Range {
        start: end - DAY_SECONDS,
        end,
    };
    for name in DASHBOARDS {
        let answers = (rollout.queries(name)?.panels.iter())
            .map(|query| rollout.ask(prometheus, query))
            .collect::<Result<Vec<_>>>()?;
        let saved = json!({ "start": start, "end": end, "answers": answers });
        fs::write(out.join(format!("{name}.json")), saved.to_string())?;

        let mut times = Vec::new();
        for query in day.queries(name)?.all() {
            let started = Instant::now();
            day.ask(prometheus, query)?;
            times.push((started.elapsed(), query.panel.clone()));
        }
        times.sort();
        let total: f64 = times.iter().map(|(time, _)| time.as_secs_f64()).sum();
        if let Some((slowest, panel)) = times.last() {
            let count = times.len();
            println!("{name}: {count} queries in {total:.2} s; slowest {slowest:.0?}, {panel}");
        }
    }
    Ok(())
}
