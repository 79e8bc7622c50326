//! The samples are real files, and are never edited. Those named `1` are as release 728e458 wrote
//! them, but for the later trial. Each release since has samples under its own name.

use std::fs;

use mitax_model::analysis::comparison::{self, Comparison};
use mitax_model::analysis::history::Entry;
use mitax_model::analysis::trial::{self, Trial};
use mitax_model::pricing::{Method, Profile};
use mitax_model::stored::{HistoryFile, ProfileFile, RecordingFile};
use mitax_model::tax::Recording;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{mitax, samples, stored};

/// These boot options of the samples are not known to be harmless, so reading may hide them.
const UNKNOWN_FLAGS: [&str; 2] = ["cryptomgr.notests", "rdinit=/mitax-trial-init"];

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
        Value::Array(flags) if place.ends_with(".boot_flags") => {
            let new = new.as_array().expect(place);
            assert_eq!(flags.len(), new.len(), "{place}");
            let is_kept = |flag| new.contains(flag) || UNKNOWN_FLAGS.iter().any(|it| flag == it);
            assert!(flags.iter().all(is_kept), "{place}: {new:?}");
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

/// Into the working type, and back out.
fn reopened<File, Working>(sample: &Value) -> Value
where
    File: Serialize + DeserializeOwned + From<Working> + Into<Working>,
{
    let file: File = serde_json::from_value(sample.clone()).unwrap();
    serde_json::to_value(File::from(file.into())).unwrap()
}

type Reopen = fn(&Value) -> Value;

const KINDS: [(&str, u32, Reopen); 5] = [
    (
        "recording",
        RecordingFile::FORMAT,
        reopened::<RecordingFile, Recording>,
    ),
    (
        "profile",
        ProfileFile::FORMAT,
        reopened::<ProfileFile, Profile>,
    ),
    (
        "comparison",
        comparison::FORMAT,
        reopened::<Comparison, Comparison>,
    ),
    (
        "history",
        HistoryFile::FORMAT,
        reopened::<HistoryFile, Entry>,
    ),
    ("trial", trial::FORMAT, reopened::<Trial, Trial>),
];

#[test]
fn every_stored_file_opens_whole() {
    for (kind, format, reopen) in KINDS {
        let samples = stored(kind);
        let is_current = |sample: &Value| sample["format"] == format;
        assert!(
            samples.iter().any(is_current),
            "add a sample of {kind} {format}"
        );
        for sample in samples {
            assert_keeps(&sample, &reopen(&sample), kind);
        }
    }
}

#[test]
fn a_command_accepts_every_stored_file() {
    for (kind, ..) in KINDS {
        let (command, start) = match kind {
            "history" => (&["advise", "--json"][..], "{"),
            "profile" => (
                &["predict", "recording/1.json", "--json", "--profile"][..],
                "{",
            ),
            _ => (
                &["report", "--output", "/dev/stdout"][..],
                "<!doctype html>",
            ),
        };
        for file in fs::read_dir(samples().join(kind)).unwrap() {
            let path = file.unwrap().path();
            let text = mitax(&[command, &[path.to_str().unwrap()]].concat());
            assert!(text.starts_with(start), "{}: {text}", path.display());
        }
    }
}

/// Keeps the fields and their types, and drops the figures and the wording.
fn shape(value: &Value) -> Value {
    match value {
        Value::Object(fields) => (fields.iter())
            .map(|(name, field)| (name.clone(), shape(field)))
            .collect(),
        Value::Array(items) => (items.iter().take(1).filter(|item| item.is_object()))
            .map(shape)
            .collect(),
        Value::Number(_) => json!(0),
        Value::String(_) => json!(""),
        other => other.clone(),
    }
}

/// mitax never reads a prediction back, but scripts do.
#[test]
fn a_prediction_from_a_releases_files_has_every_field_that_it_had_then() {
    let words = "predict recording/6687819.json --profile profile/6687819.json \
                 --without return_thunk --hosts 100 --json";
    let text = mitax(&words.split(' ').collect::<Vec<_>>());
    let printed = serde_json::from_str(&text).expect(&text);
    assert_keeps(
        &shape(&stored("prediction")[0]),
        &shape(&printed),
        "prediction",
    );
}

/// Takes `name` out of every map that is keyed by mechanisms, events, regions or experiments.
fn forget(value: &mut Value, name: &str, is_keyed: bool) {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|key, _| !is_keyed || key != name);
        let is_summary = fields.contains_key("counts");
        for (key, field) in fields {
            let is_map = matches!(&**key, "counts" | "timings" | "breakdowns" | "mechanisms")
                || (key == "events" && !is_summary);
            forget(field, name, is_map || is_keyed);
        }
    }
    for item in value.as_array_mut().into_iter().flatten() {
        forget(item, name, false);
    }
}

/// To a later release, a file of today is one that lacks the names which that release adds.
#[test]
fn a_file_from_before_a_mechanism_an_event_or_a_region_opens_whole() {
    let names = [
        "kpti",
        "its_thunk",
        "its_thunk_second",
        "fault_edge",
        "idle_entry",
        "jump_return",
    ];
    for name in names {
        let mut files_changed = 0;
        for (kind, _, reopen) in KINDS {
            for sample in stored(kind) {
                let mut older = sample.clone();
                forget(&mut older, name, false);
                files_changed += usize::from(older != sample);
                let mut reopened = reopen(&older);
                // The summary for scripts follows the counts.
                if let Some(summary) = reopened.pointer_mut("/runs/0/events") {
                    *summary = older["runs"][0]["events"].clone();
                }
                assert_keeps(&older, &reopened, kind);
            }
        }
        assert!(files_changed > 0, "no sample has {name}");
    }
}

#[test]
fn a_profile_that_a_pmu_had_a_part_in_keeps_its_prices() {
    let mut sample = stored("profile")
        .into_iter()
        .find(|it| it["unit_costs"][0].is_object())
        .unwrap();
    sample["measurements"]["interrupts_off"] = json!({"kernel": 980, "retpoline": 20});
    sample["unit_costs"][0]["method"] = json!("pmu");
    let profile = Profile::from(serde_json::from_value::<ProfileFile>(sample.clone()).unwrap());
    let cost = &profile.prices.unit_costs[0];
    assert_eq!(cost.method, Method::Density);
    assert_eq!(json!(cost.seconds), sample["unit_costs"][0]["seconds"]);
}

#[test]
fn a_history_whose_bounds_were_rounded_past_each_other_opens() {
    let mut sample = stored("history").remove(0);
    sample["periods"][0]["tax"] =
        json!({"lower": 0.5_f64.next_up(), "value": 0.5, "upper": 0.5_f64.next_down()});
    let entry = Entry::from(serde_json::from_value::<HistoryFile>(sample).unwrap());
    assert!(entry.is_plausible());
}
