//! The `key: value` pairs of a report, and which of them are vulnerabilities.

use mitax_model::host::State;

use crate::facts::Status;
use crate::mode::cves;

#[derive(Debug)]
pub(super) struct Entry {
    pub key: String,
    pub value: String,
    /// Under the heading `Vulnerabilities`, or after that directory's path.
    pub listed: bool,
}

pub(super) fn is_heading(key: &str) -> bool {
    key.eq_ignore_ascii_case("Vulnerabilities")
}

pub(super) fn statuses(entries: &[Entry]) -> Vec<Status> {
    // Where known names stand alone, so will the names that came after this release.
    let bare_names = entries
        .iter()
        .any(|entry| !entry.listed && cves(&entry.name()).is_some());
    entries
        .iter()
        .filter_map(|entry| entry.status(bare_names))
        .collect()
}

impl Entry {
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
        // `BIOS Vendor ID: Unknown` is no status.
        let has_verdict = status.state() != State::Unknown;
        let as_grep_prints = !self.key.contains(' ') && self.value.starts_with(char::is_alphabetic);
        let accepted = self.listed
            || cves(&status.name).is_some()
            || prefixed.is_some() && !status.text.is_empty()
            || bare_names && (has_verdict || as_grep_prints);
        if is_file_name && accepted {
            return Some(status);
        }
        // A translated `lscpu` has another word for `Vulnerability`.
        let (_, name) = key.split_once('_')?;
        (status.has_verdict() && cves(name).is_some()).then(|| Status::new(name, &self.value))
    }
}
