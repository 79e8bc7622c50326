//! Ordinary code, for a mechanism to disturb.

use std::hint::black_box;
use std::io;
use std::os::unix::net::UnixDatagram;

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

/// The same, with the message sent through a new socket: several times as much code.
pub fn request() -> io::Result<()> {
    let (sender, receiver) = UnixDatagram::pair()?;
    sender.send(MESSAGE.as_bytes())?;
    receiver.recv(&mut [0; MESSAGE.len()])?;
    typical();
    Ok(())
}

fn parse(message: &str) -> serde_json::Value {
    serde_json::from_str(black_box(message)).expect("it is JSON")
}
