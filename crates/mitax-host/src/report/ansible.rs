//! Splits the output of `ansible`, with or without `-o`, and of `ansible-playbook` by host.

use serde_json::Value;

/// Each host's lines. Those that belong to no named host are under `None`.
pub(super) type Hosts = std::collections::BTreeMap<Option<String>, Vec<String>>;

const OUTCOMES: [&str; 5] = ["CHANGED", "SUCCESS", "FAILED", "UNREACHABLE", "SKIPPED"];
const PLAYBOOK_OUTCOMES: [&str; 5] = ["ok", "changed", "fatal", "failed", "skipping"];
const BANNERS: [&str; 3] = ["PLAY [", "TASK [", "PLAY RECAP"];

/// Returns `None` if no line is one of Ansible's results.
pub(super) fn split(lines: &[String]) -> Option<Hosts> {
    let mut results = vec![(None, String::new())];
    for line in lines {
        let text = line.trim_start();
        if let Some((name, rest)) = ad_hoc(text).or_else(|| task(text)).or_else(|| recap(text)) {
            results.push((Some(name.to_owned()), rest + "\n"));
        } else if !BANNERS.iter().any(|banner| text.starts_with(banner)) {
            results.last_mut()?.1.extend([line, "\n"]);
        }
    }
    if results.len() == 1 {
        return None;
    }
    let mut hosts = Hosts::new();
    for (host, result) in results {
        let text = decoded(&result).unwrap_or(result);
        let lines = text.lines().map(str::to_owned);
        hosts.entry(host).or_default().extend(lines);
    }
    Some(hosts)
}

/// Reads `web1 | CHANGED | rc=0 >>`. With `-o`, the output follows with its line ends escaped.
fn ad_hoc(line: &str) -> Option<(&str, String)> {
    let (name, rest) = line.split_once(" | ")?;
    if name.contains(' ') || !OUTCOMES.iter().any(|outcome| rest.starts_with(outcome)) {
        return None;
    }
    let Some((outcome, output)) = rest.split_once(" (stdout) ") else {
        return Some((name, rest.to_owned()));
    };
    let output = output.replace("\\r", "").replace("\\n", "\n");
    let output = output.replace(" (stderr) ", "\n");
    Some((name, format!("{outcome}\n{output}")))
}

/// Reads `ok: [web1] => {`.
fn task(line: &str) -> Option<(&str, String)> {
    let (outcome, rest) = line.split_once(": [")?;
    let (name, rest) = rest.split_once(']')?;
    PLAYBOOK_OUTCOMES
        .contains(&outcome)
        .then(|| (name, format!("{outcome}{rest}")))
}

/// Reads `web1 : ok=2 changed=1 unreachable=0 failed=0`, and keeps the counts that are not zero.
fn recap(line: &str) -> Option<(&str, String)> {
    let (name, counts) = line.split_once(" : ok=")?;
    let counts = counts.split_whitespace().filter(|it| !it.ends_with("=0"));
    Some((name.trim(), counts.collect::<Vec<_>>().join(" ")))
}

/// Replaces the JSON after `=>` with the lines of its strings.
fn decoded(result: &str) -> Option<String> {
    let (outcome, json) = result.split_at(result.find("=> {")?);
    let json = json.strip_prefix("=>")?;
    let mut values = serde_json::Deserializer::from_str(json).into_iter();
    let text = strings(&values.next()?.ok()?);
    let rest = &json[values.byte_offset()..];
    Some(format!("{outcome}\n{text}{rest}"))
}

fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings).collect(),
        Value::Object(fields) => {
            // `stdout_lines` repeats `stdout`.
            let is_copy = |key: &str| {
                key.strip_suffix("_lines")
                    .is_some_and(|original| fields.contains_key(original))
            };
            let originals = fields.iter().filter(|(key, _)| !is_copy(key));
            originals.map(|(_, value)| strings(value)).collect()
        }
        _ => String::new(),
    }
}
