//! Reads when each scrape target was measured, from the samples of two of its counters.
//!
//! `increase` cannot say what time it covers, and all samples of a fleet would be gigabytes. So the
//! span is cut into slices, and a host's samples are fetched only for the first, the last, and
//! those in which one of its series starts, ends or resets.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::prometheus::{Labels, Prometheus, label, matchers};
use super::timeline::{Counter, MAX_SCRAPE_INTERVAL, Periods, whole_seconds};

pub const BUSY: &str = "mitax_cpu_busy_seconds_total";
/// A host has this metric whenever its tax is known, even with no mechanism.
pub const UPPER: &str = "mitax_tax_upper_seconds_total";
/// These labels describe a metric, and not its target. Prometheus 3 can add the last two.
const METRIC_LABELS: [&str; 3] = ["__name__", "__type__", "__unit__"];
const MAX_SLICES: u64 = 100;
const MIN_SLICE_SECONDS: u64 = 1800;

/// One host as one job of one server scrapes it.
#[derive(Default)]
pub struct Target {
    pub labels: Labels,
    pub busy: Counter,
    /// The upper bound of the tax, by mitigation mode.
    pub upper: BTreeMap<String, Counter>,
}

impl Target {
    /// Returns when both the busy time and the tax were measured.
    pub fn measured(&self) -> Periods {
        let busy: Periods = self.busy.steps().map(|(time, _)| time).collect();
        let taxed = self.upper.values().flat_map(Counter::steps);
        busy.within(&taxed.map(|(time, _)| time).collect())
    }

    pub fn last_scrape(&self) -> f64 {
        self.busy.0.last().map_or(0.0, |it| it.0)
    }
}

/// Starts a short span earlier if it would not hold two scrapes of each host that is still there.
pub fn widened(prometheus: &Prometheus, span: Range<u64>) -> anyhow::Result<Range<u64>> {
    let (mut start, lookback) = (span.start, whole_seconds(2.0 * MAX_SCRAPE_INTERVAL));
    if span.end - start < lookback {
        for series in prometheus.ask(&format!("{BUSY}[{lookback}s]"), span.end)? {
            if let Some((last, _)) = Counter(series.samples).steps().last()
                && span.end as f64 - last.end <= 1.5 * (last.end - last.start)
            {
                // Prometheus 3 leaves out a sample at the very start of a range.
                start = start.min(whole_seconds(last.start - 1.0));
            }
        }
    }
    Ok(start..span.end)
}

/// Returns the names of the hosts that were scraped in the span.
pub fn instances(prometheus: &Prometheus, span: &Range<u64>) -> anyhow::Result<BTreeSet<String>> {
    let present = format!("present_over_time(mitax_info[{}s])", span.end - span.start);
    instances_in(prometheus, &present, span.end)
}

pub fn read(
    prometheus: &Prometheus,
    span: &Range<u64>,
    instances: &BTreeSet<String>,
) -> anyhow::Result<Vec<Target>> {
    let length = span.end - span.start;
    let count = length.div_ceil(MIN_SLICE_SECONDS).min(MAX_SLICES);
    let slice =
        |index| span.start + length * index / count..span.start + length * (index + 1) / count;
    let mut targets = BTreeMap::<Labels, Target>::new();
    let mut changed_before = instances.clone();
    for index in 0..count {
        let this = slice(index);
        let changed_after = if index + 1 < count {
            changed(prometheus, &this, &slice(index + 1))?
        } else {
            instances.clone()
        };
        for matcher in matchers(changed_before.union(&changed_after).map(String::as_str)) {
            let seconds = this.end - this.start;
            for metric in [BUSY, UPPER] {
                let query = format!("{metric}{{{matcher}}}[{seconds}s]");
                for mut series in prometheus.ask(&query, this.end)? {
                    series
                        .labels
                        .retain(|name, _| !METRIC_LABELS.contains(&name.as_str()));
                    let mode = series.labels.remove("mitigation_mode").unwrap_or_default();
                    let target = targets.entry(series.labels).or_default();
                    let counter = match metric {
                        BUSY => &mut target.busy,
                        _ => target.upper.entry(mode).or_default(),
                    };
                    counter.0.extend(series.samples);
                }
            }
        }
        changed_before = changed_after;
    }
    let labelled = |(labels, target)| Target { labels, ..target };
    Ok(targets.into_iter().map(labelled).collect())
}

/// Returns the hosts with a series that resets in two adjacent slices, or is in only one of them.
fn changed(
    prometheus: &Prometheus,
    first: &Range<u64>,
    second: &Range<u64>,
) -> anyhow::Result<BTreeSet<String>> {
    let (earlier, later) = (first.end - first.start, second.end - second.start);
    let queries = [BUSY, UPPER].map(|metric| {
        let before = format!("present_over_time({metric}[{earlier}s] offset {later}s)");
        let after = format!("present_over_time({metric}[{later}s])");
        let resets = format!("resets({metric}[{}s]) > 0", earlier + later);
        format!("{resets} or ({before} unless {after}) or ({after} unless {before})")
    });
    instances_in(prometheus, &queries.join(" or "), second.end)
}

fn instances_in(
    prometheus: &Prometheus,
    query: &str,
    time: u64,
) -> anyhow::Result<BTreeSet<String>> {
    let all = prometheus.ask(&format!("group by (instance) ({query})"), time)?;
    let names = all
        .iter()
        .map(|it| label(&it.labels, "instance").to_owned());
    Ok(names.collect())
}
