//! Names pods from the kubelet's symlinks to container logs. The links alone identify them, so
//! mitax needs no token, no socket and no access to the logs.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use mitax_model::tax::Identity;

use crate::cgroups::label::short_id;
use crate::printable;

/// Kubernetes ends a generated name with five random letters from this alphabet.
const RANDOM_LETTERS: &str = "bcdfghjklmnpqrstvwxz2456789";
/// A `ReplicaSet`'s hash is a decimal number written in this alphabet.
const HASH_LETTERS: &str = "456789bcdf";
/// A longer name is cut before its random letters, and loses the dash.
const MAX_GENERATED_NAME_LENGTH: usize = 63;

pub fn pod_uid(service: &str) -> Option<&str> {
    service.strip_prefix("/kubepods/pod-")?.split('/').next()
}

/// Returns the identities, keyed both by pod UID and by container ID.
pub fn read(links: &Path) -> io::Result<BTreeMap<String, Identity>> {
    let mut found = BTreeMap::new();
    for link in fs::read_dir(links)? {
        found.extend(identities(&link?.path()).into_iter().flatten());
    }
    if found.is_empty() {
        return Err(io::Error::other("it has no link to a container's log"));
    }
    Ok(found)
}

/// Parses a link from `POD_NAMESPACE_CONTAINER-ID.log` to `NAMESPACE_POD_UID/CONTAINER/0.log`.
fn identities(link: &Path) -> Option<Vec<(String, Identity)>> {
    let target = fs::read_link(link).ok()?;
    let mut levels = target
        .iter()
        .rev()
        .skip(1)
        .map(|it| printable(it.as_encoded_bytes()));
    let (container, directory) = (levels.next()?, levels.next()?);
    let (namespace, rest) = directory.split_once('_')?;
    let (name, uid) = rest.rsplit_once('_')?;
    let pod = Identity {
        namespace: Some(namespace.to_owned()),
        workload: Some(workload(name).to_owned()),
        pod: Some(name.to_owned()),
        ..Identity::default()
    };
    let id = short_id(link.file_stem()?.to_string_lossy().rsplit('-').next()?);
    let container = Identity {
        container: Some(container),
        ..pod.clone()
    };
    let mut found = vec![(uid.to_owned(), pod)];
    found.extend(id.map(|id| (id, container)));
    Some(found)
}

/// Returns the pod's name without the suffixes that its controllers added.
fn workload(pod: &str) -> &str {
    const DIGITS: &str = "0123456789";
    let without = |name, letters: &str, lengths: std::ops::RangeInclusive<usize>| {
        let (rest, last) = str::rsplit_once(name, '-')?;
        let fits = lengths.contains(&last.len()) && last.chars().all(|it| letters.contains(it));
        (fits && !rest.is_empty()).then_some(rest)
    };
    if let Some(owner) = without(pod, RANDOM_LETTERS, 5..=5) {
        // The name of a CronJob's job ends in its scheduled time, in minutes.
        return without(owner, HASH_LETTERS, 6..=10)
            .or_else(|| without(owner, DIGITS, 8..=8))
            .unwrap_or(owner);
    }
    let truncated =
        (pod.len() == MAX_GENERATED_NAME_LENGTH).then(|| pod.get(..MAX_GENERATED_NAME_LENGTH - 5));
    match truncated.flatten() {
        Some(owner) => without(owner, HASH_LETTERS, 0..=10).unwrap_or(owner),
        None => without(pod, DIGITS, 1..=4).unwrap_or(pod),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_loses_what_each_kind_of_controller_adds() {
        let long = "a".repeat(52);
        for (pod, expected) in [
            ("web-5d9f8c7b6-x2x7q", "web"),
            ("node-exporter-7tq4z", "node-exporter"),
            ("backup-29512345-m8k2p", "backup"),
            ("pg-16-0", "pg-16"),
            ("redis-cache", "redis-cache"),
            ("api-v2-9xk4m", "api-v2"),
            ("-x2x7q", "-x2x7q"),
            (&format!("{long}-5d9f8x2x7q"), &long),
        ] {
            assert_eq!(workload(pod), expected);
        }
    }
}
