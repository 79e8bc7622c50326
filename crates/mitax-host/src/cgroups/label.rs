//! Turns the name of a cgroup's directory into a readable label.

use std::collections::HashMap;

use crate::printable;

const CONTAINER_ID_DIGITS: usize = 64;
/// `docker ps` shortens an ID to this many digits.
pub(super) const SHORT_ID_DIGITS: usize = 12;

/// Returns a distinct label for each name. Siblings whose labels would clash keep their full names.
pub(super) fn for_siblings(names: &[&[u8]]) -> Vec<String> {
    let labels: Vec<_> = names.iter().map(|name| readable(name)).collect();
    let mut uses = HashMap::<&str, usize>::new();
    for label in &labels {
        *uses.entry(label).or_default() += 1;
    }
    let distinct = |(name, label): (&&[u8], &String)| match uses[label.as_str()] {
        1 => label.clone(),
        _ => printable(name),
    };
    names.iter().zip(&labels).map(distinct).collect()
}

pub(super) fn short_id(id: &str) -> Option<String> {
    id.get(..SHORT_ID_DIGITS).map(str::to_owned)
}

fn readable(name: &[u8]) -> String {
    let label = unescape_unit(name).unwrap_or_else(|| printable(name));
    shorten_container(&label).unwrap_or(label)
}

/// Undoes systemd's `\xNN`, unless the result would need escaping again or read as a path.
fn unescape_unit(name: &[u8]) -> Option<String> {
    let mut pieces = name.split(|&byte| byte == b'\\');
    let mut bytes = pieces.next()?.to_vec();
    for piece in pieces {
        let (digits, rest) = piece.strip_prefix(b"x")?.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?);
        bytes.extend(rest);
    }
    Some(printable(bytes)).filter(|text| !text.contains(['\\', '/']))
}

/// Every runtime writes `ID` under the cgroupfs driver, or `runtime-ID.scope` under systemd's.
fn shorten_container(label: &str) -> Option<String> {
    let stem = label.strip_suffix(".scope").unwrap_or(label);
    let (runtime, id) = stem.split_at_checked(stem.len().checked_sub(CONTAINER_ID_DIGITS)?)?;
    let is_id = id.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_id && (runtime.is_empty() || runtime.ends_with(['-', ':'])))
        .then(|| format!("{runtime}{}", &id[..SHORT_ID_DIGITS]))
}
