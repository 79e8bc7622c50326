//! A metric family whose values are already known, as opposed to the library's live counters.

use std::fmt::{self, Display};

use mitax_model::stats::{Histogram, Seconds};
use mitax_model::tax::Identity;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;

type Text = &'static str;

#[derive(Debug)]
pub struct Series {
    labels: Vec<(Text, String)>,
    value: Value,
}

#[derive(Debug)]
enum Value {
    Number(f64),
    Histogram(Histogram),
}

impl Series {
    pub fn new(number: f64) -> Self {
        let (labels, value) = (Vec::new(), Value::Number(number));
        Self { labels, value }
    }

    pub fn label(mut self, name: Text, value: impl Display) -> Self {
        self.labels.push((name, value.to_string()));
        self
    }
}

impl From<f64> for Series {
    fn from(number: f64) -> Self {
        Self::new(number)
    }
}

impl From<Seconds> for Series {
    fn from(seconds: Seconds) -> Self {
        Self::new(seconds.0)
    }
}

impl From<&Histogram> for Series {
    fn from(histogram: &Histogram) -> Self {
        let (labels, value) = (Vec::new(), Value::Histogram(histogram.clone()));
        Self { labels, value }
    }
}

/// Returns whatever `read` finds in each entry, with the entry's key as its last label.
pub fn by<Entry, Values: IntoIterator<Item: Into<Series>>>(
    label: Text,
    entries: impl IntoIterator<Item = (impl Display, Entry)>,
    read: impl Fn(Entry) -> Values,
) -> Vec<Series> {
    let mut all = Vec::new();
    for (key, entry) in entries {
        let found = read(entry).into_iter().map(Into::<Series>::into);
        all.extend(found.map(|series| series.label(label, &key)));
    }
    all
}

#[derive(Debug)]
pub struct Family {
    kind: MetricType,
    name: Text,
    help: Text,
    series: Vec<Series>,
}

impl Family {
    pub fn counter(name: Text, help: Text, series: impl IntoIterator<Item: Into<Series>>) -> Self {
        // The library appends the suffix. Callers spell it out so that a search finds the name.
        let name = name.trim_end_matches("_total");
        Self::new(MetricType::Counter, name, help, series)
    }

    pub fn gauge(name: Text, help: Text, series: impl IntoIterator<Item: Into<Series>>) -> Self {
        Self::new(MetricType::Gauge, name, help, series)
    }

    pub fn histogram(
        name: Text,
        help: Text,
        series: impl IntoIterator<Item: Into<Series>>,
    ) -> Self {
        Self::new(MetricType::Histogram, name, help, series)
    }

    /// Puts one more label on every series.
    pub fn label(mut self, name: Text, value: &str) -> Self {
        for series in &mut self.series {
            series.labels.push((name, value.to_owned()));
        }
        self
    }

    /// Adds to each series of a `cgroup` the labels of its identity.
    pub fn identifying<'a>(mut self, identity: impl Fn(&str) -> Option<&'a Identity>) -> Self {
        for series in &mut self.series {
            let cgroup = series.labels.iter().find(|(name, _)| *name == "cgroup");
            let found = cgroup.and_then(|(_, service)| identity(service));
            let labels = found.into_iter().flat_map(Identity::labels);
            series
                .labels
                .extend(labels.map(|(name, value)| (name, value.to_owned())));
        }
        self
    }

    fn new(
        kind: MetricType,
        name: Text,
        help: Text,
        all: impl IntoIterator<Item: Into<Series>>,
    ) -> Self {
        Self {
            kind,
            name,
            help,
            series: all.into_iter().map(Into::into).collect(),
        }
    }
}

impl Collector for Family {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        if self.series.is_empty() {
            return Ok(());
        }
        let mut encoder = encoder.encode_descriptor(self.name, self.help, None, self.kind)?;
        self.series.iter().try_for_each(|series| {
            let mut encoder = encoder.encode_family(&series.labels)?;
            match (&series.value, self.kind) {
                (Value::Number(total), MetricType::Counter) => {
                    encoder.encode_counter::<NoLabelSet, _, f64>(total, None)
                }
                (Value::Number(level), _) => encoder.encode_gauge(level),
                (Value::Histogram(histogram), _) => encoder.encode_histogram::<NoLabelSet>(
                    histogram.sum_seconds.0,
                    histogram.count(),
                    &histogram.doubling_buckets(),
                    None,
                ),
            }
        })
    }
}
