//! Other hosts' reports: `lscpu`, `grep .` over the vulnerability files, a scrape or Phoronix's notes.

mod entry;
mod json;
mod phoronix;
mod scrape;
mod text;

use std::collections::BTreeMap;

use mitax_model::host::Mitigations;

use self::entry::Entry;
use crate::facts::{ArmCore, Cpu, Facts, Status};
use crate::{mode, printable};

/// Enough for the vulnerabilities of 5,000 hosts in one scrape.
pub const MAX_BYTES: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is larger than the limit of {} MiB; split it by host", MAX_BYTES >> 20)]
    TooLarge,
    #[error("it is not valid `lscpu --json` output; save the output again, whole")]
    Json(#[from] serde_json::Error),
    #[error(
        "it has no vulnerability lines; give the output of `lscpu` (util-linux 2.34 or later), \
         `lscpu --json` or `grep . /sys/devices/system/cpu/vulnerabilities/*`, Phoronix's security \
         notes, or a scrape of node_exporter with --collector.cpu_vulnerabilities"
    )]
    NoVulnerabilities,
    #[error("a series of node_cpu_vulnerabilities_info is cut short; save the scrape again, whole")]
    CutSeries,
    #[error("its series have no `mitigation` label, which takes node_exporter 1.8 or later")]
    NoWording,
    #[error(
        "it says both \"{}\" and \"{}\" of {name}; give the report of one boot of one host",
        printable(first),
        printable(second)
    )]
    Contradiction {
        name: String,
        first: String,
        second: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// Where the report names its host.
    pub instance: Option<String>,
    pub mitigations: Mitigations,
    /// Whether the report shows that the host is a virtual machine.
    pub guest: bool,
}

/// One for each host, and at least one.
pub fn parse(bytes: &[u8]) -> Result<Vec<Report>, Error> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let mut hosts = scrape::entries(&text)?;
    if hosts.is_empty() {
        let entries = match json::start(&text) {
            Some(document) => json::entries(document)?,
            None => phoronix::entries(&text).unwrap_or_else(|| text::entries(&text)),
        };
        hosts.insert(None, entries);
    }
    (hosts
        .into_iter()
        .map(|(instance, entries)| report(instance, &entries)))
    .collect()
}

fn report(instance: Option<String>, entries: &[Entry]) -> Result<Report, Error> {
    let cpu = cpu(entries);
    let facts = Facts {
        statuses: statuses(entries)?,
        guest: cpu.has("hypervisor") || value(entries, "Hypervisor vendor").is_some(),
        cpu,
        boot: None,
    };
    Ok(Report {
        instance: instance.map(printable),
        mitigations: mode::interpret(&facts),
        guest: facts.guest,
    })
}

fn statuses(entries: &[Entry]) -> Result<Vec<Status>, Error> {
    let mut by_name = BTreeMap::<String, Status>::new();
    for status in entry::statuses(entries) {
        let first = by_name
            .entry(status.name.clone())
            .or_insert_with(|| status.clone());
        // One paste may hold a status twice, as `lscpu` and as sysfs spell it.
        if (first.state(), first.clauses()) != (status.state(), status.clauses()) {
            return Err(Error::Contradiction {
                name: status.name,
                first: first.text.clone(),
                second: status.text,
            });
        }
    }
    if by_name.is_empty() {
        return Err(Error::NoVulnerabilities);
    }
    Ok(by_name.into_values().collect())
}

fn cpu(entries: &[Entry]) -> Cpu {
    let text = |key| value(entries, key).unwrap_or_default().to_owned();
    let revision = || {
        let stepping = text("Stepping").to_lowercase();
        let (variant, revision) = stepping.strip_prefix('r')?.split_once('p')?;
        Some((variant.parse().ok()?, revision.parse().ok()?))
    };
    Cpu {
        vendor: text("Vendor ID"),
        flags: text("Flags"),
        bugs: String::new(),
        // An x86 model name matches no arm64 core, which is all that the rules ask of it.
        arm_core: Some(ArmCore::Named(text("Model name"))),
        revision: revision(),
    }
}

fn value<'a>(entries: &'a [Entry], key: &str) -> Option<&'a str> {
    let entry = entries
        .iter()
        .find(|entry| entry.key.eq_ignore_ascii_case(key))?;
    Some(entry.value.trim())
}
