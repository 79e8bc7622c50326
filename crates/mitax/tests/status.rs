//! `mitax status`, as a user runs it.

use std::io::Write;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

const REPORT: &str = "meltdown:Mitigation: PTI\nmds:Mitigation: Clear CPU buffers; SMT disabled\n";

fn status(arguments: &[&str], input: &str) -> Output {
    let mut child = Command::new(env!("CARGO_BIN_EXE_mitax"))
        .arg("status")
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    child.wait_with_output().unwrap()
}

fn printed(arguments: &[&str], input: &str) -> String {
    let output = status(arguments, input);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn refusal(path: &str, input: &str) -> String {
    let output = status(&["--from", path], input);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn the_live_host_has_one_entry_for_each_of_the_kernels_files() {
    let host: Value = serde_json::from_str(&printed(&["--json"], "")).unwrap();
    let files = std::fs::read_dir("/sys/devices/system/cpu/vulnerabilities").unwrap();
    assert_eq!(
        host["vulnerabilities"].as_array().unwrap().len(),
        files.count()
    );
    assert!(printed(&[], "").contains(host["fingerprint"].as_str().unwrap()));
}

#[test]
fn json_has_the_documented_fields() {
    let found: Value =
        serde_json::from_str(&printed(&["--json", "--from", "/dev/stdin"], REPORT)).unwrap();
    assert_eq!(found["mode"], "buffer_clear+kpti");
    assert_eq!(
        found["mechanisms"][1],
        json!({"name": "kpti", "policy": "always"})
    );
    assert_eq!(
        found["vulnerabilities"][1],
        json!({"name": "meltdown", "state": "mitigated", "detail": "PTI", "cves": ["CVE-2017-5754"]})
    );
}

#[test]
fn text_is_a_table() {
    let text = printed(&["--from", "/dev/stdin"], REPORT);
    let expected = "\
VULNERABILITY  STATE      CVE             DETAIL
mds            mitigated  CVE-2018-12126  Clear CPU buffers
                          CVE-2018-12127  SMT disabled
                          CVE-2018-12130
                          CVE-2019-11091
meltdown       mitigated  CVE-2017-5754   PTI

Mode: buffer_clear+kpti

MECHANISM     PAID BY     PRICED BY                FOR       WHAT IT DOES
buffer_clear  every task  timing it                mds       ";
    assert!(text.starts_with(expected), "{text}");
    assert!(!text.contains("virtual machine"));
}

#[test]
fn a_guest_is_told_that_the_hosts_share_is_invisible() {
    let text = printed(
        &["--from", "/dev/stdin"],
        &format!("Hypervisor vendor: KVM\n{REPORT}"),
    );
    assert!(
        text.contains("what its host pays for it is invisible"),
        "{text}"
    );
}

#[test]
fn terminal_controls_in_a_report_stay_text() {
    let detail = "\x1b[2J\u{9b}31m\u{202e}\x7f\u{1f600}";
    let report =
        json!({"lscpu": [{"field": "Vulnerability Meltdown:", "data": detail}]}).to_string();
    let text = printed(&["--from", "/dev/stdin"], &report);
    assert!(
        text.contains(r"\u{1b}[2J") && text.contains("unknown to mitax"),
        "{text}"
    );
    let json = printed(&["--json", "--from", "/dev/stdin"], &report);
    for output in [&text, &json] {
        assert!(!output.contains(['\x1b', '\u{9b}', '\u{202e}', '\x7f']));
    }
    let found: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(found["vulnerabilities"][0]["detail"], detail);
}

#[test]
fn a_refusal_says_what_is_wrong_and_what_is_accepted() {
    assert!(refusal("/dev/stdin", "Architecture: x86_64\n").contains("`lscpu --json` or `grep ."));
    assert!(refusal("/dev/zero", "").contains("limit of 16 MiB"));
    assert!(refusal("/no/such/report", "").contains("/no/such/report: No such file"));
}

#[test]
fn check_gives_the_gravest_finding_as_a_nagios_plugin_would() {
    let partly = "mds:Mitigation: Clear CPU buffers; SMT vulnerable\n";
    let unknown = format!("{partly}srbds:Unknown: Dependent on hypervisor status\n");
    let vulnerable = format!("{unknown}meltdown:Vulnerable\n");
    for (report, code, start) in [
        (REPORT, 0, "OK - all 2 are mitigated"),
        (
            partly,
            1,
            "WARNING - partly mitigated: mds (CVE-2018-12126 ",
        ),
        (&unknown, 3, "UNKNOWN - unknown: srbds"),
        (
            &vulnerable,
            2,
            "CRITICAL - vulnerable: meltdown (CVE-2017-5754). unknown",
        ),
        (
            "spectre_v2:Mitigation: CSV2, but not BHB\n",
            1,
            "WARNING - partly mitigated: spectre_v2",
        ),
        ("no report\n", 3, "UNKNOWN - cannot read the report"),
    ] {
        let output = status(&["--check", "--from", "/dev/stdin"], report);
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(text.starts_with(&format!("MITAX {start}")), "{text}");
        assert_eq!(
            (output.status.code(), text.lines().count()),
            (Some(code), 1)
        );
    }
    let text = printed(&["--check", "--from", "/dev/stdin"], REPORT);
    assert!(text.ends_with(" | vulnerable=0 unknown=0 partly_mitigated=0\n"));
}

#[test]
fn a_mistyped_check_is_unknown_and_not_critical() {
    for (mistake, named) in [("--form", "'--form'"), ("--json", "'--json'")] {
        let output = status(&[mistake, "--check"], "");
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(
            text.starts_with("MITAX UNKNOWN - ") && text.contains(named),
            "{text}"
        );
        assert_eq!((output.status.code(), text.lines().count()), (Some(3), 1));
    }
    assert_eq!(status(&["--form"], "").status.code(), Some(2));
    assert!(printed(&["--check", "--help"], "").contains("Usage:"));
}

#[test]
fn many_reports_give_one_line_a_host_and_a_bad_one_loses_none_of_the_others() {
    let series = |host: &str, state: &str| {
        let labels = format!("codename=\"meltdown\",instance={host:?},state={state:?}");
        format!("node_cpu_vulnerabilities_info{{{labels},mitigation=\"PTI\"}} 1\n")
    };
    let scrape = series("=1+1", "mitigation") + &series("db,\n1", "vulnerable");
    assert_eq!(
        printed(&["--csv", "--from", "/dev/stdin"], &scrape),
        "host,verdict,mode,vulnerable_to\n'=1+1,OK,kpti,\n\"db,\\n1\",CRITICAL,kpti,meltdown\n"
    );
    assert_eq!(
        printed(&["--from", "/dev/stdin"], &scrape).lines().count(),
        3
    );
    let check = status(&["--check", "--from", "/dev/null", "/dev/stdin"], &scrape);
    assert_eq!(check.status.code(), Some(2));

    let output = status(&["--json", "--from", "/dev/null", "/dev/stdin"], REPORT);
    let hosts = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["hosts"];
    assert_eq!(output.status.code(), Some(1));
    assert!(
        hosts[0]["error"]
            .as_str()
            .unwrap()
            .contains("no vulnerability lines")
    );
    assert_eq!(
        [&hosts[1]["host"], &hosts[1]["mode"]],
        ["/dev/stdin", "buffer_clear+kpti"]
    );
}

#[test]
fn every_output_names_what_was_not_understood() {
    let paste = format!("{REPORT}| tsa | Vulnerable |\n");
    let cause = "the line \"| tsa | Vulnerable |\" was not understood";
    let run = |flag| status(&[flag, "--from", "/dev/stdin"], &paste);

    let check = run("--check");
    assert_eq!(check.status.code(), Some(3));
    assert_eq!(
        String::from_utf8(check.stdout).unwrap(),
        format!(
            "MITAX UNKNOWN - {} | vulnerable=0 unknown=1 partly_mitigated=0\n",
            cause.replace('|', "/")
        )
    );
    let csv = run("--csv");
    assert!(
        csv.stdout
            .ends_with(b"\n/dev/stdin,UNKNOWN,buffer_clear+kpti,\n")
    );
    assert!(String::from_utf8(csv.stderr).unwrap().contains(cause));
    let found: Value = serde_json::from_slice(&run("--json").stdout).unwrap();
    assert_eq!(found["doubts"], json!([cause]));
    assert!(printed(&["--from", "/dev/stdin"], &paste).contains(cause));

    let vulnerable = format!("{paste}retbleed:Vulnerable\n");
    let check = status(&["--check", "--from", "/dev/stdin"], &vulnerable);
    assert_eq!(check.status.code(), Some(2));
}

#[test]
fn a_host_that_gave_no_answer_is_unknown_beside_the_others() {
    let failure = "db2 | UNREACHABLE! => {\"msg\": \"no route\"}\n";
    let paste = format!("db1 | CHANGED | rc=0 >>\n{REPORT}{failure}");
    let csv = status(&["--csv", "--from", "/dev/stdin"], &paste);
    assert_eq!(csv.status.code(), Some(1));
    assert_eq!(
        String::from_utf8(csv.stdout).unwrap(),
        "host,verdict,mode,vulnerable_to\ndb1,OK,buffer_clear+kpti,\ndb2,UNKNOWN,unknown,unknown\n"
    );
    for paste in [&paste, failure] {
        let check = status(&["--check", "--from", "/dev/stdin"], paste);
        let text = String::from_utf8(check.stdout).unwrap();
        assert_eq!(check.status.code(), Some(3));
        assert!(
            text.contains("db2: it has no vulnerability lines, and says \"UNREACHABLE!\""),
            "{text}"
        );
    }
}
