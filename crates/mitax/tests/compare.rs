//! `mitax compare` on tables, as a user runs it.

use std::fs;
use std::process::Command;

use expect_test::expect;
use serde_json::{Value, json};

const HEADER: &str = "name,value,unit,better\n";
const BEFORE: &str = "get,100,k/s,higher\nget,102\nget,98\nset,50,k/s,higher\nset,60\nset,40\n";
const AFTER: &str = "GET,90,k/s,higher\nGET,91\nGET,89\nset,40,k/s,higher\nset,50\nset,30\n";

/// The exit status, and both streams.
fn compare_files(before: &str, after: &str, flags: &[&str]) -> (i32, String) {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("a"), before).unwrap();
    fs::write(directory.path().join("b"), after).unwrap();
    let mut mitax = Command::new(env!("CARGO_BIN_EXE_mitax"));
    mitax.current_dir(&directory).args(["compare", "a", "b"]);
    let output = mitax.args(flags).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

fn compare(before: &str, after: &str, flags: &[&str]) -> (i32, String) {
    compare_files(
        &format!("{HEADER}{before}"),
        &format!("{HEADER}{after}"),
        flags,
    )
}

#[test]
fn each_row_has_a_verdict_and_no_row_is_dropped() {
    let (before, after) = (format!("{BEFORE}old,1\n"), format!("{AFTER}new\x1b[2J,1\n"));
    expect![[r"
        Before: a
        After: b
        Of 2 metrics, 1 got worse, 1 did not change significantly.
        Paired test across 2 rows, after less before: t infinite, p <0.001.
        Only in a: old.
        Only in b: new\u{1b}[2J.

        What changed (means of the runs)
        METRIC  BEFORE     AFTER      CHANGE  95% INTERVAL      P      VERDICT
        get     100.0 k/s  90.00 k/s  -10.0%  -13.7% to -6.0%   0.005  worse
        set     50.00 k/s  40.00 k/s  -20.0%  -55.1% to +33.5%  0.288  not significant
    "]]
    .assert_eq(&compare(&before, &after, &[]).1);
}

#[test]
fn json_has_the_documented_fields() {
    let (_, text) = compare("a,4,s,lower\nb,1,MB", "a,5,s,lower\nb,3,MB", &["--json"]);
    let found: Value = serde_json::from_str(&text).unwrap();
    for (pointer, expected) in [
        ("/kind", json!("comparison")),
        ("/metrics/0/name", json!("a")),
        ("/metrics/0/before", json!(4.0)),
        ("/metrics/0/after", json!(5.0)),
        ("/metrics/0/change", json!(0.25)),
        ("/metrics/0/p_value", Value::Null),
        ("/metrics/0/verdict", json!("untested")),
        ("/paired", Value::Null),
    ] {
        assert_eq!(found.pointer(pointer), Some(&expected), "{pointer}");
    }
    assert!(text.contains("do not share a unit"), "{text}");
}

#[test]
fn the_limit_stops_a_loss_unless_it_is_small_or_may_be_noise() {
    for (before, after, limit, status, remark) in [
        (BEFORE, AFTER, "5", 3, "Failed: get is 10.0% worse"),
        (BEFORE, AFTER, "10%", 0, "Unclear: set is 20.0% worse"),
        (AFTER, BEFORE, "0", 0, "better"),
        ("a,4,s,lower", "a,5", "20", 3, "Failed: a is 25.0% worse"),
        ("a,0,s,lower", "a,5", "20", 3, "Failed: a "),
        (
            "a,4,s,lower\nb,1",
            "a,4",
            "5",
            3,
            "b was measured before, and not",
        ),
        ("a,4", "a,5", "5", 1, "needs the column \"better\""),
        (BEFORE, AFTER, "NaN", 2, "expected a percentage"),
    ] {
        let (found, text) = compare(before, after, &["--fail-above", limit]);
        assert!(found == status && text.contains(remark), "{found}: {text}");
    }
}

#[test]
fn files_that_cannot_be_compared_are_refused_with_the_reason() {
    let too_long = "x".repeat(16 * 1024 * 1024 + 1);
    for (after, reason) in [
        ("name,value\nb,1", "no metric in common"),
        (
            "name,value,unit\na,1,ms",
            "in \"s\" before and in \"ms\" after",
        ),
        ("name,value,better\na,1,higher", "and the other lower"),
        ("name,value\na,slow", "the table b: line 2"),
        (r#"{"kind": "recording", "form"#, "cut short"),
        (r#"{"kind": "recording", "format": 2}"#, "upgrade mitax"),
        (r#"{"kind": "trial"}"#, "not a recording"),
        (&too_long, "over the limit"),
    ] {
        let (status, text) = compare_files(&format!("{HEADER}a,1,s,lower"), after, &[]);
        assert!(status == 1 && text.contains(reason), "{reason}: {text}");
    }
}

#[test]
fn hyperfines_exports_are_times_of_which_less_is_better() {
    let export =
        |times: [f64; 3]| json!({"results": [{"command": "a, b", "times": times}]}).to_string();
    let means = |mean: f64| format!("command,mean,stddev,median\n\"a, b\",{mean},0.1,9\n");
    let slower = format!("Nightly\r\n{}", export([2.9, 3.0, 3.1]));
    for (before, after, verdict) in [
        (export([1.9, 2.0, 2.1]), slower.clone(), "worse"),
        (means(2.0), means(3.0), "untested"),
        (means(2.0), slower, "untested"),
    ] {
        let (_, text) = compare_files(&before, &after, &["--json"]);
        let metric = &serde_json::from_str::<Value>(&text).expect(&text)["metrics"][0];
        assert_eq!(
            [&metric["name"], &metric["unit"], &metric["verdict"]],
            ["a […]", "s", verdict]
        );
        assert!((metric["change"].as_f64().unwrap() - 0.5).abs() < 1e-9);
        assert_eq!(compare_files(&before, &after, &["--fail-above", "40"]).0, 3);
    }
    let run = |command, code| json!({"command": command, "times": [1], "exit_codes": [code]});
    for (bad, cause) in [
        (export([1.0; 3])[..30].to_owned(), "cut short"),
        (json!({"results": [run("ls", 1)]}).to_string(), "failed"),
        (
            json!({"results": [run("ls -r", 0), run("ls -R", 0)]}).to_string(),
            "--command-name",
        ),
    ] {
        let (status, text) = compare_files(&bad, &means(1.0), &[]);
        assert!(status == 1 && text.contains(cause), "{text}");
    }
}

#[test]
fn hyperfines_commands_are_matched_whole_and_shown_without_their_arguments() {
    let export = |results: &[(&str, f64)]| {
        let result = |&(command, time)| json!({"command": command, "times": [time]});
        json!({"results": results.iter().map(result).collect::<Vec<_>>()}).to_string()
    };
    let before = export(&[("db -p hunter2 x", 1.0), ("db -p hunter2 y", 4.0)]);
    let after = "command,mean,stddev\ndb -p hunter2 y,6,0\ndb -p hunter2 x,1,0\nKEY=hunter2 z,1,0";
    let (status, text) = compare_files(&before, after, &["--fail-above", "10"]);
    assert_eq!(status, 3, "{text}");
    for part in ["db […] #2 is 50.0% worse", "Only in b: KEY […]."] {
        assert!(text.contains(part) && !text.contains("hunter2"), "{text}");
    }
    for (after, cause) in [
        (&*export(&[("db -p hunter2 z", 1.0)]), "--command-name"),
        ("command,mean,stddev\ndb -p hunter2,,0", "has no mean"),
        ("name,value\nother,1", "no metric in common"),
    ] {
        let (_, text) = compare_files(&before, after, &[]);
        assert!(text.contains(cause) && !text.contains("hunter2"), "{text}");
    }
}

#[test]
fn each_column_of_a_wide_table_is_judged_by_itself() {
    let table = |rps| format!("test,rps,p50,took\nLPUSH,{rps},0.2,3s\nLPOP,900,0.4,4s\n");
    let (status, text) = compare_files(&table(800), &table(600), &["--fail-above", "10"]);
    assert_eq!(status, 3);
    expect![[r#"
        Before: a
        After: b
        Of 4 metrics, 4 could not be tested.
        In a, the column "took" does not hold numbers, so it is left out.
        In b, the column "took" does not hold numbers, so it is left out.

        What changed (means of the runs)
        METRIC     BEFORE  AFTER   CHANGE  VERDICT
        LPUSH rps  800.0   600.0   -25.0%  untested
        LPUSH p50  0.2000  0.2000  0%      untested
        LPOP rps   900.0   900.0   0%      untested
        LPOP p50   0.4000  0.4000  0%      untested
        Untested means no repeats on one side, or a cost that mitax cannot price.
        Failed: LPUSH rps is 25.0% worse, over the limit of 10%.
    "#]]
    .assert_eq(&text);
}

#[test]
fn two_calibrations_of_one_machine_are_no_change_in_the_tax() {
    let before = include_str!("samples/recording/6687819.json");
    let mut after: Value = serde_json::from_str(before).unwrap();
    let double = |figures: &mut Value| {
        for figure in figures.as_object_mut().unwrap().values_mut() {
            *figure = figure.as_f64().map_or(figure.clone(), |it| json!(it * 2.0));
        }
    };
    for cost in after["profile"]["unit_costs"].as_array_mut().unwrap() {
        double(&mut cost["seconds"]);
    }
    for run in after["runs"].as_array_mut().unwrap() {
        double(&mut run["tax"]);
    }
    let tax_change = |after: &Value| {
        let (_, text) = compare_files(before, &after.to_string(), &["--json"]);
        let found: Value = serde_json::from_str(&text).unwrap();
        found["explained"]["tax_change"].as_f64().unwrap()
    };
    assert!(tax_change(&after).abs() < 1e-12);

    after["host"]["fingerprint"] = json!("another machine");
    assert!(tax_change(&after) > 0.0);
}
