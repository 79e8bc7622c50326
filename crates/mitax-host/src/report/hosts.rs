//! Splits a paste into each host's lines.
//!
//! A layout that is not known here stays in one piece, where `doubts` finds the repeated names.

use std::collections::BTreeSet;

use anstream::adapter::strip_str;

use super::ansible::{self, Hosts};
use super::doubts::may_hold_status;
use super::entry::is_heading;
use super::scrape;
use super::text::indent;
use crate::facts::Status;
use crate::mode::{FILES, cves};

/// Scripts frame a host's name with these, as in `=== web1 ===`.
const FRAME: [char; 6] = ['=', '-', '#', '*', '<', '>'];

pub(super) fn split(text: &str) -> Hosts {
    let lines: Vec<_> = text
        .split(['\n', '\r'])
        .map(unquoted)
        .filter(|line| !line.trim().is_empty())
        .collect();
    ansible::split(&lines)
        .or_else(|| by_prefix(&lines))
        .or_else(|| by_heading(&lines))
        .unwrap_or_else(|| Hosts::from([(None, lines)]))
}

/// Removes colours, mail's quotation marks and the line numbers of `cat -n` and `grep -n`.
fn unquoted(line: &str) -> String {
    // Colours go line by line, so that a broken code swallows no other line.
    let line = if line.contains(|it| it < ' ') {
        strip_str(line).to_string()
    } else {
        line.to_owned()
    };
    let mut rest = line.as_str();
    while let Some(quoted) = rest.trim_start().strip_prefix('>') {
        rest = quoted.strip_prefix(' ').unwrap_or(quoted);
    }
    match rest.trim_start().split_once(['\t', ':']) {
        // `srun --label` prints `0: `, which names a host.
        Some((number, text)) if number.parse::<u32>().is_ok() && prefix(rest).is_none() => text,
        _ => rest,
    }
    .to_owned()
}

/// `pdsh` and `clush` put `web1: ` before each line, and interleave the hosts.
fn by_prefix(lines: &[String]) -> Option<Hosts> {
    let prefixed = lines.iter().filter_map(|line| prefix(line));
    let reporting: Vec<_> = prefixed.filter(|(_, rest)| starts_report(rest)).collect();
    // One such line may be a title before Phoronix's notes.
    if reporting.len() < 2 {
        return None;
    }
    let reporting: BTreeSet<_> = reporting.into_iter().map(|(name, _)| name).collect();
    let (mut hosts, mut host) = (Hosts::new(), None);
    for line in lines {
        // Any other line is the wrapped end of the one before it.
        let own =
            prefix(line).filter(|(name, _)| reporting.contains(name) || !may_hold_status(line));
        let text = own.map_or(line.as_str(), |(name, rest)| {
            host = Some(name.to_owned());
            rest
        });
        hosts.entry(host.clone()).or_default().push(text.to_owned());
    }
    Some(hosts)
}

fn prefix(line: &str) -> Option<(&str, &str)> {
    let mut parts = line.trim_start().split_once(": ")?;
    // The tools sign their own complaints, as in `clush: web2: exited with exit code 255`.
    if parts.0 == "clush" || parts.0.starts_with("pdsh@") {
        parts = parts.1.split_once(": ").unwrap_or(parts);
    }
    is_host_name(parts.0).then_some(parts)
}

fn starts_report(line: &str) -> bool {
    let is_status = |(key, value): (&str, &str)| {
        let key = key.to_lowercase().replace(' ', "_");
        FILES.iter().any(|file| key.ends_with(file.name)) && Status::new(&key, value).has_verdict()
    };
    line.split_once(':').is_some_and(is_status)
        || line.contains("\"lscpu\"")
        || line.starts_with(scrape::METRIC)
}

/// parallel-ssh, `dshbak`, Salt and shell loops name each host on a line above its output.
fn by_heading(lines: &[String]) -> Option<Hosts> {
    let margin = lines.iter().map(|line| indent(line)).min()?;
    let (mut hosts, mut host, mut follows_rule) = (Hosts::new(), None, false);
    for line in lines {
        let titled = || Some((title(line, follows_rule)?, "")).filter(|_| indent(line) == margin);
        let heading = parallel_ssh(line).or_else(titled);
        let text = heading.map_or(line.as_str(), |(name, outcome)| {
            host = Some(name.to_owned());
            outcome
        });
        hosts.entry(host.clone()).or_default().push(text.to_owned());
        follows_rule = line.trim().chars().all(|it| FRAME.contains(&it));
    }
    // A single heading may be any title.
    (hosts.keys().flatten().count() > 1).then_some(hosts)
}

/// Returns the host and the outcome of `[2] 10:00:01 [FAILURE] web2 Exited with error code 255`.
fn parallel_ssh(line: &str) -> Option<(&str, &str)> {
    let (_, rest) = line
        .split_once(" [SUCCESS] ")
        .or_else(|| line.split_once(" [FAILURE] "))?;
    Some(rest.split_once(' ').unwrap_or((rest, "")))
}

fn title(line: &str, follows_rule: bool) -> Option<&str> {
    let line = line.trim();
    let text = line.trim_matches(|it| FRAME.contains(&it) || it == ' ' || it == ':');
    let name = match text.split_once(' ') {
        Some(("Host" | "Host:" | "host" | "host:", name)) => name,
        // `clush -b` counts the hosts that gave the same output.
        Some((name, count)) if follows_rule && count.starts_with('(') => name,
        _ => text,
    };
    let is_framed = follows_rule || line.starts_with(FRAME) && line.ends_with(FRAME);
    // A plain word is more often a title, such as `NUMA:`.
    let is_no_word = name.contains(|it: char| it.is_ascii_digit() || ".-".contains(it));
    ((is_framed || is_no_word) && is_host_name(name)).then_some(name)
}

/// A range such as `web[1-3,7]` counts as one name.
fn is_host_name(name: &str) -> bool {
    let is_allowed = |it: char| it.is_alphanumeric() || ".-_@[],".contains(it);
    name.starts_with(char::is_alphanumeric)
        && name.ends_with(|it: char| it.is_alphanumeric() || it == ']')
        && name.chars().all(is_allowed)
        && cves(&name.to_lowercase()).is_none()
        && !is_heading(name)
        && !may_hold_status(name)
}
