use std::fs;
use std::path::Path;
use std::process::Command;

use mitax_lab::{Browser, stdout_of};
use mitax_model::analysis::comparison::{Comparison, Side};
use mitax_model::analysis::prediction::Prediction;
use mitax_model::mechanism::Mechanism;
use mitax_model::stored::{HistoryFile, RecordingFile};
use mitax_model::tax::Recording;

use super::*;
use crate::example;
use crate::render::html::browser::{assert_escaped, assert_shows, assert_sound};
use crate::render::text;
use crate::render::view::example::HOSTILE;
use crate::storage::json;

fn recording(runs: &[(f64, Option<f64>)]) -> Recording {
    let mut recording = example::recording(runs);
    recording.command = vec![HOSTILE.into()];
    recording
}

fn of_recording(recording: Recording) -> String {
    report::of_files(&[], &[], &[Recorded::of("a.json", recording)])
}

fn report(files: &[&Path], output: &Path) -> Result<(), String> {
    let arguments = Arguments {
        files: files.iter().map(PathBuf::from).collect(),
        state_dir: output.parent().unwrap().to_owned(),
        output: output.to_owned(),
        ..Arguments::default()
    };
    run(&arguments).map_err(|error| format!("{error:#}"))
}

fn opened(report: &Path) -> Browser {
    let mut browser = Browser::start("chromium").unwrap();
    browser.open_file(report).unwrap();
    browser
}

#[test]
fn a_browser_shows_recordings_and_their_comparison_from_the_one_file() {
    let directory = tempfile::tempdir().unwrap();
    let [a, b, change, output] =
        ["a.json", "b.json", "change.json", "report.html"].map(|name| directory.path().join(name));
    let before = recording(&[(0.99, Some(1e5)), (1.01, Some(1e5))]);
    let after = recording(&[(1.99, Some(1e6)), (2.01, Some(1e6))]);
    let side = |recording| Side::of_recording(HOSTILE.into(), recording);
    let comparison = Comparison::of(&side(&before), &side(&after)).unwrap();
    fs::write(&a, json::render(&RecordingFile::from(before)).unwrap()).unwrap();
    fs::write(&b, json::render(&RecordingFile::from(after)).unwrap()).unwrap();
    fs::write(&change, json::render(&comparison).unwrap()).unwrap();
    report(&[&a, &change, &b], &output).unwrap();

    let mut browser = opened(&output);
    assert_shows(
        &mut browser,
        &[
            "got worse",
            "the mitigations explain 15%",
            "b.json, the dearest of 2 recordings, priced part only.",
            "That is 170 ms (119 ms to 221 ms) of the 2.00 s of CPU time in the mean of 2 runs",
            "redis-server (70)",
            "This is a virtual machine",
        ],
    );
    assert_eq!(
        browser.text().unwrap().matches("Vulnerabilities").count(),
        1
    );
    assert_escaped(&mut browser);
    assert_sound(&mut browser, "recordings");

    let printout = directory.path().join("report.pdf");
    browser.act("print", printout.to_str().unwrap()).unwrap();
    let printed = stdout_of(
        Command::new("pdftotext")
            .arg("-layout")
            .arg(printout)
            .arg("-"),
    )
    .unwrap();
    let row = printed
        .lines()
        .find(|it| it.trim_start().starts_with("cpu_seconds"));
    assert!(
        row.is_some_and(|it| it.contains("+100.0%") && it.ends_with("worse")),
        "{printed}"
    );
    for (name, figure) in [
        ("a.json", "1.7% (1.2 to 2.2) of its"),
        ("b.json", "8% (6 to 11) of its"),
    ] {
        let page = printed
            .split('\x0c')
            .find(|it| it.contains(figure))
            .expect(&printed);
        let above = page.split(figure).next().unwrap().lines().rev().take(5);
        assert!(above.into_iter().any(|it| it.contains(name)), "{page}");
    }
}

#[test]
fn a_comparisons_rows_explain_themselves() {
    let before = recording(&[
        (1.0, Some(1.00e5)),
        (1.0, Some(1.01e5)),
        (1.0, Some(0.99e5)),
    ]);
    let after = recording(&[
        (1.0, Some(1.10e5)),
        (1.0, Some(1.11e5)),
        (1.0, Some(1.09e5)),
    ]);
    let text = |before, after| {
        let [before, after] = [before, after].map(|it| Side::of_recording(String::new(), it));
        text::comparison::of_comparison(&Comparison::of(&before, &after).unwrap())
    };
    let close = text(&before, &after);
    for part in ["within the prices' error", "1.70%", "1.50% in part"] {
        assert!(close.contains(part), "no {part:?} in {close}");
    }
    let uneven = recording(&[(1.0, Some(1e5)), (3.0, Some(9e5))]);
    assert!(text(&uneven, &after).contains("4.25%"));
    let noisy = text(&before, &recording(&[(0.1, Some(1.0)), (3.0, Some(1.0))]));
    assert!(noisy.contains("-100.0% to +"), "{noisy}");
}

#[test]
fn a_recording_that_failed_is_marked_and_not_ranked() {
    let mut failed = recording(&[(1.0, Some(9e5))]);
    failed.runs[0].exit_status = 1;
    let both = [
        Recorded::of("failed.json", failed),
        Recorded::of("sound.json", recording(&[(1.0, Some(1e5))])),
    ];
    let html = report::of_files(&[], &[], &both);
    for part in [
        "<em>1.7% (1.2 to 2.2)</em> of CPU time in sound.json",
        "tag failed",
        "a command that failed",
    ] {
        assert!(html.contains(part), "no {part:?} in {html}");
    }
}

#[test]
fn the_report_the_terminal_and_a_prediction_give_a_recording_the_same_figures() {
    let mut recording = recording(&[(1.0, Some(1e5)), (3.0, Some(9e5))]);
    // In files of the first release, a mechanism's bound can be above the total's.
    for run in &mut recording.runs {
        run.bill
            .mechanism_seconds
            .get_mut(&Mechanism::Kpti)
            .unwrap()
            .upper = 0.9;
    }
    let prediction = Prediction::of(("", &(&recording).into()), &[], &[], 1);
    let predicted = text::prediction::of_prediction(&prediction);
    let terminal = text::recording::of_recording(&recording, 2);
    let report = of_recording(recording);
    for view in [&terminal, &report, &predicted] {
        assert!(view.contains("4.2% (3.0 to 5.5)"), "{view}");
    }
    for view in [&terminal, &report] {
        assert!(view.contains("3.7% (2.5 to 5.5)"), "{view}");
    }
}

#[test]
fn with_no_file_the_report_is_of_the_history() {
    let directory = tempfile::tempdir().unwrap();
    let output = directory.path().join("report.html");
    assert!(report(&[], &output).unwrap_err().contains("no history in"));
    assert!(!output.exists());

    let mut entries = example::history();
    entries[0].host.kernel = HOSTILE.into();
    for entry in entries {
        let file = directory
            .path()
            .join(format!("history-{}.json", entry.host.fingerprint));
        fs::write(file, json::render(&HistoryFile::from(entry)).unwrap()).unwrap();
    }
    report(&[], &output).unwrap();
    let mut browser = opened(&output);
    assert_shows(
        &mut browser,
        &[
            "4.0% (3.0 to 6.0) of this host's busy CPU time, priced part only.",
            "Last update: slower",
            "so its figures differ",
            "What the update changed",
            "from 2023-11-14 22:13:20 UTC",
            "buffer_clear+kpti",
            "1.0% (0.8 to 1.5)",
        ],
    );
    assert_escaped(&mut browser);
    assert_sound(&mut browser, "history");
}

#[test]
fn one_run_with_an_unknown_tax_makes_the_whole_unknown() {
    let html = of_recording(recording(&[(1.0, Some(1e5)), (1.0, None)]));
    assert!(html.contains("<em>unknown</em>"), "{html}");
    assert!(html.contains("<i class=\"gap\"></i>unknown"), "{html}");
}

#[test]
fn a_failed_run_is_left_out_and_mentioned() {
    let mut recording = recording(&[(1.0, Some(1e5)), (9.0, Some(1.0))]);
    recording.runs[1].exit_status = 1;
    let html = of_recording(recording);
    assert!(html.contains("1.7% (1.2 to 2.2)"), "{html}");
    assert!(html.contains("failed in 1 of 2 runs"), "{html}");
}

#[test]
fn bad_input_is_named_and_costs_no_file() {
    let directory = tempfile::tempdir().unwrap();
    let [good, bad, output] = ["good", "bad", "output"].map(|name| directory.path().join(name));
    let text = json::render(&RecordingFile::from(recording(&[(1.0, Some(1e5))]))).unwrap();
    fs::write(&good, &text).unwrap();
    let last_report = "<!doctype html><title>mitax: what CPU mitigations cost</title>";
    fs::write(&output, last_report).unwrap();
    for (content, reason) in [
        (&text[..200], "cut short"),
        (r#"{"kind": "comparison", "format": 99}"#, "upgrade mitax"),
        ("name,value\nrps,1\n", "mitax compare"),
    ] {
        fs::write(&bad, content).unwrap();
        let message = report(&[&good, &bad], &output).unwrap_err();
        assert!(message.contains(reason), "no {reason:?} in {message}");
    }
    assert!(
        report(&[&good], &good)
            .unwrap_err()
            .contains("would replace")
    );
    assert!(
        report(&[&bad], &good)
            .unwrap_err()
            .contains("would replace")
    );
    assert_eq!(fs::read_to_string(&good).unwrap(), text);
    assert_eq!(fs::read_to_string(&output).unwrap(), last_report);
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 3);
}
