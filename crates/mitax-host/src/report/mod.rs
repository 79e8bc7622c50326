//! Parses reports that were pasted from other hosts: `lscpu`, `grep .` over the vulnerability
//! files, a scrape or Phoronix's notes.
//!
//! `hosts` splits a paste by host, one reader for each format turns the lines into entries, and
//! `doubts` says what may have been missed.

mod ansible;
mod doubts;
mod entry;
mod error;
mod hosts;
mod json;
mod phoronix;
mod scrape;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use mitax_model::host::Mitigations;

pub use self::doubts::Doubt;
use self::entry::ReportEntry;
pub use self::error::{MAX_BYTES, ReportError};
use crate::facts::{ArmCore, CpuFacts, Facts, Status};
use crate::mode::{self, cves};
use crate::printable;

/// The architectures whose mechanisms mitax knows, as `lscpu` names them.
const ARCHITECTURES: [&str; 4] = ["x86_64", "i686", "aarch64", "arm64"];
const UNKNOWN_MODE: &str = "unknown";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// The host's name, if the report gives one.
    pub instance: Option<String>,
    pub mitigations: Mitigations,
    /// Whether the report shows that the host is a virtual machine.
    pub guest: bool,
    /// The reasons why the report may be incomplete. There are none if all of it was understood.
    pub doubts: Vec<Doubt>,
}

/// Returns a report for each host, and at least one. A host that failed has only a doubt.
pub fn parse(bytes: &[u8]) -> Result<Vec<Report>, ReportError> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(ReportError::TooLarge);
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let is_listing = doubts::is_listing(&text);
    let mut readings = Vec::new();
    for (host, lines) in hosts::split(&text) {
        match entries(&lines) {
            Ok(instances) => {
                for (instance, entries) in instances {
                    let name = instance.or_else(|| host.clone());
                    readings.push((name, report(&entries, is_listing)));
                }
            }
            Err(error) => readings.push((host, Err(error))),
        }
    }
    if readings.iter().all(|(host, _)| host.is_none()) {
        return readings.into_iter().map(|(_, report)| report).collect();
    }
    // A prompt or a title before the first host is no host.
    readings.retain(|it| !matches!(it, (None, Err(ReportError::NoVulnerabilities))));
    let named = |(host, reading): (Option<String>, Result<Report, ReportError>)| {
        let is_unnamed = host.is_none() && reading.is_ok();
        let mut report = reading.unwrap_or_else(|error| Report {
            doubts: vec![Doubt::NoReport(error.to_string())],
            ..Report::default()
        });
        report.doubts.extend(is_unnamed.then_some(Doubt::Unnamed));
        report.instance = host.map(printable);
        report
    };
    Ok(readings.into_iter().map(named).collect())
}

/// Reads one host's lines, in whichever form they have. Only a scrape may name other hosts.
fn entries(lines: &[String]) -> Result<BTreeMap<Option<String>, Vec<ReportEntry>>, ReportError> {
    let mut instances = scrape::entries(lines)?;
    if instances.is_empty() {
        let mut entries = json::entries(&lines.join("\n"))?;
        if entries.is_empty() {
            entries = phoronix::entries(lines).unwrap_or_else(|| text::entries(lines));
        }
        instances.insert(None, entries);
    }
    Ok(instances)
}

fn report(entries: &[ReportEntry], is_listing: bool) -> Result<Report, ReportError> {
    let (statuses, mut unread) = entry::statuses(entries);
    if !statuses.iter().any(|it| cves(&it.name).is_some()) {
        unread.extend(
            statuses
                .iter()
                .map(|it| format!("{}: {}", it.name, it.text)),
        );
        return Err(match doubts::suspect_line(&unread) {
            Some(line) if unread.iter().any(|it| doubts::may_hold_status(it)) => {
                ReportError::UnknownForm(line)
            }
            Some(line) => ReportError::CommandFailed(line),
            None => ReportError::NoVulnerabilities,
        });
    }
    let (statuses, repeated) = deduplicate(statuses)?;
    let cpu = cpu(entries);
    let facts = Facts {
        statuses,
        guest: cpu.has("hypervisor") || value(entries, "Hypervisor vendor").is_some(),
        cpu,
        boot: None,
    };
    let mut mitigations = mode::interpret(&facts);
    let doubts = doubts::find(&facts, &mitigations, &unread, &repeated, is_listing);
    let is_foreign = value(entries, "Architecture")
        .is_some_and(|it| !ARCHITECTURES.contains(&&*it.to_lowercase()));
    // One host's two listings would repeat every name.
    let is_mixed = (1..facts.statuses.len()).contains(&repeated.len());
    // With doubts, finding no mechanism does not show that none runs.
    if is_foreign || is_mixed || mitigations.mechanisms.is_empty() && !doubts.is_empty() {
        mitigations.mechanisms.clear();
        UNKNOWN_MODE.clone_into(&mut mitigations.mode);
    }
    Ok(Report {
        instance: None,
        mitigations,
        guest: facts.guest,
        doubts,
    })
}

/// Returns the statuses sorted by name, and the names that came more than once.
fn deduplicate(statuses: Vec<Status>) -> Result<(Vec<Status>, BTreeSet<String>), ReportError> {
    let (mut by_name, mut repeated) = (BTreeMap::<String, Status>::new(), BTreeSet::new());
    for status in statuses {
        let Some(first) = by_name.get(&status.name) else {
            by_name.insert(status.name.clone(), status);
            continue;
        };
        // One paste may hold a status twice, as `lscpu` and as sysfs spell it.
        if (first.state(), first.clauses()) != (status.state(), status.clauses()) {
            return Err(ReportError::Contradiction {
                name: status.name,
                first: first.text.clone(),
                second: status.text,
            });
        }
        repeated.insert(status.name);
    }
    Ok((by_name.into_values().collect(), repeated))
}

fn cpu(entries: &[ReportEntry]) -> CpuFacts {
    let text = |key| value(entries, key).unwrap_or_default().to_owned();
    let revision = || {
        let stepping = text("Stepping").to_lowercase();
        let (variant, revision) = stepping.strip_prefix('r')?.split_once('p')?;
        Some((variant.parse().ok()?, revision.parse().ok()?))
    };
    CpuFacts {
        vendor: text("Vendor ID"),
        flags: text("Flags"),
        bugs: String::new(),
        // An x86 model name matches no arm64 core, which is all that the rules ask of it.
        arm_core: Some(ArmCore::Named(text("Model name"))),
        revision: revision(),
    }
}

fn value<'a>(entries: &'a [ReportEntry], key: &str) -> Option<&'a str> {
    let entry = entries
        .iter()
        .find(|entry| entry.key.eq_ignore_ascii_case(key))?;
    Some(entry.value.trim())
}
