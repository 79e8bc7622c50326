//! Reads how the hosts' tax divides among bounds, mechanisms and services.
//!
//! `increase` extrapolates, and counts time that another target has covered. It does the same to
//! all counters of a target, so their proportions hold. The amounts come from the target's samples.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use mitax_model::analysis::fleet::Member;
use mitax_model::stats::{Estimate, Seconds};
use mitax_model::tax::Bill;

use super::facts::named;
use super::prometheus::{Labels, Prometheus, grouping, label, matchers};
use super::targets::{BUSY, Target, UPPER};

const LOWER: &str = "mitax_tax_lower_seconds_total";
const IN_KERNEL: &str = "mitax_cpu_kernel_seconds_total";
const MECHANISM_TAX: [&str; 3] = [
    "mitax_mechanism_tax_lower_seconds_total",
    "mitax_tax_seconds_total",
    "mitax_mechanism_tax_upper_seconds_total",
];
const SERVICE_CPU: &str = "mitax_cgroup_cpu_seconds_total";
const SERVICE_TAX: [&str; 3] = [
    "mitax_cgroup_tax_lower_seconds_total",
    "mitax_cgroup_tax_seconds_total",
    "mitax_cgroup_tax_upper_seconds_total",
];
/// Under Kubernetes, a service's own values replace the target's in these labels.
const SERVICE_LABELS: [&str; 4] = ["namespace", "workload", "pod", "container"];

/// Seconds by the name of a mechanism or a service. A host's own counter has an empty name.
type Parts = BTreeMap<String, f64>;

/// The seconds that one target adds to its host's bill.
pub struct Contribution<'a> {
    pub target: &'a Target,
    pub busy: f64,
    pub upper: f64,
}

/// Each counter's increase over the span, by the labels of its target.
#[derive(Default)]
pub struct Increases(BTreeMap<(&'static str, Labels), Parts>);

impl Increases {
    pub fn read(
        prometheus: &Prometheus,
        span: &Range<u64>,
        targets: &[Target],
    ) -> anyhow::Result<Self> {
        let names: BTreeSet<_> = targets.iter().flat_map(|it| key(it).into_keys()).collect();
        let by = grouping(names.iter().map(String::as_str).chain(["mitax_part"]));
        let instances: BTreeSet<_> = targets
            .iter()
            .map(|it| label(&it.labels, "instance"))
            .collect();
        let metrics = [BUSY, IN_KERNEL, LOWER, UPPER, SERVICE_CPU].into_iter();
        let matchers = matchers(instances);
        let mut all = Self::default();
        for metric in metrics.chain(MECHANISM_TAX).chain(SERVICE_TAX) {
            for matcher in &matchers {
                let seconds = span.end - span.start;
                let each = with_part(
                    &format!("increase({metric}{{{matcher}}}[{seconds}s])"),
                    metric,
                );
                for mut series in prometheus.ask(&format!("sum by ({by}) ({each})"), span.end)? {
                    let part = series.labels.remove("mitax_part").unwrap_or_default();
                    let parts = all.0.entry((metric, series.labels)).or_default();
                    parts.insert(part, series.samples.iter().map(|it| it.1).sum());
                }
            }
        }
        Ok(all)
    }

    /// Fills in the host's bill and its services'.
    pub fn charge(&self, member: &mut Member, contributions: &[Contribution]) {
        let of_tax = |metric| self.scaled(metric, UPPER, contributions);
        let total = |parts: Parts| parts.values().sum::<f64>();
        let estimates = |metrics: [&'static str; 3], ceiling: f64| {
            let [lower, values, upper] = metrics.map(of_tax);
            // A bound that an older daemon did not export is as wide as can be.
            values.into_iter().map(move |(name, value)| {
                let (lower, upper) = (lower.get(&name), upper.get(&name));
                let estimate: Estimate<Seconds> =
                    Estimate::new(*lower.unwrap_or(&0.0), value, *upper.unwrap_or(&ceiling));
                (name, estimate.upper_at_most(ceiling))
            })
        };
        let value = total(of_tax(MECHANISM_TAX[1]));
        let tax = Estimate::new(total(of_tax(LOWER)), value, total(of_tax(UPPER)));
        let busy = contributions.iter().map(|it| it.busy).sum();
        member.bill.cpu_seconds = Seconds(busy);
        member.kernel_seconds = self
            .scaled(IN_KERNEL, BUSY, contributions)
            .into_values()
            .map(Seconds)
            .next();
        member.bill.tax_seconds = Some(tax);
        member.bill.mechanism_seconds = estimates(MECHANISM_TAX, tax.upper)
            .filter_map(|(name, line)| Some((named(&name)?, line)))
            .collect();
        let service_cpu = self.scaled(SERVICE_CPU, BUSY, contributions);
        for (name, tax) in estimates(SERVICE_TAX, busy) {
            let cpu_seconds = service_cpu.get(&name).copied().unwrap_or(0.0);
            let bill = Bill {
                cpu_seconds: Seconds(cpu_seconds),
                tax_seconds: Some(tax.upper_at_most(cpu_seconds)),
                ..Bill::default()
            };
            member.services.insert(name, bill);
        }
    }

    /// Returns the increase of `metric`, corrected by the factor that makes that of `known` right.
    fn scaled(
        &self,
        metric: &'static str,
        known: &'static str,
        contributions: &[Contribution],
    ) -> Parts {
        let mut sums = Parts::new();
        for it in contributions {
            let parts = |metric| self.0.get(&(metric, key(it.target))).into_iter().flatten();
            let increase: f64 = parts(known).map(|(_, seconds)| seconds).sum();
            let growth = if known == BUSY { it.busy } else { it.upper };
            let factor = if increase > 0.0 {
                growth / increase
            } else {
                0.0
            };
            for (name, seconds) in parts(metric) {
                *sums.entry(name.clone()).or_default() += seconds * factor;
            }
        }
        sums
    }
}

/// Returns the labels that all of a target's series share.
fn key(target: &Target) -> Labels {
    let mut labels = target.labels.clone();
    labels.retain(|name, _| !SERVICE_LABELS.contains(&name.as_str()));
    labels
}

/// Puts the name of each series' mechanism or service in the label `mitax_part`.
fn with_part(query: &str, metric: &str) -> String {
    let copied = |query: &str, from: &str, pattern: &str| {
        format!("label_replace({query}, 'mitax_part', '$1', '{from}', '{pattern}')")
    };
    if metric.starts_with("mitax_cgroup_") {
        // Pods come and go, so they add up by workload.
        let joined = format!("label_join({query}, 'whole', '/', 'namespace', 'workload')");
        copied(&copied(&joined, "cgroup", "(.*)"), "whole", "/?(.*[^/])")
    } else {
        copied(query, "mechanism", "(.*)")
    }
}
