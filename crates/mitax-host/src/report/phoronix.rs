//! The Phoronix Test Suite's notes, which join the statuses with `+` and shorten them.

use super::entry::Entry;
use crate::facts::Status;
use crate::mode::cves;

/// What the suite writes, in lower case, and what the kernel wrote. It drops every comma.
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

/// `None` if no status follows a `+`.
pub(super) fn entries(text: &str) -> Option<Vec<Entry>> {
    let (mut entries, mut is_joined) = (Vec::<Entry>::new(), false);
    for piece in unwrapped(text).split('+') {
        if let Some(entry) = entry(piece) {
            is_joined |= !entries.is_empty();
            entries.push(entry);
        } else if let Some(last) = entries.last_mut() {
            last.value = format!("{}+{piece}", last.value);
        }
    }
    // The kernel's own files have a `+` too, but one name to a line.
    let has_several_names = |it: &Entry| it.value.split_whitespace().any(is_named_file);
    is_joined &= !entries.iter().any(has_several_names);
    let restored = |entry: Entry| Entry {
        value: as_the_kernel_said(&entry.value),
        ..entry
    };
    is_joined.then(|| entries.into_iter().map(restored).collect())
}

/// The notes on one line. They end before the first line after their last `+` that is no deeper
/// than their own first.
fn unwrapped(text: &str) -> String {
    let lines: Vec<_> = text
        .split(['\n', '\r'])
        .filter(|it| !it.trim().is_empty())
        .collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let first = lines
        .iter()
        .position(|it| it.split_whitespace().any(is_named_file));
    let lines = &lines[first.unwrap_or(0)..];
    let last = lines.iter().rposition(|it| it.contains('+')).unwrap_or(0);
    let is_within =
        |&(index, line): &(usize, &&str)| index <= last || indent(line) > indent(lines[0]);
    let within = lines.iter().enumerate().take_while(is_within);
    within.map(|(_, line)| *line).collect::<Vec<_>>().join(" ")
}

fn is_named_file(word: &str) -> bool {
    word.split_once(':')
        .is_some_and(|(name, _)| cves(&name.to_lowercase()).is_some())
}

/// A title may come before the name.
fn entry(piece: &str) -> Option<Entry> {
    piece.match_indices(':').find_map(|(at, _)| {
        let (key, value) = (
            piece[..at].split_whitespace().next_back()?,
            &piece[at + 1..],
        );
        let is_file = cves(&key.to_lowercase()).is_some() || piece[..at].trim() == key;
        (is_file && Status::new(key, value).has_verdict()).then(|| Entry {
            key: key.to_owned(),
            value: value.to_owned(),
            listed: true,
        })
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
