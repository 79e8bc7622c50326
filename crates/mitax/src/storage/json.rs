//! Renders JSON that is safe to show in a terminal.

use std::fmt::Write;

use serde::Serialize;

pub fn render(value: &impl Serialize) -> anyhow::Result<String> {
    // JSON lets C1 controls and direction overrides through, and a terminal obeys them.
    let mut ascii = String::new();
    for unit in serde_json::to_string_pretty(value)?.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => ascii.push(byte.into()),
            _ => write!(ascii, "\\u{unit:04x}")?,
        }
    }
    Ok(ascii + "\n")
}
