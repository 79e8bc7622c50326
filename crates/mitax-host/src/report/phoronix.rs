//! The Phoronix Test Suite's notes, which join the statuses with `+` and shorten them.

use super::entry::Entry;
use crate::facts::Status;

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
    for line in text.split(['\n', '\r']) {
        let first_of_line = entries.len();
        for (index, piece) in line.split('+').enumerate() {
            if let Some(entry) = entry(piece) {
                is_joined |= index > 0;
                entries.push(entry);
            } else if let Some(last) = entries[first_of_line..].last_mut() {
                last.value = format!("{}+{piece}", last.value);
            }
        }
    }
    let restored = |entry: Entry| Entry {
        value: as_the_kernel_said(&entry.value),
        ..entry
    };
    is_joined.then(|| entries.into_iter().map(restored).collect())
}

/// A title may come before the name.
fn entry(piece: &str) -> Option<Entry> {
    piece.match_indices(':').find_map(|(at, _)| {
        let (key, value) = (
            piece[..at].split_whitespace().next_back()?,
            &piece[at + 1..],
        );
        let is_file = crate::mode::cves(&key.to_lowercase()).is_some() || piece[..at].trim() == key;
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
