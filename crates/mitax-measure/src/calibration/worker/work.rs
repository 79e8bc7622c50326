//! Holds samples of ordinary code, on which a mechanism's side effects are timed.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::hint::black_box;
use std::os::unix::net::UnixDatagram;

const MESSAGE: &str = r#"{"id":4711,"tags":["a","bc"],"ok":true,"load":0.25,"next":null}"#;

const BRIEF_MESSAGE: &str = r#"[4711,"ok",null]"#;

const TEXT: &str = "a cache holds what a program has just used, and a predictor holds where the \
    program has just been, so that what it does again it does faster than it did the first time";

/// These differ as real programs do, in how their loads follow their stores and in how they branch.
pub const KINDS: [fn(); 7] = [
    typical,
    hash,
    find_repeats,
    interpret,
    count_words,
    sort,
    smooth,
];

/// These run from a little code to a great deal, in user space and in the kernel.
pub const BETWEEN_SWITCHES: [fn(); 5] = [hash, typical, interpret, request, everything];

/// Parses, allocates, formats and frees: about a microsecond of calls and branches.
pub fn typical() {
    black_box(parse(MESSAGE).to_string());
}

/// Does a tenth of the work of [`typical`], so that its own noise does not drown a few nanoseconds.
pub fn brief() {
    black_box(parse(BRIEF_MESSAGE));
}

/// Does arithmetic in registers, as a checksum or a cipher does.
fn hash() {
    let mut hasher = DefaultHasher::new();
    (0..8).for_each(|_| hasher.write(black_box(TEXT).as_bytes()));
    black_box(hasher.finish());
}

/// Keeps a table of where each pair of bytes was last seen, as a compressor does.
fn find_repeats() {
    let (text, mut last_seen) = (black_box(TEXT).as_bytes(), [0; 256]);
    for (place, pair) in text.windows(2).enumerate() {
        let slot = &mut last_seen[usize::from(pair[0].wrapping_mul(31) ^ pair[1])];
        let earlier = &text[std::mem::replace(slot, place)..place];
        black_box(
            (earlier.iter().zip(&text[place..]))
                .take_while(|(a, b)| a == b)
                .count(),
        );
    }
}

/// Runs a stack machine that keeps its values in memory, and calls a handler for each instruction.
fn interpret() {
    const HANDLERS: [fn(&mut Vec<u64>, u64); 4] = [
        |stack, constant| stack.push(constant),
        |stack, place| stack.push(stack[usize::from(place > 24).min(stack.len() - 1)]),
        |stack, constant| {
            let top = stack.pop().unwrap_or(0);
            stack.push(top.wrapping_mul(constant));
        },
        |stack, _| {
            stack[0] ^= if stack.len() > 1 {
                stack.pop().unwrap_or(0)
            } else {
                0
            }
        },
    ];
    let mut stack = Vec::with_capacity(TEXT.len());
    stack.push(1);
    for byte in black_box(TEXT).bytes() {
        black_box(&HANDLERS)[usize::from(byte) % HANDLERS.len()](&mut stack, (byte / 4).into());
    }
    black_box(stack);
}

/// Builds a tree of strings, as an index or a symbol table does.
fn count_words() {
    let mut counts = BTreeMap::<String, u32>::new();
    for word in black_box(TEXT).split(' ') {
        *counts.entry(word.to_owned()).or_default() += 1;
    }
    black_box(counts);
}

fn sort() {
    let mut bytes = black_box(TEXT).as_bytes().to_vec();
    bytes.sort_unstable();
    black_box(bytes);
}

/// Does floating point over arrays, as a simulation does.
fn smooth() {
    let mut field = black_box([1.0_f64; 128]);
    for _ in 0..8 {
        let last = black_box(field);
        for (next, around) in field[1..].iter_mut().zip(last.windows(3)) {
            *next = (around[0] + around[1] + around[2]) / 3.0;
        }
    }
    black_box(field);
}

/// Sends a message through a new socket, and then parses it. A sandbox may refuse the socket.
fn request() {
    if let Ok((sender, receiver)) = UnixDatagram::pair()
        && sender.send(MESSAGE.as_bytes()).is_ok()
    {
        _ = receiver.recv(&mut [0; MESSAGE.len()]);
    }
    typical();
}

/// Runs as much code as a short-lived process does between two switches.
fn everything() {
    for kind in KINDS {
        kind();
    }
    request();
    _ = black_box(fs::read_dir("/").map(Iterator::count));
    _ = black_box(fs::read("/proc/self/maps"));
}

fn parse(message: &str) -> serde_json::Value {
    serde_json::from_str(black_box(message)).expect("it is JSON")
}
