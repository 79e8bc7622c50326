//! Ordinary code, for a mechanism to disturb.

use std::hint::black_box;

const MESSAGE: &str = r#"{"id":4711,"tags":["a","bc"],"ok":true,"load":0.25,"next":null}"#;

const BRIEF_MESSAGE: &str = r#"[4711,"ok",null]"#;

/// Parses, allocates, formats and frees: about a microsecond of calls and branches.
pub fn typical() {
    black_box(parse(MESSAGE).to_string());
}

/// A tenth of that, so that its own noise does not drown a few nanoseconds.
pub fn brief() {
    black_box(parse(BRIEF_MESSAGE));
}

fn parse(message: &str) -> serde_json::Value {
    serde_json::from_str(black_box(message)).expect("it is JSON")
}
