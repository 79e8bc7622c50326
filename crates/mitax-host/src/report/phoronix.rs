//! Reads the Phoronix Test Suite's notes, which join the statuses with `+` and shorten them.

use super::entry::ReportEntry;
use super::text::indent;
use crate::facts::Status;
use crate::mode::cves;

/// Each pair is the suite's wording, in lower case, and the kernel's. The suite drops every comma.
const REWORDED: [(&str, &str); 15] = [
    ("mitigation of ", "mitigation: "),
    ("clear buffers", "clear CPU buffers"),
    ("ssb disabled", "Speculative Store Bypass disabled"),
    (" plus ", " + "),
    (" ibpb:", ", IBPB:"),
    (" ibrs_fw", ", IBRS_FW"),
    (" stibp:", ", STIBP:"),
    (" rsb filling", ", RSB filling"),
    (" pbrsb-eibrs:", ", PBRSB-eIBRS:"),
    (" kvm:", ", KVM:"),
    (" smt ", ", SMT "),
    (" no microcode", ", no microcode"),
    (" no safe ret", ", no safe RET"),
    (" but not bhb", ", but not BHB"),
    (" stuffing rsb", ", Stuffing RSB"),
];

/// Returns `None` if no status follows a `+`.
pub(super) fn entries(lines: &[String]) -> Option<Vec<ReportEntry>> {
    let (notes, mut unread) = unwrapped(lines);
    let (mut entries, mut is_joined) = (Vec::<ReportEntry>::new(), false);
    for piece in notes.split('+') {
        if let Some((title, entry)) = entry(piece) {
            is_joined |= !entries.is_empty();
            unread.push(title);
            entries.push(entry);
        } else if let Some(last) = entries.last_mut() {
            last.value.extend(["+", piece]);
        } else {
            unread.push(piece);
        }
    }
    // The kernel's own files have a `+` too, but one name to a line.
    let has_several_names = |it: &ReportEntry| it.value.split_whitespace().any(is_named_file);
    is_joined &= !entries.iter().any(has_several_names);
    let restored = |entry: ReportEntry| ReportEntry {
        value: as_the_kernel_said(&entry.value),
        ..entry
    };
    let unread = unread.into_iter().map(ReportEntry::unread);
    is_joined.then(|| entries.into_iter().map(restored).chain(unread).collect())
}

/// Returns the notes on one line, and the other lines. The notes end before the first line after
/// their last `+` that is no deeper than their own first.
fn unwrapped(lines: &[String]) -> (String, Vec<&str>) {
    let first = lines
        .iter()
        .position(|it| it.split_whitespace().any(is_named_file));
    let (before, lines) = lines.split_at(first.unwrap_or(0));
    let last = lines.iter().rposition(|it| it.contains('+')).unwrap_or(0);
    let end = (last + 1..lines.len()).find(|&index| indent(&lines[index]) <= indent(&lines[0]));
    let (notes, after) = lines.split_at(end.unwrap_or(lines.len()));
    let others = before.iter().chain(after).map(String::as_str);
    (notes.join(" "), others.collect())
}

fn is_named_file(word: &str) -> bool {
    word.split_once(':')
        .is_some_and(|(name, _)| cves(&name.to_lowercase()).is_some())
}

/// Returns any title before the name, and the entry.
fn entry(piece: &str) -> Option<(&str, ReportEntry)> {
    piece.match_indices(':').find_map(|(at, _)| {
        let key = piece[..at].split_whitespace().next_back()?;
        let value = &piece[at + 1..];
        let is_file = cves(&key.to_lowercase()).is_some() || piece[..at].trim() == key;
        if !is_file || !Status::new(key, value).has_verdict() {
            return None;
        }
        let entry = ReportEntry {
            key: key.to_owned(),
            value: value.to_owned(),
            listed: true,
        };
        Some((piece[..at].trim_end().strip_suffix(key)?, entry))
    })
}

fn as_the_kernel_said(value: &str) -> String {
    let mut text = value.split_whitespace().collect::<Vec<_>>().join(" ");
    for (short, whole) in REWORDED {
        if let Some(at) = text.to_ascii_lowercase().find(short) {
            let is_parted = whole.starts_with(',') && text[..at].ends_with([',', ';', ':']);
            if !is_parted {
                text.replace_range(at..at + short.len(), whole);
            }
        }
    }
    match text.strip_suffix(" BHB").filter(|it| !it.ends_with("not")) {
        Some(rest) => format!("{}, BHB", rest.trim_end_matches(',')),
        None => text,
    }
}
