//! What `node_exporter` serves, or what Prometheus has of it for many hosts.

use std::collections::BTreeMap;

use super::entry::Entry;
use crate::facts::Status;

const METRIC: &str = "node_cpu_vulnerabilities_info{";

/// By `instance`, where the series have that label. Empty if the text is no scrape.
pub(super) fn entries(text: &str) -> Result<BTreeMap<Option<String>, Vec<Entry>>, super::Error> {
    let mut hosts = BTreeMap::<_, Vec<_>>::new();
    for line in text.split(['\n', '\r']) {
        let Some(rest) = line.trim_start().strip_prefix(METRIC) else {
            continue;
        };
        let mut labels = labels(rest).ok_or(super::Error::CutSeries)?;
        let mut take = |name| labels.remove(name);
        let (key, state) = (take("codename").zip(take("state"))).ok_or(super::Error::CutSeries)?;
        // Prometheus drops an empty label.
        let detail = take("mitigation").unwrap_or_default();
        if state == "mitigation" && detail.is_empty() {
            return Err(super::Error::NoWording);
        }
        // The exporter passes on whole what it cannot split, such as "KVM: Mitigation: VMX disabled".
        let is_whole = state == "unknown" && Status::new(&key, &detail).has_verdict();
        let value = if is_whole {
            detail
        } else {
            format!("{state}: {detail}")
        };
        hosts.entry(take("instance")).or_default().push(Entry {
            key,
            value,
            listed: true,
        });
    }
    Ok(hosts)
}

fn labels(mut rest: &str) -> Option<BTreeMap<&str, String>> {
    let mut labels = BTreeMap::new();
    while !rest.starts_with('}') {
        let (name, quoted) = rest.split_once('=')?;
        // Prometheus escapes a value as JSON does.
        let mut values = serde_json::Deserializer::from_str(quoted).into_iter::<String>();
        labels.insert(name.trim(), values.next()?.ok()?);
        rest = quoted[values.byte_offset()..].trim_start_matches([',', ' ']);
    }
    Some(labels)
}
