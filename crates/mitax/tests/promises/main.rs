//! What users rely on from one release to the next: names, and the files that they have stored.

mod formats;
mod names;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

fn samples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples")
}

/// Each sample of a kind of JSON file.
fn stored(kind: &str) -> Vec<Value> {
    let files = fs::read_dir(samples().join(kind)).unwrap();
    let read = |path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    files.map(|file| read(file.unwrap().path())).collect()
}
