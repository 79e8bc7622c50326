//! Reads a scrape of `node_exporter`, or the series that Prometheus has of it for many hosts.

use std::collections::{BTreeMap, BTreeSet};

use super::doubts::{is_suspect, may_hold_status};
use super::entry::ReportEntry;
use super::error::ReportError;
use crate::facts::Status;

pub(super) const METRIC: &str = "node_cpu_vulnerabilities_info{";

/// Returns the entries by `instance` label, if any. The map is empty if the text is not a scrape.
pub(super) fn entries(
    lines: &[String],
) -> Result<BTreeMap<Option<String>, Vec<ReportEntry>>, ReportError> {
    let mut hosts = BTreeMap::<_, Vec<_>>::new();
    let (mut unread, mut seen) = (Vec::new(), BTreeSet::new());
    for line in lines.iter().map(|line| line.trim()) {
        let Some(rest) = line.strip_prefix(METRIC) else {
            if !hosts.is_empty() && METRIC.starts_with(line) && !line.is_empty() {
                return Err(ReportError::CutSeries);
            }
            if line.contains("codename=\"") && line.contains("state=")
                || !is_other_metric(line) && is_suspect(line)
            {
                unread.push(ReportEntry::unread(line));
            }
            continue;
        };
        let (mut labels, sample) = labels(rest).ok_or(ReportError::CutSeries)?;
        if may_hold_status(sample) {
            unread.push(ReportEntry::unread(sample));
        }
        let mut take = |name| labels.remove(name);
        let (key, state) = take("codename")
            .zip(take("state"))
            .ok_or(ReportError::CutSeries)?;
        // Prometheus drops an empty label.
        let detail = take("mitigation").unwrap_or_default();
        if state == "mitigation" && detail.is_empty() {
            return Err(ReportError::NoWording);
        }
        // The exporter passes on whole what it cannot split, such as "KVM: Mitigation: VMX disabled".
        let is_whole = state == "unknown" && Status::new(&key, &detail).has_verdict();
        let value = if is_whole {
            detail
        } else {
            format!("{state}: {detail}")
        };
        let entry = ReportEntry {
            key,
            value,
            listed: true,
        };
        let instance = take("instance");
        // Two jobs may scrape one instance.
        if instance.is_none()
            || seen.insert((instance.clone(), entry.key.clone(), entry.value.clone()))
        {
            hosts.entry(instance).or_default().push(entry);
        }
    }
    if !hosts.is_empty() && !unread.is_empty() {
        hosts.entry(None).or_default().extend(unread);
    }
    Ok(hosts)
}

/// Other metrics have words such as `error` in their names and help.
fn is_other_metric(line: &str) -> bool {
    let name = line.split(['{', ' ']).next().unwrap_or_default();
    let is_name = name.contains('_') && name.chars().all(|it| it.is_alphanumeric() || it == '_');
    let ends_in_number = line
        .rsplit(' ')
        .next()
        .is_some_and(|it| it.parse::<f64>().is_ok());
    is_name && ends_in_number || line.starts_with("# HELP ") || line.starts_with("# TYPE ")
}

/// Returns the labels, and the text after them.
fn labels(mut rest: &str) -> Option<(BTreeMap<&str, String>, &str)> {
    let mut labels = BTreeMap::new();
    while !rest.starts_with('}') {
        let (name, quoted) = rest.split_once('=')?;
        // Prometheus escapes a value as JSON does.
        let mut values = serde_json::Deserializer::from_str(quoted).into_iter::<String>();
        labels.insert(name.trim(), values.next()?.ok()?);
        rest = quoted[values.byte_offset()..].trim_start_matches([',', ' ']);
    }
    Some((labels, rest))
}
