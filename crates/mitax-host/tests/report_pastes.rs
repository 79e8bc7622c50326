//! Pastes of many hosts give each its own reading, and damage never makes a host look protected.

use fastrand::Rng;
use mitax_host::report::{self, Doubt, Report};
use mitax_model::host::State;
use serde_json::json;

const PROTECTED: &str = "\
gather_data_sampling:Mitigation: Microcode
itlb_multihit:KVM: Mitigation: VMX disabled
l1tf:Mitigation: PTE Inversion; VMX: conditional cache flushes, SMT disabled
mds:Mitigation: Clear CPU buffers; SMT disabled
meltdown:Mitigation: PTI
mmio_stale_data:Not affected
retbleed:Mitigation: IBRS
spec_rstack_overflow:Not affected
spec_store_bypass:Mitigation: Speculative Store Bypass disabled via prctl
spectre_v1:Mitigation: usercopy/swapgs barriers and __user pointer sanitization
spectre_v2:Mitigation: IBRS; IBPB: conditional; RSB filling; BHI: Not affected
srbds:Not affected
tsx_async_abort:Mitigation: TSX disabled
";
/// Each replacement opens one gap in `PROTECTED`: at its start, at its end, or late in a line.
const GAPS: [(&str, &str); 7] = [
    ("Mitigation: Microcode", "Vulnerable: No microcode"),
    ("flushes, SMT disabled", "flushes, SMT vulnerable"),
    ("buffers; SMT disabled", "buffers; SMT vulnerable"),
    ("Mitigation: PTI", "Vulnerable"),
    ("Mitigation: IBRS\n", "Vulnerable\n"),
    ("BHI: Not affected", "BHI: Vulnerable, KVM: SW loop"),
    ("Mitigation: TSX disabled", "Vulnerable"),
];
/// Each rewrites `name:status` lines as another program prints them.
const FORMS: [fn(&str) -> String; 7] = [
    str::to_owned,
    paths,
    lscpu,
    lscpu_on_terminal,
    lscpu_json,
    phoronix,
    scrape,
];

fn each_line(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

fn prefixed(prefix: &str, text: &str) -> String {
    each_line(text, |line| format!("{prefix}{line}"))
}

fn paths(files: &str) -> String {
    prefixed("/sys/devices/system/cpu/vulnerabilities/", files)
}

fn lscpu_fields(files: &str) -> impl Iterator<Item = (String, String)> {
    files.lines().map(|line| {
        let (name, text) = line.split_once(':').unwrap();
        let text = match text.strip_prefix("Mitigation:") {
            Some(detail) => format!("Mitigation;{}", detail.replace(':', "")),
            None => text.to_owned(),
        };
        (name.replace('_', " ") + ":", text)
    })
}

fn lscpu(files: &str) -> String {
    let lines = lscpu_fields(files).map(|(name, text)| format!("Vulnerability {name:24}{text}\n"));
    "Architecture:  x86_64\n".to_owned() + &lines.collect::<Vec<_>>().concat()
}

fn lscpu_on_terminal(files: &str) -> String {
    let lines = lscpu_fields(files).map(|(name, text)| {
        let pieces = wrapped(&text, 40)
            .trim_end()
            .replace('\n', &format!("\n{:26}", ""));
        format!("  {name:24}{pieces}\n")
    });
    "Architecture:  x86_64\nVulnerabilities:\n".to_owned() + &lines.collect::<Vec<_>>().concat()
}

fn lscpu_json(files: &str) -> String {
    let field = |(name, text)| json!({"field": format!("Vulnerability {name}"), "data": text});
    let fields: Vec<_> = lscpu_fields(files).map(field).collect();
    format!("{:#}\n", json!({"lscpu": fields}))
}

fn phoronix(files: &str) -> String {
    let notes = files.lines().map(|line| {
        let line = line.replace("Mitigation:", "Mitigation of");
        line.replacen(':', ": ", 1)
    });
    format!(
        "Security Notes: {}\n",
        notes.collect::<Vec<_>>().join(" + ")
    )
}

fn scrape(files: &str) -> String {
    let series = each_line(files, |line| {
        let (name, text) = line.split_once(':').unwrap();
        let (state, detail) = match text.split_once(": ") {
            Some(("KVM", _)) => ("unknown", text),
            other => other.unwrap_or((text, "")),
        };
        let labels = format!(
            "codename={name:?},mitigation={detail:?},state={:?}",
            state.to_lowercase()
        );
        format!("node_cpu_vulnerabilities_info{{{labels}}} 1")
    });
    series + "# HELP node_scrape_error 1 if it failed\nnode_scrape_error 0\n"
}

fn wrapped(text: &str, width: usize) -> String {
    each_line(text, |line| {
        let characters: Vec<_> = line.chars().collect();
        let pieces: Vec<_> = characters.chunks(width).map(String::from_iter).collect();
        pieces.join("\n")
    })
}

/// Whether `status --check` has nothing to hold against the host.
fn looks_protected(report: &Report) -> bool {
    report.doubts.is_empty()
        && report.mitigations.vulnerabilities.iter().all(|it| {
            matches!(it.state, State::Mitigated | State::NotAffected)
                && !it.detail.to_lowercase().contains("vulnerable")
        })
}

fn only(paste: &str) -> Report {
    let [report] = report::parse(paste.as_bytes()).unwrap().try_into().unwrap();
    report
}

/// What each tool prints when `a1` and `b2` answer, and `c3` does not.
fn fleets(a: &str, b: &str) -> Vec<String> {
    let escaped = |text: &str| text.trim_end().replace('\n', "\\n");
    let result = |text: &str| {
        let lines: Vec<_> = text.lines().collect();
        json!({"out": {"failed": false, "stdout": text, "stdout_lines": lines}})
    };
    let interleaved = {
        let (a, b) = (prefixed("a1: ", a), prefixed("b2: ", b));
        let mut lines: Vec<_> = a.lines().enumerate().chain(b.lines().enumerate()).collect();
        lines.sort_unstable();
        lines
            .into_iter()
            .flat_map(|(_, line)| [line, "\n"])
            .collect::<String>()
    };
    let rule = "---------------";
    vec![
        format!(
            "a1 | CHANGED | rc=0 >>\n{a}c3 | FAILED | rc=127 >>\nsh: lscpu: not found\nb2 | CHANGED | rc=0 >>\n{b}"
        ),
        format!(
            "a1 | CHANGED | rc=0 | (stdout) {}\nb2 | CHANGED | rc=0 | (stdout) {}\nc3 | UNREACHABLE!: Failed to connect\n",
            escaped(a),
            escaped(b)
        ),
        format!(
            "PLAY [all] ***\nTASK [Find what is vulnerable] ***\nchanged: [a1]\nchanged: [b2]\n\
             fatal: [c3]: UNREACHABLE! => {{\"unreachable\": true}}\nTASK [debug] ***\n\
             ok: [a1] => {:#}\nok: [b2] => {:#}\nPLAY RECAP ***\n\
             a1   : ok=2  changed=1  unreachable=0  failed=0\n\
             c3   : ok=0  changed=0  unreachable=1  failed=0\n",
            result(a),
            result(b)
        ),
        format!("$ pdsh -a lscpu\n{interleaved}pdsh@admin: c3: ssh exited with exit code 255\n"),
        format!("clush: c3: exited with exit code 255\n{interleaved}"),
        format!("{rule}\na1\n{rule}\n{a}{rule}\nb2 (1)\n{rule}\n{b}{rule}\nc3\n{rule}\n"),
        format!(
            "[1] 10:00:01 [SUCCESS] a1\n{a}[2] 10:00:01 [FAILURE] c3 Exited with error code 255\n\
             [3] 10:00:02 [SUCCESS] b2\n{b}"
        ),
        format!(
            "a1:\n{}b2:\n{}c3:\n    Minion did not return. [No response]\n",
            prefixed("    ", a),
            prefixed("    ", b)
        ),
        format!("=== a1 ===\n{a}=== c3 ===\n=== b2 ===\n{b}"),
        format!("a1\n{a}b2\n{b}c3\n"),
    ]
}

#[test]
fn each_host_of_a_fleet_gets_its_own_reading() {
    let vulnerable = PROTECTED.replace("Mitigation: PTI", "Vulnerable");
    // Phoronix's notes come from no remote command.
    for form in [paths, lscpu, lscpu_on_terminal, lscpu_json, scrape] {
        let (a, b) = (form(PROTECTED), form(&vulnerable));
        for paste in fleets(&a, &b) {
            for paste in [prefixed("> ", &paste), paste.replace('\n', "\r\n"), paste] {
                let reports = report::parse(paste.as_bytes()).unwrap();
                let names: Vec<_> = reports.iter().flat_map(|it| &it.instance).collect();
                assert_eq!(names, ["a1", "b2", "c3"], "{paste}");
                for (report, alone) in reports.iter().zip([&a, &b]) {
                    assert_eq!(report.mitigations, only(alone).mitigations, "{paste}");
                    assert_eq!(report.doubts, [], "{paste}");
                }
                assert!(
                    matches!(reports[2].doubts[..], [Doubt::NoReport(_)]),
                    "{paste}"
                );
            }
        }
    }
}

#[test]
fn a_protected_host_stays_so_when_quoted_numbered_or_coloured() {
    for report in FORMS.map(|form| form(PROTECTED)) {
        for paste in [
            format!("# Mitigations of web1\n```console\n{report}```\nThanks\n"),
            prefixed("> > ", &report),
            prefixed("     7\t", &report),
            each_line(&report, |line| format!("\x1b[0;33m{line}\x1b[0m")),
        ] {
            let found = only(&paste);
            assert!(looks_protected(&found), "{:?} {paste}", found.doubts);
            assert_eq!(found, only(&report), "{paste}");
        }
    }
}

#[test]
fn a_doubt_names_its_cause() {
    let cut = |at| PROTECTED[..PROTECTED.find(at).unwrap()].to_owned();
    for (paste, cause) in [
        (cut("srbds"), "lacks srbds, tsx_async_abort"),
        (
            PROTECTED.replace("; BHI: Not affected", ""),
            "spectre_v2 is cut short",
        ),
        (
            PROTECTED.replace("ion\nspectre_v2", "ion spectre_v2"),
            "spectre_v1 is cut short or runs into",
        ),
        (
            PROTECTED.replace("PTI", "Moat"),
            "\"moat\" of meltdown is unknown",
        ),
        (
            format!("mds:Not affected\n{}", prefixed("a1: ", PROTECTED)),
            "name no host",
        ),
        (
            PROTECTED.replace("affected\nretb", "affected SMT vulnerable\nretb"),
            "mmio_stale_data is cut short or runs into",
        ),
        (PROTECTED.repeat(2), "more than once"),
        (format!("{PROTECTED}vmsc"), "\"vmsc\" was not understood"),
        (
            format!("{PROTECTED}ssh: connect to host b2: Connection refused\n"),
            "refused\" was not understood",
        ),
    ] {
        let doubts = report::parse(paste.as_bytes()).unwrap().remove(0).doubts;
        assert!(
            doubts.iter().any(|it| it.to_string().contains(cause)),
            "{doubts:?}"
        );
    }
}

#[test]
fn the_mode_of_another_architecture_or_of_merged_hosts_is_unknown() {
    for paste in [
        "Architecture: s390x\nVulnerability Spec store bypass: Mitigation; Speculative Store Bypass disabled",
        "meltdown:Mitigation: RFI Flush",
        &format!("{PROTECTED}{PROTECTED}tsa:Mitigation: Clear CPU buffers"),
    ] {
        let found = only(paste).mitigations;
        assert_eq!(
            (&*found.mode, found.mechanisms.len()),
            ("unknown", 0),
            "{paste}"
        );
        assert_eq!(found.vulnerabilities[0].state, State::Mitigated);
    }
}

/// The text must be ASCII, so that it can be cut anywhere.
fn damaged(text: &str, random: &mut Rng) -> String {
    let (width, at) = (random.usize(20..140), random.usize(..=text.len()));
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    match random.u8(..11) {
        0 => wrapped(text, width),
        1 => each_line(text, |line| {
            match line.get(..width).and_then(|it| it.rfind(' ')) {
                Some(space) => format!("{}\n{}", &line[..space], &line[space + 1..]),
                None => line.to_owned(),
            }
        }),
        2 => each_line(text, |line| line.chars().take(width).collect()),
        3 | 4 => {
            let prefixes = [
                "> ",
                ">",
                "| ",
                "# ",
                "- ",
                "+",
                "  ",
                "h1: ",
                "[h1] out: ",
                "12 ",
                "10:00:01 h1 sh[7]: ",
            ];
            prefixed(random.choice(prefixes).unwrap(), text)
        }
        5 => text.replace(
            '\n',
            random
                .choice(["", " ", "\\n", "<br>", ", ", "\r", "^M\n"])
                .unwrap(),
        ),
        6 => format!("{text:?}"),
        7 => text[..at].to_owned(),
        8 => text[at..].to_owned(),
        9 => text[..at].to_owned() + &text[at..].replacen('\n', " ", 1),
        _ => {
            if !lines.is_empty() {
                lines.remove(random.usize(..lines.len()));
            }
            lines.concat()
        }
    }
}

#[test]
fn no_damage_makes_a_vulnerable_host_look_protected() {
    let mut random = Rng::with_seed(1);
    let mut still_read = 0;
    for _ in 0..1_500 {
        let (closed, open) = random.choice(GAPS).unwrap();
        let form = random.choice(FORMS).unwrap();
        let (safe, vulnerable) = (form(PROTECTED), form(&PROTECTED.replace(closed, open)));
        let mut paste = match random.u8(..3) {
            0 => random.choice(fleets(&vulnerable, &vulnerable)).unwrap(),
            _ => vulnerable,
        };
        // A second cut could leave a few files from the middle, which read as the user's choice.
        paste = damaged(&paste, &mut random);
        for _ in 0..random.u8(..3) {
            paste = match random.u8(..3) {
                0 => wrapped(&paste, random.usize(40..120)),
                1 => prefixed(random.choice(["> ", "h2: ", "* "]).unwrap(), &paste),
                _ => paste.replace('\n', "\r\n"),
            };
        }
        let reports = report::parse(paste.as_bytes()).unwrap_or_default();
        assert!(!reports.iter().any(looks_protected), "{paste}");
        let is_read = reports
            .iter()
            .any(|it| it.mitigations.vulnerabilities.len() > 6);
        still_read += usize::from(is_read);
        // A protected host's report in the same file must not speak for both.
        if is_read {
            let both = report::parse(format!("{safe}{paste}").as_bytes());
            assert!(
                !both.is_ok_and(|all| all.iter().all(looks_protected)),
                "{paste}"
            );
        }
    }
    assert!(still_read > 300, "{still_read}");
}
