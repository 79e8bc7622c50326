use std::fs;
use std::path::Path;
use std::process::Command;

use mitax_harness::{Browser, stdout_of};
use mitax_model::analysis::comparison::{Comparison, Side};
use mitax_model::analysis::prediction::Prediction;
use mitax_model::analysis::update::Update;
use mitax_model::mechanism::{Event, Mechanism};
use mitax_model::stats::Seconds;
use mitax_model::stored::RecordingFile;
use mitax_model::tax::Interleaved;

use super::*;
use crate::example;
use crate::render::document::browser::{assert_escaped, assert_shows, assert_sound};
use crate::render::view::example::HOSTILE;
use crate::storage::json;

fn recording(runs: &[(f64, Option<f64>)]) -> Recording {
    let mut recording = example::recording(runs);
    recording.command = vec![HOSTILE.into()];
    recording
}

fn of_recording(recording: Recording) -> String {
    of_recordings(&[("a.json".into(), recording)])
}

fn of_recordings(all: &[(String, Recording)]) -> String {
    ReportFile(report::of_files(&[], &[], all)).to_string()
}

fn report(files: &[&Path], output: &Path) -> Result<(), String> {
    let arguments = ReportArguments {
        files: files.iter().map(PathBuf::from).collect(),
        state_dir: output.parent().unwrap().to_owned(),
        output: output.to_owned(),
        ..ReportArguments::default()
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
    let comparison = Comparison::between(&side(&before), &side(&after)).unwrap();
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
            "b.json, the most of 2 recordings, priced part only.",
            "used 2.00 s of CPU time, of which 170 ms (120 to 220) was tax",
            "redis-server",
            "2 runs of ",
            "mode buffer_clear+kpti",
            "Syscalls, switches and flushes",
            "a.json, ",
        ],
    );
    let text = browser.text().unwrap();
    assert_eq!(text.matches("Vulnerabilities of ").count(), 1);
    for noise in ["cpu_seconds", "tax_ratio", "PID", "virtual machine"] {
        assert!(!text.contains(noise), "{noise} in {text}");
    }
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
        .find(|it| it.trim_start().starts_with("CPU time  "));
    assert!(
        row.is_some_and(|it| it.contains("+100.0%") && it.ends_with("worse")),
        "{printed}"
    );
    for (name, figure) in [
        ("a.json", "1.7% (1.2 to 2.2) of the CPU"),
        ("b.json", "8% (6 to 11) of the CPU"),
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
    let [before, after] = [[1.00e5, 1.01e5, 0.99e5], [1.10e5, 1.11e5, 1.09e5]]
        .map(|runs| recording(&runs.map(|syscalls| (1.0, Some(syscalls)))));
    let text = |before, after| {
        let [before, after] = [before, after].map(|it| Side::of_recording(String::new(), it));
        view::comparison::document(&Comparison::between(&before, &after).unwrap()).text()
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
        ("failed.json".into(), failed),
        ("sound.json".into(), recording(&[(1.0, Some(1e5))])),
    ];
    let html = of_recordings(&both);
    for part in [
        "<em>1.7% (1.2 to 2.2)</em> of CPU time in sound.json",
        ">failed<",
        "which failed",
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
    let prediction = Prediction::new(("", &(&recording).into()), &[], &[], 1);
    let predicted = view::prediction::document(&prediction).text();
    let terminal = view::recording::document(&recording).text();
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
        example::save(directory.path(), entry);
    }
    report(&[], &output).unwrap();
    let mut browser = opened(&output);
    assert_shows(
        &mut browser,
        &[
            "4.0% (3.0 to 6.0) of this host's busy CPU time, priced part only.",
            "Last system update, slower",
            "priced on both boots",
            "22:13:20 UTC",
            "Syscalls, switches and flushes",
            "Syscalls by class",
            "A saved history",
            "1.0% (0.8 to 1.5)",
        ],
    );
    assert_escaped(&mut browser);
    assert_sound(&mut browser, "history");
}

#[test]
fn only_a_history_of_this_very_boot_bears_the_readers_hostname() {
    let directory = tempfile::tempdir().unwrap();
    let ours = procfs::sys::kernel::random::boot_id().unwrap();
    for (boot_id, name) in [
        (ours, words::hostname()),
        ("another".into(), "A saved history".into()),
    ] {
        let mut entry = example::history().remove(1);
        let here = mitax_host::read_host(&mitax_host::Roots::default()).unwrap();
        (entry.host.kernel, entry.host.cpu_id, entry.boot_id) = (here.kernel, here.cpu_id, boot_id);
        example::save(directory.path(), entry);
        assert_eq!(of_history(directory.path()).unwrap().subjects[0].0, name);
    }
}

#[test]
fn two_boots_keep_repriced_figures_apart_and_a_count_of_zero_is_no_count() {
    let mut entries = example::history();
    for period in &mut entries[0].periods {
        period.events.insert(Event::Syscall, 0.0);
    }
    let sides = [0, 1].map(|it| Side::of_boot(it.to_string(), &entries[it]));
    let comparison = Comparison::of_boots(sides, Update::latest(&entries).unwrap()).unwrap();
    let text = view::comparison::document(&comparison).text();
    let (repriced, own_load) = text.split_once("Each under its own load").unwrap();
    assert!(repriced.contains("CPU time, against before") && !repriced.contains("Busy CPUs"));
    assert!(
        own_load.contains("page faults per") && !own_load.contains("syscalls per"),
        "{text}"
    );
}

#[test]
fn a_report_has_what_opting_in_cost_and_one_row_for_a_process_of_many_runs() {
    let mut recording = recording(&[(1.10, Some(1e5)), (1.11, Some(1e5)), (1.12, Some(1e5))]);
    recording.interleaved = Some(Interleaved {
        mechanism: Mechanism::Ssbd,
        plain_cpu_seconds: vec![Seconds(1.0); 3],
    });
    let (site, hits) = example::sites().0.pop_last().unwrap();
    for (pid, process) in [(80, "redis-server"), (81, PROGRAM)] {
        let mut site = site.clone();
        (site.pid, site.process) = (Some(pid), process.to_owned());
        recording.sites.add(site, hits);
    }
    let html = of_recording(recording.priced_again().with_processes_merged(PROGRAM));
    assert!(
        html.contains("3 pairs of runs, opting in to ssbd costs 9.9%"),
        "{html}"
    );
    let rows = |name| html.matches(&format!("data-key=\"{name}")).count();
    assert_eq!([rows("redis-server"), rows(PROGRAM)], [1, 0], "{html}");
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
    assert!(
        html.contains("failed with status 1, in 1 of 2 runs"),
        "{html}"
    );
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
    for input in [&good, &bad] {
        let message = report(&[input], &good).unwrap_err();
        assert!(message.contains("would replace"), "{message}");
    }
    assert_eq!(fs::read_to_string(&good).unwrap(), text);
    assert_eq!(fs::read_to_string(&output).unwrap(), last_report);
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 3);
}
