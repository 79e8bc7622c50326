//! Finds signs that a report was not read completely. Any one of them rules out a clean verdict.
//!
//! They do not depend on the report's format, so they also hold for formats that no reader knows.

use std::collections::BTreeSet;

use mitax_model::host::{Mitigations, State};

use crate::facts::{Facts, Status};
use crate::mode::FILES;
use crate::printable;

/// Every status has one of these words, and so does the wrapped end of one that admits a gap.
const STATUS_WORDS: [&str; 8] = [
    "vulnerable",
    "not affected",
    "mitigation:",
    "mitigation;",
    "mitigation of",
    "no microcode",
    "not bhb",
    "codename=",
];
/// Shells, `ssh` and the tools around it say these when a host or a file gave no answer.
const FAILURE_WORDS: [&str; 17] = [
    "cannot ",
    "connection closed",
    "connection reset",
    "could not",
    "denied",
    "did not return",
    "error",
    "exited with",
    "failed",
    "no route",
    "no such",
    "not found",
    "refused",
    "timed out",
    "timeout",
    "truncated",
    "unreachable",
];
const DIRECTORY: &str = "/sys/devices/system/cpu/vulnerabilities/";
const MAX_QUOTED_CHARACTERS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    #[error("the line \"{0}\" was not understood")]
    Unread(String),
    #[error("{0} is given more than once, so this may be several hosts; give each its own file")]
    Repeated(String),
    #[error("the status of {0} is cut short or runs into another")]
    Broken(String),
    #[error("the report is cut short or filtered, since it lacks {}", .0.join(", "))]
    Missing(Vec<&'static str>),
    #[error("the wording \"{clause}\" of {name} is unknown")]
    Wording { name: String, clause: String },
    #[error("these statuses name no host, although others do")]
    Unnamed,
    /// The host is named, but none of its statuses could be read.
    #[error("{0}")]
    NoReport(String),
}

/// Returns the first doubt of each kind.
pub(super) fn find(
    facts: &Facts,
    found: &Mitigations,
    unread: &[String],
    repeated: &BTreeSet<String>,
    is_listing: bool,
) -> Vec<Doubt> {
    let broken = facts.statuses.iter().find(|it| is_broken(it, facts));
    let missing = missing_files(facts);
    let wording = found.vulnerabilities.iter().find_map(|it| {
        Some(Doubt::Wording {
            clause: quoted(it.unknown_wording.first()?),
            name: it.name.clone(),
        })
    });
    let doubts = [
        suspect_line(unread).map(Doubt::Unread),
        repeated.first().cloned().map(Doubt::Repeated),
        broken.map(|it| Doubt::Broken(it.name.clone())),
        (is_listing && !missing.is_empty()).then_some(Doubt::Missing(missing)),
        wording,
    ];
    doubts.into_iter().flatten().collect()
}

/// Returns the first of the unread lines that matters, ready to be shown.
pub(super) fn suspect_line(unread: &[String]) -> Option<String> {
    let cut = || unread.last().filter(|line| is_start_of_status(line));
    let suspect = unread.iter().find(|line| is_suspect(line)).or_else(cut);
    suspect.map(|line| quoted(line))
}

pub(super) fn is_suspect(line: &str) -> bool {
    let lower = line.to_lowercase();
    may_hold_status(line) || FAILURE_WORDS.iter().any(|word| lower.contains(word))
}

pub(super) fn may_hold_status(line: &str) -> bool {
    let line = line.to_lowercase();
    // The command that made the report has `vulnerabilities/*`.
    let mut after_directory = line.split("vulnerabilities/").skip(1);
    STATUS_WORDS.iter().any(|word| line.contains(word))
        || after_directory.any(|rest| rest.starts_with(char::is_alphanumeric))
}

/// Whether the line looks like a status that was truncated before its colon.
fn is_start_of_status(line: &str) -> bool {
    let line = line.trim().to_lowercase().replace(' ', "_");
    let starts = |name| ["", "./", DIRECTORY, "vulnerability_"].map(|it| format!("{it}{name}"));
    let mut starts = FILES.iter().flat_map(|file| starts(file.name));
    !line.is_empty() && starts.any(|start| start.starts_with(&line))
}

fn is_broken(status: &Status, facts: &Facts) -> bool {
    let text = status.text.to_lowercase().replace(' ', "_");
    let runs_on = text.contains("vulnerabilit")
        || FILES
            .iter()
            .any(|file| text.contains(&format!("{}:", file.name)));
    let is_cut = !text.ends_with(|it: char| it.is_alphanumeric() || it == ')')
        || lacks_last_clause(status, facts);
    runs_on
        || match status.state() {
            State::Mitigated => is_cut,
            State::NotAffected => !status.detail().is_empty(),
            State::Vulnerable | State::Unknown => false,
        }
}

/// The kernel puts a mitigation's gaps last, where a narrow window cuts them off.
fn lacks_last_clause(status: &Status, facts: &Facts) -> bool {
    let detail = status.detail().to_lowercase();
    let has = |word| detail.contains(word);
    match status.name.as_str() {
        _ if detail.is_empty() => true,
        "mds" | "mmio_stale_data" | "tsx_async_abort" => has("buffers") && !has("smt"),
        "l1tf" => has("flushes") && !has("smt"),
        "retbleed" => has("untrained") && !has("smt"),
        // On x86, the semicolons came with the clause on BHI, and the file for ITS a year later.
        "spectre_v2" => {
            let knows_bhi = ["; ibpb", "; stibp", "; pbrsb"].into_iter().any(has)
                || facts.status("indirect_target_selection").is_some();
            knows_bhi && (has("ibrs") || has("retpoline")) && !has("bhi")
        }
        _ => false,
    }
}

/// Whether the paste is meant to have every file. A cut leaves one end of the sorted listing, so
/// a paste with neither end has the few files that its user chose.
pub(super) fn is_listing(paste: &str) -> bool {
    let paste = paste.to_lowercase().replace(' ', "_");
    let mut names = FILES.iter().map(|file| file.name);
    paste.contains("architecture:")
        || names.any(|name| (name <= "l1tf" || name >= "tsx_async_abort") && paste.contains(name))
}

/// Returns the files that the host's kernel must have, and that the report lacks.
fn missing_files(facts: &Facts) -> Vec<&'static str> {
    let (present, absent): (Vec<_>, Vec<_>) = FILES
        .iter()
        .partition(|file| facts.status(file.name).is_some());
    let newest = present.iter().map(|file| file.since).max();
    let expected = absent
        .into_iter()
        .filter(|file| file.is_in_every_series && Some(file.since) <= newest);
    expected.map(|file| file.name).collect()
}

fn quoted(text: &str) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match text.char_indices().nth(MAX_QUOTED_CHARACTERS) {
        Some((end, _)) => printable(&text[..end]) + "...",
        None => printable(text),
    }
}
