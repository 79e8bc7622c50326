//! Keeps a host's entries in the order in which they ran, and gives each new one its baseline.

use super::Update;
use super::baseline::{baseline_of, baselines};
use crate::analysis::history::Entry;
use crate::cost::Verdict;
use crate::host::Host;

pub const MAX_ENTRIES: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct History {
    /// The entries, in the order in which they last ran.
    pub entries: Vec<Entry>,
}

impl History {
    pub fn current(&mut self) -> Option<&mut Entry> {
        self.entries.last_mut()
    }

    /// Makes `host` the current entry. Returns the ids that were dropped to make room.
    pub fn enter(&mut self, host: &Host, boot_id: &str, now: u64) -> Vec<String> {
        let is_its_own = |entry: &Entry| {
            entry.host.fingerprint == host.fingerprint && !entry.host.has_other_flags_than(host)
        };
        if !self.entries.last().is_some_and(is_its_own) {
            let baseline = self.next_baseline();
            let sequence = self
                .entries
                .last()
                .map_or(0, |last| last.sequence.saturating_add(1));
            let mut entry = match self.entries.iter().rposition(is_its_own) {
                Some(index) => self.entries.remove(index),
                None => self.new_entry(host, sequence),
            };
            entry.take_over(sequence, baseline, now);
            self.entries.push(entry);
        }
        let current = self.current().expect("there is one by now");
        current.resume(host, boot_id, now);
        let current = self.entries.last().expect("there is one by now");
        let needed: Vec<_> = baselines(current, &self.entries)
            .map(|it| it.id.clone())
            .collect();

        let mut dropped = Vec::new();
        while self.entries.len() > MAX_ENTRIES {
            let spare = self.entries.iter().position(|it| !needed.contains(&it.id));
            let spare = spare.filter(|&index| index + 1 < self.entries.len());
            dropped.push(self.entries.remove(spare.unwrap_or(0)).id);
        }
        dropped
    }

    fn new_entry(&self, host: &Host, sequence: u64) -> Entry {
        let mut entry = Entry::new(host.clone());
        if self.entries.iter().any(|other| other.id == entry.id) {
            entry.id = format!("{}-{sequence}", entry.id);
        }
        entry
    }

    /// Returns the last entry if it was judged good, or else its own baseline, so that a second
    /// update does not hide what the first one did.
    fn next_baseline(&self) -> Option<String> {
        let last = self.entries.last()?;
        let update = Update::latest(&self.entries)?;
        let is_judged = last.is_measured() && update.verdict() != Some(Verdict::Measuring);
        if update.is_open() || !is_judged {
            // Not the one that it names, which may be a reference boot that runs again later.
            let baseline = baseline_of(last, &self.entries).map(|it| it.id.clone());
            baseline.or_else(|| last.baseline.clone())
        } else {
            Some(last.id.clone())
        }
    }
}
