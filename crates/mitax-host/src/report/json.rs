//! `lscpu --json`: flat when piped, nested when it came from a terminal.

use serde::Deserialize;

use super::entry::{Entry, is_heading};

#[derive(Deserialize)]
struct Document {
    lscpu: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    field: String,
    data: Option<String>,
    #[serde(default)]
    children: Vec<Node>,
}

/// The text from the document's opening brace, past any title or prompt. `None` if it is not JSON.
pub(super) fn start(text: &str) -> Option<&str> {
    let brace = text[..text.find("\"lscpu\"")?].rfind('{')?;
    Some(&text[brace..])
}

pub(super) fn entries(text: &str) -> Result<Vec<Entry>, serde_json::Error> {
    let mut entries = Vec::new();
    // Every document is read, so that a second host's is noticed. A prompt after them is not one.
    let mut rest = Some(text);
    while let Some(text) = rest {
        let mut documents = serde_json::Deserializer::from_str(text).into_iter::<Document>();
        let Some(document) = documents.next() else {
            break;
        };
        flatten(document?.lscpu, false, &mut entries);
        rest = start(&text[documents.byte_offset()..]);
    }
    Ok(entries)
}

fn flatten(nodes: Vec<Node>, listed: bool, entries: &mut Vec<Entry>) {
    for node in nodes {
        let key = node.field.trim().trim_end_matches(':').to_owned();
        flatten(node.children, is_heading(&key), entries);
        entries.push(Entry {
            key,
            value: node.data.unwrap_or_default(),
            listed,
        });
    }
}
