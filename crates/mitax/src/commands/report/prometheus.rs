//! Reads a fleet's hosts from Prometheus. It needs only the scraped series, and no rule.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use anyhow::{Context, anyhow, bail, ensure};
use mitax_model::analysis::fleet::Member;
use mitax_model::host::{Architecture, Host, Vulnerability};
use mitax_model::mechanism::{ActiveMechanism, Mechanism};
use mitax_model::stats::{Estimate, Seconds};
use mitax_model::tax::Bill;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use ureq::http::StatusCode;

use crate::commands::http::Server;

const MOST_MIB: u64 = 256;
/// Prometheus may have data for only a part of the span, and is asked at so many moments.
const MOMENTS: u64 = 200;

pub struct Prometheus {
    pub server: Server,
    pub span: Duration,
    pub until: SystemTime,
}

#[derive(Deserialize)]
struct Reply {
    data: Option<Data>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Series>,
}

#[derive(Deserialize)]
struct Series {
    metric: BTreeMap<String, String>,
    value: (f64, String),
}

/// By instance, and by one more label.
type Growth = BTreeMap<String, BTreeMap<String, f64>>;

impl Series {
    fn label(&self, name: &str) -> String {
        self.metric.get(name).cloned().unwrap_or_default()
    }

    fn number(&self) -> f64 {
        self.value
            .1
            .parse()
            .ok()
            .filter(|it: &f64| it.is_finite() && *it > 0.0)
            .unwrap_or(0.0)
    }
}

impl Prometheus {
    /// The hosts, and how much of the span has data.
    pub fn members(&self) -> anyhow::Result<(Vec<Member>, Seconds)> {
        let (span, step) = (self.span.as_secs(), (self.span.as_secs() / MOMENTS).max(1));
        let moments = |of: &str| {
            anyhow::Ok(
                self.ask(&format!("count_over_time({of}[{span}s:{step}s])"))?
                    .iter()
                    .map(Series::number)
                    .sum::<f64>(),
            )
        };
        let covered = Seconds(span as f64 * moments("count(mitax_info)")? / moments("vector(1)")?);
        ensure!(covered.0 > 0.0, "it has no series of mitax in that span");

        let mut members = self.hosts()?;
        let busy = self.growth("cpu_busy", "")?;
        let lines = self.estimates(
            ["mechanism_tax_lower", "tax", "mechanism_tax_upper"],
            "mechanism",
        )?;
        let [lower, upper] = [self.growth("tax_lower", "")?, self.growth("tax_upper", "")?];
        let service_time = self.growth("cgroup_cpu", "service")?;
        let services = self.estimates(
            ["cgroup_tax_lower", "cgroup_tax", "cgroup_tax_upper"],
            "service",
        )?;
        for (instance, member) in &mut members {
            let of = |growth: &Growth, key: &str| growth.get(instance)?.get(key).copied();
            let lines = lines.get(instance).cloned().unwrap_or_default();
            let value = lines.values().map(|it| it.value).sum();
            let tax = of(&lower, "")
                .zip(of(&upper, ""))
                .map(|(lower, upper)| Estimate::new(lower, value, upper));
            let line = |(name, line): (String, Estimate<Seconds>)| {
                Some((named::<Mechanism>(&name)?, line.upper_at_most(tax?.upper)))
            };
            member.bill = Bill {
                wall_seconds: covered,
                cpu_seconds: Seconds(of(&busy, "").unwrap_or(0.0)),
                tax_seconds: tax,
                mechanism_seconds: lines.into_iter().filter_map(line).collect(),
                unpriced: std::mem::take(&mut member.bill.unpriced),
            };
            for (name, &tax) in services.get(instance).into_iter().flatten() {
                let cpu_seconds = of(&service_time, name).unwrap_or(0.0);
                let bill = Bill {
                    cpu_seconds: Seconds(cpu_seconds),
                    tax_seconds: Some(tax.upper_at_most(cpu_seconds)),
                    ..Bill::default()
                };
                member.services.insert(name.clone(), bill);
            }
        }
        Ok((members.into_values().collect(), covered))
    }

    fn hosts(&self) -> anyhow::Result<BTreeMap<String, Member>> {
        let modes = format!(
            "group by (instance, mitigation_mode) (last_over_time(mitax_info[{}s]))",
            self.span.as_secs()
        );
        let changed = self.ask(&format!("count by (instance) ({modes}) > 1"))?;
        let changed: BTreeSet<_> = changed.iter().map(|it| it.label("instance")).collect();
        let mut members = BTreeMap::new();
        for info in self.latest("mitax_info")? {
            let mut host = Host {
                kernel: info.label("kernel"),
                cpu_model: info.label("cpu_model"),
                architecture: Architecture::Aarch64,
                ..Host::default()
            };
            host.mitigations.mode = info.label("mitigation_mode");
            let pool = info.metric.get("pool").cloned();
            let member = Member {
                host,
                pool,
                bill: Bill::default(),
                services: BTreeMap::new(),
                price: None,
                has_changed_mode: changed.contains(&info.label("instance")),
            };
            members.insert(info.label("instance"), member);
        }
        let facts = self
            .latest("mitax_mechanism_info")?
            .into_iter()
            .chain(self.latest("mitax_vulnerability_info")?);
        for fact in facts {
            let member = members.get_mut(&fact.label("instance"));
            let Some(Member { host, bill, .. }) =
                member.filter(|it| it.host.mitigations.mode == fact.label("mitigation_mode"))
            else {
                continue;
            };
            if let Some((name, policy)) =
                named(&fact.label("mechanism")).zip(named(&fact.label("policy")))
                && host.mitigations.active(name).is_none()
            {
                host.mitigations.mechanisms.push(ActiveMechanism {
                    name,
                    policy,
                    variant: None,
                });
                bill.unpriced
                    .extend((fact.label("priced") == "false").then_some(name));
            } else if let Some(state) = named(&fact.label("state")) {
                let (name, detail) = (fact.label("vulnerability"), fact.label("detail"));
                // No label gives the architecture, but only x86 has this instruction to guard.
                if detail.contains("swapgs") {
                    host.architecture = Architecture::X86_64;
                }
                let cves = mitax_host::cves(&name)
                    .unwrap_or_default()
                    .iter()
                    .map(|&it| it.to_owned())
                    .collect();
                (host.mitigations.vulnerabilities).push(Vulnerability {
                    name,
                    state,
                    detail,
                    cves,
                    unknown_wording: Vec::new(),
                });
            }
        }
        Ok(members)
    }

    /// A host that has gone has only what it said at some time in the span.
    fn latest(&self, metric: &str) -> anyhow::Result<Vec<Series>> {
        let span = self.span.as_secs();
        self.ask(&format!(
            "{metric} or (last_over_time({metric}[{span}s]) unless on (instance) mitax_info)"
        ))
    }

    /// Bounds that an older daemon did not export are as wide as can be.
    fn estimates(
        &self,
        [lower, value, upper]: [&str; 3],
        label: &str,
    ) -> anyhow::Result<BTreeMap<String, BTreeMap<String, Estimate<Seconds>>>> {
        let [lower, upper] = [self.growth(lower, label)?, self.growth(upper, label)?];
        let mut all = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (instance, values) in self.growth(value, label)? {
            for (key, value) in values {
                let of = |bound: &Growth| bound.get(&instance)?.get(&key).copied();
                let estimate = Estimate::new(
                    of(&lower).unwrap_or(0.0),
                    value,
                    of(&upper).unwrap_or(f64::from(u32::MAX)),
                );
                all.entry(instance.clone())
                    .or_default()
                    .insert(key, estimate);
            }
        }
        Ok(all)
    }

    fn growth(&self, counter: &str, label: &str) -> anyhow::Result<Growth> {
        let span = self.span.as_secs();
        let mut growth = Growth::new();
        let mut each = format!("increase(mitax_{counter}_seconds_total[{span}s])");
        if label == "service" {
            // Pods come and go, so they add up by workload.
            let joined = format!("label_join({each}, 'whole', '/', 'namespace', 'workload')");
            let copied = format!("label_replace({joined}, 'service', '$1', 'cgroup', '(.*)')");
            each = format!("label_replace({copied}, 'service', '$1', 'whole', '/?(.*[^/])')");
        }
        for series in self.ask(&format!("sum by (instance, {label}) ({each})"))? {
            growth
                .entry(series.label("instance"))
                .or_default()
                .insert(series.label(label), series.number());
        }
        Ok(growth)
    }

    fn ask(&self, query: &str) -> anyhow::Result<Vec<Series>> {
        let time = humantime::format_rfc3339_seconds(self.until).to_string();
        let mut response = self
            .server
            .get("/api/v1/query")
            .query_pairs([("query", query), ("time", &time)])
            .call()?;
        let status = response.status();
        if status == StatusCode::UNAUTHORIZED {
            bail!("it wants another --user and --password-file");
        }
        let body = response
            .body_mut()
            .with_config()
            .limit(MOST_MIB << 20)
            .read_to_vec()?;
        let reply: Reply = serde_json::from_slice(&body)
            .map_err(|_| anyhow!("it answers {status}, and not as Prometheus does"))?;
        Ok(reply
            .data
            .with_context(|| format!("it says: {}", reply.error.unwrap_or_default()))?
            .result)
    }
}

/// `None` for a name from a newer mitax.
fn named<Thing: for<'de> Deserialize<'de>>(name: &str) -> Option<Thing> {
    Thing::deserialize(StrDeserializer::<Error>::new(name)).ok()
}
