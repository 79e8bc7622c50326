//! Reads what each host said of itself at its last scrape.

use std::collections::{BTreeMap, BTreeSet};

use mitax_model::analysis::fleet::Member;
use mitax_model::host::{Architecture, Host, Vulnerability};
use mitax_model::mechanism::ActiveMechanism;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::prometheus::{Labels, Prometheus, label, matchers};
use super::targets::Target;
use super::timeline::whole_seconds;

const METRICS: &str = "mitax_info|mitax_mechanism_info|mitax_vulnerability_info";
/// Hosts whose last scrapes fall in one period of this many seconds share a query.
const PERIOD_SECONDS: u64 = 300;

/// Returns a member with no bill yet for each target, in their order.
pub fn read(
    prometheus: &Prometheus,
    targets: &[&Target],
    until: u64,
) -> anyhow::Result<Vec<Member>> {
    let period_end = |target: &Target| {
        let age = until.saturating_sub(whole_seconds(target.last_scrape().ceil()));
        until - age / PERIOD_SECONDS * PERIOD_SECONDS
    };
    let mut periods = BTreeMap::<_, BTreeSet<_>>::new();
    for target in targets {
        let instances = periods.entry(period_end(target)).or_default();
        instances.insert(label(&target.labels, "instance"));
    }
    let mut facts = BTreeMap::<_, Vec<_>>::new();
    for (end, instances) in periods {
        for matcher in matchers(instances) {
            let query = format!("{{__name__=~'{METRICS}', {matcher}}}[{PERIOD_SECONDS}s]");
            for series in prometheus.ask(&query, end)? {
                let key = (end, label(&series.labels, "instance").to_owned());
                let time = series.samples.last().map_or(0.0, |it| it.0);
                facts.entry(key).or_default().push((time, series.labels));
            }
        }
    }
    let latest = |target: &&Target| {
        let key = (period_end(target), label(&target.labels, "instance").into());
        let own = facts
            .get(&key)
            .into_iter()
            .flatten()
            .filter(|(time, labels)| {
                let has = |(name, value): (&String, &String)| label(labels, name) == value;
                *time >= target.last_scrape() && target.labels.iter().all(has)
            });
        member(own.map(|(_, labels)| labels))
    };
    Ok(targets.iter().map(latest).collect())
}

fn member<'a>(facts: impl Iterator<Item = &'a Labels>) -> Member {
    let (mut member, mut architecture) = (Member::default(), None);
    let (host, bill) = (&mut member.host, &mut member.bill);
    for fact in facts {
        let text = |name| label(fact, name).to_owned();
        if label(fact, "__name__") == "mitax_info" {
            (host.kernel, host.cpu_model) = (text("kernel"), text("cpu_model"));
            host.microcode = fact.get("microcode").cloned();
            host.smt = fact.get("smt").cloned();
            host.hypervisor = fact.get("hypervisor").cloned();
            host.mitigations.mode = text("mitigation_mode");
            member.pool = fact.get("pool").cloned();
            architecture = named(&text("architecture"));
        } else if let Some((name, policy)) = named(&text("mechanism")).zip(named(&text("policy"))) {
            host.mitigations.mechanisms.push(ActiveMechanism {
                name,
                policy,
                variant: None,
            });
            bill.unpriced
                .extend((text("priced") == "false").then_some(name));
        } else if let Some(state) = named(&text("state")) {
            let name = text("vulnerability");
            let cves = mitax_host::cves(&name).unwrap_or_default();
            host.mitigations.vulnerabilities.push(Vulnerability {
                name,
                state,
                detail: text("detail"),
                cves: cves.iter().map(|&it| it.to_owned()).collect(),
                unknown_wording: Vec::new(),
            });
        }
    }
    let architecture = architecture.or_else(|| implied_by(host));
    host.architecture = architecture.unwrap_or_default();
    member.has_known_architecture = architecture.is_some();
    member
}

/// Infers the architecture, which older daemons do not export, from the wording for Spectre v1.
fn implied_by(host: &Host) -> Option<Architecture> {
    let spectre_v1 = host
        .mitigations
        .vulnerabilities
        .iter()
        .find(|it| it.name == "spectre_v1")?;
    match spectre_v1.detail.as_str() {
        // x86 said this too before Linux 5.3, but only x86 reports its microcode.
        "__user pointer sanitization" => host.microcode.is_none().then_some(Architecture::Aarch64),
        detail => detail.contains("swapgs").then_some(Architecture::X86_64),
    }
}

/// Parses a label's value, and returns `None` for a name from a newer mitax.
pub fn named<Thing: for<'de> Deserialize<'de>>(name: &str) -> Option<Thing> {
    Thing::deserialize(StrDeserializer::<Error>::new(name)).ok()
}
