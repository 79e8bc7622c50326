//! Decides which of a report's `key: value` pairs are vulnerabilities.

use mitax_model::host::State;

use crate::facts::Status;
use crate::mode::cves;

#[derive(Debug)]
pub(super) struct ReportEntry {
    pub key: String,
    pub value: String,
    /// Whether the entry is under the heading `Vulnerabilities`, or follows that directory's path.
    pub listed: bool,
}

pub(super) fn is_heading(key: &str) -> bool {
    key.eq_ignore_ascii_case("Vulnerabilities")
}

/// Returns the statuses, and the text of every other entry.
pub(super) fn statuses(entries: &[ReportEntry]) -> (Vec<Status>, Vec<String>) {
    // Where known names stand alone, so will the names that came after this release.
    let bare_names = entries
        .iter()
        .any(|entry| !entry.listed && cves(&entry.name()).is_some());
    let (mut statuses, mut unread) = (Vec::new(), Vec::new());
    for entry in entries {
        match entry.status(bare_names) {
            Some(status) => statuses.push(status),
            None if entry.key.is_empty() => unread.push(entry.value.clone()),
            None => unread.push(format!("{}:{}", entry.key, entry.value)),
        }
    }
    (statuses, unread)
}

impl ReportEntry {
    /// Wraps text that a reader could not parse, so that a status in it is still noticed.
    pub fn unread(text: &str) -> Self {
        Self {
            key: String::new(),
            value: text.to_owned(),
            listed: false,
        }
    }

    /// `lscpu` turns `spec_store_bypass` into `Spec store bypass`.
    fn name(&self) -> String {
        let words: Vec<_> = self
            .key
            .trim_start_matches("./")
            .split_whitespace()
            .collect();
        words.join("_").to_lowercase()
    }

    fn status(&self, bare_names: bool) -> Option<Status> {
        let key = self.name();
        let prefixed = key.strip_prefix("vulnerability_");
        let status = Status::new(prefixed.unwrap_or(&key), &self.value);
        let is_file_name = !status.name.is_empty()
            && status
                .name
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
        // Neither `BIOS Vendor ID: Unknown` nor a wrapped line's `BHI: Vulnerable` is a status.
        let as_lscpu_prints = status.state() != State::Unknown && self.value.starts_with("  ");
        let as_grep_prints = !self.key.contains(' ') && self.value.starts_with(char::is_alphabetic);
        let accepted = self.listed
            || cves(&status.name).is_some()
            || prefixed.is_some() && !status.text.is_empty()
            || bare_names && (as_lscpu_prints || as_grep_prints);
        if is_file_name && accepted {
            return Some(status);
        }
        // A translated `lscpu` has another word for `Vulnerability`.
        let (_, name) = key.split_once('_')?;
        (status.has_verdict() && cves(name).is_some()).then(|| Status::new(name, &self.value))
    }
}
