//! Finds the earlier entry that each entry of the history is measured against.

use crate::analysis::history::Entry;
use crate::stats::Seconds;

/// A cost that a host has run with for this long is its new baseline.
const ACCEPTED_AFTER: Seconds = Seconds(7.0 * 24.0 * 3600.0);

/// Returns the entry that `entry` is measured against.
pub fn baseline_of<'a>(entry: &'a Entry, entries: &'a [Entry]) -> Option<&'a Entry> {
    baselines(entry, entries).find(|old| can_be_baseline(old, entry))
}

/// Follows the chain of baselines from `entry`, up to and including the first that can serve.
pub fn baselines<'a>(entry: &'a Entry, entries: &'a [Entry]) -> impl Iterator<Item = &'a Entry> {
    let named_by = |it: &Entry| {
        entries
            .iter()
            .find(|old| it.baseline.as_ref() == Some(&old.id))
    };
    let next = move |old: &&Entry| named_by(old).filter(|_| !can_be_baseline(old, entry));
    std::iter::successors(named_by(entry), next).take(entries.len())
}

/// A `mitigations=off` boot is usually made only to take a reference, so it counts only once
/// accepted.
fn can_be_baseline(old: &Entry, new: &Entry) -> bool {
    !old.host.booted_unmitigated || new.host.booted_unmitigated || is_accepted(old)
}

pub fn is_accepted(entry: &Entry) -> bool {
    entry.accepted || entry.seconds_since_start >= ACCEPTED_AFTER
}
