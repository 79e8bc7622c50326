//! `names.txt` lists the promised names. It is kept by hand, so that nothing leaves it unnoticed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;

use serde_json::Value;

use crate::{mitax, stored};

/// Each name with its place, such as `("flags of run", "--config")`.
type Names = BTreeSet<(String, String)>;

fn add<'a>(names: &mut Names, place: &str, found: impl IntoIterator<Item = &'a str>) {
    names.extend((found.into_iter()).map(|name| (place.to_owned(), name.to_owned())));
}

fn commands_and_flags(names: &mut Names) {
    commands_under(names, &[]);
}

fn commands_under(names: &mut Names, parents: &[&str]) {
    let overview = mitax(&[parents, &["-h"]].concat());
    let rows = overview.lines().skip_while(|line| *line != "Commands:");
    let commands = rows.skip(1).map_while(|row| row.split_whitespace().next());
    for command in commands.filter(|&command| command != "help") {
        add(
            names,
            &[parents, &["commands"]].concat().join(" "),
            [command],
        );
        let words = [parents, &[command]].concat();
        let help = mitax(&[&words[..], &["-h"]].concat());
        let flags = help.lines().filter_map(|row| row.split_whitespace().next());
        let flags = flags.filter(|word| word.starts_with("--"));
        add(names, &format!("flags of {}", words.join(" ")), flags);
        commands_under(names, &words);
    }
}

/// The complaint about an unknown key lists the known ones.
fn config_keys(names: &mut Names) {
    let config = tempfile::NamedTempFile::new().unwrap();
    fs::write(&config, "unknown = 1").unwrap();
    let complaint = mitax(&["run", "--config", config.path().to_str().unwrap()]);
    add(
        names,
        "config keys",
        complaint.split('`').skip(3).step_by(2),
    );
}

/// Another test keeps the golden scrape true.
fn metrics_and_labels(names: &mut Names) {
    let scrape = include_str!("../../src/render/metrics/golden.prom");
    for series in scrape.lines().filter(|line| !line.starts_with('#')) {
        let (metric, labels) = series.split_once(['{', ' ']).unwrap();
        let labels = labels.split('"').step_by(2);
        let labels = labels.filter_map(|text| text.trim_start_matches(',').strip_suffix('='));
        add(names, metric, labels.chain(["__name__"]));
    }
}

/// The fields of stored files are guarded by their samples.
fn printed_json(names: &mut Names) {
    let state = tempfile::tempdir().unwrap();
    // These two are boots of one host.
    for entry in &stored("history")[..2] {
        let name = format!(
            "history-{}.json",
            entry["host"]["fingerprint"].as_str().unwrap()
        );
        fs::write(state.path().join(name), entry.to_string()).unwrap();
    }
    for words in [
        &["status", "--from", "lscpu/text.txt"][..],
        &["history", "--state-dir", state.path().to_str().unwrap()],
        &["advise", "recording/1.json"],
        &["compare", "table/plain.csv", "table/spreadsheet.csv"],
        &["predict", "recording/1.json", "--profile", "profile/1.json"],
    ] {
        let text = mitax(&[words, &["--json"]].concat());
        fields(names, words[0], &serde_json::from_str(&text).expect(&text));
    }
}

fn fields(names: &mut Names, place: &str, value: &Value) {
    for item in value.as_array().into_iter().flatten() {
        fields(names, &format!("{place}[]"), item);
    }
    for (name, field) in value.as_object().into_iter().flatten() {
        add(names, place, [name.as_str()]);
        fields(names, &format!("{place}.{name}"), field);
    }
}

/// As lines of the list.
fn missing(all: &Names, from: &Names) -> String {
    let mut places = BTreeMap::<&str, Vec<&str>>::new();
    for (place, name) in all.difference(from) {
        places.entry(place).or_default().push(name);
    }
    let mut lines = String::new();
    for (place, names) in places {
        writeln!(lines, "{place}: {}", names.join(" ")).unwrap();
    }
    lines
}

#[test]
fn every_promised_name_is_there_and_every_name_is_promised() {
    let (mut promised, mut found) = (Names::new(), Names::new());
    for line in include_str!("names.txt").lines() {
        let (place, names) = line.split_once(": ").unwrap();
        add(&mut promised, place, names.split(' '));
    }
    for find in [
        commands_and_flags,
        config_keys,
        metrics_and_labels,
        printed_json,
    ] {
        find(&mut found);
    }
    let (gone, new) = (missing(&promised, &found), missing(&found, &promised));
    assert!(
        gone.is_empty(),
        "users rely on these, so bring them back:\n{gone}"
    );
    assert!(
        new.is_empty(),
        "these are for good once they are in names.txt:\n{new}"
    );
}
