//! The samples are real files, and are never edited. A new format gets a sample beside them.

use mitax_model::comparison::{self, Comparison};
use mitax_model::history::{self, Entry};
use mitax_model::profile::{self, Profile};
use mitax_model::recording::{self, Recording};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::stored;

/// A release may add fields.
fn assert_keeps(old: &Value, new: &Value, place: &str) {
    match old {
        Value::Object(fields) => {
            for (name, old) in fields {
                let place = format!("{place}.{name}");
                let new = new.get(name).unwrap_or_else(|| panic!("{place} is lost"));
                assert_keeps(old, new, &place);
            }
        }
        Value::Array(items) => {
            assert_eq!(Some(items.len()), new.as_array().map(Vec::len), "{place}");
            for (index, old) in items.iter().enumerate() {
                assert_keeps(old, &new[index], &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}

fn assert_opens_whole<File: Serialize + DeserializeOwned>(kind: &str, format: u32) {
    let samples = stored(kind);
    let is_current = |sample: &Value| sample["format"] == format;
    assert!(
        samples.iter().any(is_current),
        "add a sample of {kind} {format}"
    );
    for sample in samples {
        let file: File = serde_json::from_value(sample.clone()).unwrap();
        assert_keeps(&sample, &serde_json::to_value(file).unwrap(), kind);
    }
}

#[test]
fn every_stored_file_opens_whole() {
    assert_opens_whole::<Recording>("recording", recording::FORMAT);
    assert_opens_whole::<Profile>("profile", profile::FORMAT);
    assert_opens_whole::<Comparison>("comparison", comparison::FORMAT);
    assert_opens_whole::<Entry>("history", history::FORMAT);
}
