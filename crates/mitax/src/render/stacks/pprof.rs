//! The fields of pprof's `profile.proto` that stacks of names need.

use std::collections::HashMap;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;

use super::Stacks;

#[derive(Message)]
struct PprofProfile {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
}

/// These fields are indices into the table of strings, as is a function's name.
#[derive(Message)]
struct ValueType {
    #[prost(uint64, tag = "1")]
    name: u64,
    #[prost(uint64, tag = "2")]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    /// The innermost frame is first.
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
}

pub fn pprof(stacks: &Stacks) -> anyhow::Result<Vec<u8>> {
    let mut profile = PprofProfile {
        sample_types: vec![ValueType { name: 1, unit: 2 }],
        strings: ["", "tax", "nanoseconds"].map(String::from).into(),
        ..PprofProfile::default()
    };
    // A frame's string, function and location all have one number.
    let mut ids = HashMap::new();
    for (frames, weight) in &stacks.weighted {
        let id_of = |name| {
            *ids.entry(name).or_insert_with_key(|name: &&String| {
                let id = profile.strings.len() as u64;
                profile.strings.push((*name).clone());
                profile.functions.push(Function { id, name: id });
                profile.locations.push(Location {
                    id,
                    lines: vec![Line { function: id }],
                });
                id
            })
        };
        let locations = frames.iter().rev().map(id_of).collect();
        profile.samples.push(Sample {
            locations,
            values: vec![*weight],
        });
    }
    let mut file = GzEncoder::new(Vec::new(), Compression::default());
    file.write_all(&profile.encode_to_vec())?;
    Ok(file.finish()?)
}
