//! Reads `lscpu --json`, which is flat when piped and nested when it came from a terminal.

use serde::Deserialize;

use super::entry::{ReportEntry, is_heading};

#[derive(Deserialize)]
struct LscpuJson {
    lscpu: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    field: String,
    data: Option<String>,
    #[serde(default)]
    children: Vec<Node>,
}

/// Returns the offset of a document's opening brace, past any title or prompt.
fn start(text: &str) -> Option<usize> {
    text[..text.find("\"lscpu\"")?].rfind('{')
}

/// Returns no entries if the text has no such document.
pub(super) fn entries(mut text: &str) -> Result<Vec<ReportEntry>, serde_json::Error> {
    let mut entries = Vec::new();
    // Every document is read, so that a second host's is noticed.
    while let Some(brace) = start(text) {
        entries.extend(text[..brace].lines().map(ReportEntry::unread));
        let mut documents = serde_json::Deserializer::from_str(&text[brace..]).into_iter();
        let Some(LscpuJson { lscpu }) = documents.next().transpose()? else {
            break;
        };
        flatten(lscpu, false, &mut entries);
        text = &text[brace + documents.byte_offset()..];
    }
    if !entries.is_empty() {
        entries.extend(text.lines().map(ReportEntry::unread));
    }
    Ok(entries)
}

fn flatten(nodes: Vec<Node>, listed: bool, entries: &mut Vec<ReportEntry>) {
    for node in nodes {
        let key = node.field.trim().trim_end_matches(':').to_owned();
        flatten(node.children, is_heading(&key), entries);
        entries.push(ReportEntry {
            key,
            value: node.data.unwrap_or_default(),
            listed,
        });
    }
}
