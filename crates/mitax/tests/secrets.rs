//! A measured command's arguments stay in the recording, which only its owner can read.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const SECRET: &str = "hunter2";

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/samples")
        .join(name)
}

/// Makes a directory of the files that an earlier release wrote for two commands with secrets.
fn files() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    let copy = |from, to, edits: &[(&str, Value)]| {
        let mut file: Value = serde_json::from_slice(&fs::read(sample(from)).unwrap()).unwrap();
        for (pointer, value) in edits {
            *file.pointer_mut(pointer).unwrap() = value.clone();
        }
        fs::write(directory.path().join(to), file.to_string()).unwrap();
    };
    let [one, other] = ["a", "b"].map(|last| ["env", "DB=hunter2", "client", "hunter2", last]);
    let warning = format!(
        "The workload differs as well, and may be the cause: {} before, {} after.",
        one.join(" "),
        other.join(" ")
    );
    copy("recording/6687819.json", "a", &[("/command", json!(one))]);
    copy("recording/6687819.json", "b", &[("/command", json!(other))]);
    copy("profile/6687819-reference.json", "reference", &[]);
    copy(
        "trial/6687819.json",
        "trial",
        &[("/work", json!(one.join(" ")))],
    );
    copy(
        "comparison/6687819.json",
        "comparison",
        &[
            ("/before/subject", json!(one.join(" "))),
            ("/after/subject", json!(other.join(" "))),
            ("/warnings", json!([warning])),
        ],
    );
    directory
}

fn mitax(directory: &TempDir, words: &str) -> Command {
    let mut mitax = Command::new(env!("CARGO_BIN_EXE_mitax"));
    mitax.current_dir(directory).args(words.split(' '));
    mitax
}

#[test]
fn no_view_shows_an_argument_even_from_an_earlier_releases_file() {
    let directory = files();
    for (words, shown) in [
        ("advise a", "env […]"),
        ("advise a --json", "options"),
        ("compare a b", "env […] had other arguments"),
        ("compare a b --json", "had other arguments"),
        ("predict a --profile reference --json", "predictions"),
        ("reprice a --reference reference --output new", "Tax"),
        ("report a b --output /dev/stdout", "env […]"),
        (
            "report comparison --output /dev/stdout",
            "env […] had other",
        ),
        ("report trial --output /dev/stdout", "env […]"),
    ] {
        let output = mitax(&directory, words).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success(), "{words}: {text}");
        assert!(text.contains(shown), "{words}: {text}");
        assert!(!text.contains(SECRET), "{words}: {text}");
    }
}

#[test]
fn a_recording_keeps_its_command_and_is_private_to_whoever_ran_sudo() {
    let directory = files();
    let path = |name| directory.path().join(name);
    let reprice = |output| {
        let words = format!("reprice a --reference reference --output {output}");
        let mut mitax = mitax(&directory, &words);
        mitax.envs([("SUDO_UID", "4711"), ("SUDO_GID", "4711")]);
        mitax
    };
    let redirected = File::create(path("redirected")).unwrap();
    for name in ["b", "redirected"] {
        fs::set_permissions(path(name), Permissions::from_mode(0o666)).unwrap();
    }
    let this_user = redirected.metadata().unwrap().uid();
    let sudo_user = if this_user == 0 { 4711 } else { this_user };
    let mut to_stdout = reprice("/dev/stdout");
    to_stdout.stdout(redirected);
    for (mut mitax, name, owner) in [
        (reprice("new"), "new", sudo_user),
        (reprice("b"), "b", sudo_user),
        (to_stdout, "redirected", this_user),
        (reprice("a"), "a", sudo_user),
    ] {
        assert!(mitax.output().unwrap().status.success(), "{name}");
        let metadata = fs::metadata(path(name)).unwrap();
        assert_eq!(
            (metadata.mode() & 0o777, metadata.uid()),
            (0o600, owner),
            "{name}"
        );
        let recording: Value = serde_json::from_slice(&fs::read(path(name)).unwrap()).unwrap();
        assert_eq!(recording["command"][3], SECRET, "{name}");
    }
}
