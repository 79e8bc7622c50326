//! Ordinary code, for a mechanism to disturb.

use std::hint::black_box;

const MESSAGE: &str = r#"{"id":4711,"tags":["a","bc"],"ok":true,"load":0.25,"next":null}"#;

/// Parses, allocates, formats and frees: about a microsecond of calls and branches.
pub fn typical() {
    let value: serde_json::Value = serde_json::from_str(black_box(MESSAGE)).expect("it is JSON");
    black_box(value.to_string());
}

/// About as much as a kernel function does between one call and the next.
pub fn brief(state: &mut u64) {
    for _ in 0..2 {
        *state = black_box(*state).rotate_left(5) ^ 0x9e37;
    }
}
