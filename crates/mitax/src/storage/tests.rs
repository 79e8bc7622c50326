use mitax_model::pricing::Profile;
use mitax_model::stored::{ProfileFile, RecordingFile};
use mitax_model::tax::Recording;
use serde_json::{Value, json};

use super::*;
use crate::example;

fn read(content: impl AsRef<[u8]>) -> Result<Profile, String> {
    example::read_back(content, read_profile)
}

fn written() -> String {
    json::render(&ProfileFile::from(example::profile())).unwrap()
}

#[test]
fn a_profile_reads_back_whatever_saved_it() {
    let from_windows = format!("\u{feff}{}", written().replace('\n', "\r\n"));
    assert_eq!(read(written()).unwrap(), example::profile());
    assert_eq!(read(from_windows).unwrap(), example::profile());
}

#[test]
fn a_profile_that_is_cut_anywhere_is_called_cut_short() {
    let text = written();
    for length in 1..text.trim_end().len() {
        let message = read(&text[..length]).unwrap_err();
        assert!(message.contains("cut short"), "{length}: {message}");
    }
}

#[test]
fn any_other_file_is_refused_with_the_reason() {
    let recording = Recording::new(Vec::new(), false, example::profile(), Vec::new());
    let edited = |from, to| written().replacen(from, to, 1);
    for (content, reason) in [
        (String::new(), "it is empty"),
        ("windows = true".into(), "not JSON"),
        ("[1]".into(), "not a profile"),
        (
            json::render(&RecordingFile::from(recording)).unwrap(),
            "a \"recording\", not a",
        ),
        (r#"{"kind": "profile", "format": 2}"#.into(), "upgrade"),
        (r#"{"kind": "profile"}"#.into(), "\"format\" should be"),
        (edited("\"cpu_id\"", "\"id\""), "missing field `cpu_id`"),
        (edited("\"lower\": ", "\"lower\": -"), "0 <= lower"),
        (edited("\"kpti\"", "\"\\u001b[2J\""), "`\\u{1b}[2J`"),
    ] {
        let message = read(content).unwrap_err();
        assert!(message.contains(reason), "no {reason:?} in {message}");
    }
}

#[test]
fn a_file_without_an_end_is_refused_at_the_limit() {
    let error = read_profile(Path::new("/dev/zero")).unwrap_err();
    assert!(format!("{error:#}").contains("limit of 1024 KiB"));
}

#[test]
fn a_recording_with_impossible_numbers_is_refused_with_the_place() {
    let read = |file: &Value| example::read_back(file.to_string(), super::read::<Recording>);
    let recording = example::recording(&[(1.0, Some(10.0))]);
    let whole = json!(RecordingFile::from(recording));
    read(&whole).unwrap();
    for (pointer, value, reason) in [
        ("/runs", json!([]), "no runs"),
        ("/runs/0/wall_seconds", json!(0), "runs[0]: wall_seconds"),
        ("/runs/0/cpu_seconds", json!("1"), "runs[0].cpu_seconds"),
        (
            "/runs/0/counts/syscall/value",
            json!(-1),
            "runs[0].counts.syscall",
        ),
        (
            "/profile/unit_costs/0/seconds/upper",
            json!(0),
            "unit_costs",
        ),
    ] {
        let mut edited = whole.clone();
        *edited.pointer_mut(pointer).expect(pointer) = value;
        let message = read(&edited).map(drop).expect_err(pointer);
        assert!(message.contains(reason), "{message}");
    }
}
