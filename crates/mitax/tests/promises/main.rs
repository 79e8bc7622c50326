//! What users rely on from one release to the next: names, and the files that they have stored.

mod formats;
mod names;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

fn samples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples")
}

/// Each sample of a kind of JSON file, in the order of their names.
fn stored(kind: &str) -> Vec<Value> {
    let files = fs::read_dir(samples().join(kind)).unwrap();
    let read = |path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let paths: BTreeSet<_> = files.map(|file| file.unwrap().path()).collect();
    paths.into_iter().map(read).collect()
}

/// Runs mitax among the samples, and returns both streams.
fn mitax(words: &[&str]) -> String {
    let mut mitax = Command::new(env!("CARGO_BIN_EXE_mitax"));
    let output = mitax.current_dir(samples()).args(words).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}
