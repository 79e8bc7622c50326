//! One host gives one reading, in every form that people keep its report.

use mitax_host::report::{self, Doubt, MAX_BYTES, Report, ReportError};
use mitax_model::host::State;
use mitax_model::mechanism::Variant;

const GREP: &str = "\
meltdown:Mitigation: PTI
spec_store_bypass:Vulnerable
spectre_v2:Mitigation: Retpolines; IBPB: conditional; RSB filling; BHI: SW loop, KVM: SW loop
";
const FLAT: &str = "\
Architecture:                    x86_64
BIOS Vendor ID:                  Unknown
Vulnerability Meltdown:          Mitigation; PTI
Vulnerability Spec store bypass: Vulnerable
Vulnerability Spectre v2:        Mitigation; Retpolines; IBPB conditional; RSB filling; BHI SW loop, KVM SW loop
";
const WRAPPED: &str = "\
Vulnerabilities:
  Meltdown:          Mitigation; PTI
  Spec store bypass: Vulnerable
  Spectre v2:        Mitigation; Retpolines; IBPB cond
                     itional; RSB filling; BHI SW loop
                     , KVM SW loop
Flags:               aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
                     a
";
const NESTED: &str = r#"{"lscpu": [{"field": "Vulnerabilities:", "data": null, "children": [
  {"field": "Meltdown:", "data": "Mitigation; PTI"},
  {"field": "Spec store bypass:", "data": "Vulnerable"},
  {"field": "Spectre v2:", "data": "Mitigation; Retpolines; RSB filling; BHI SW loop"}]}]}"#;

fn each_line(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

#[track_caller]
fn assert_reading(report: impl AsRef<[u8]>) {
    let shown = String::from_utf8_lossy(report.as_ref()).into_owned();
    let Report {
        mitigations: found,
        doubts,
        ..
    } = parse(report.as_ref()).unwrap();
    // The sample has only three of the kernel's files, and one case gives them twice.
    let is_expected = |it: &Doubt| matches!(it, Doubt::Missing(_) | Doubt::Repeated(_));
    assert!(doubts.iter().all(is_expected), "{doubts:?} {shown}");
    assert_eq!(found.mode, "bhb_clear+kpti+retpoline+rsb_fill", "{shown}");
    let names: Vec<_> = found
        .vulnerabilities
        .iter()
        .map(|found| &found.name)
        .collect();
    assert_eq!(
        names,
        ["meltdown", "spec_store_bypass", "spectre_v2"],
        "{shown}"
    );
}

#[test]
fn every_form_survives_editors_and_pasting() {
    let paths = each_line(GREP, |line| {
        format!("/sys/devices/system/cpu/vulnerabilities/{line}")
    });
    for form in [GREP, &paths, FLAT, WRAPPED, NESTED] {
        assert_reading(form);
        assert_reading(format!("\u{feff}{}", form.replace('\n', "\r\n\r\n")));
        assert_reading(format!(
            "Host: web1\nme@web1:~$ grep . vulnerabilities/*\n{form}\n$ "
        ));
        assert_reading(each_line(form, |line| format!("      {line}  ")));
        let utf16 = format!("\u{feff}{form}");
        assert_reading(
            utf16
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>(),
        );
    }
    for form in [GREP, &paths, FLAT, WRAPPED] {
        assert_reading(form.to_uppercase());
        assert_reading(form.to_lowercase());
    }
    assert_reading(each_line(&paths, |line| format!("web1: {line}")));
    assert_reading(each_line(GREP, |line| format!("./{line}")));
    assert_reading(each_line(GREP, |line| {
        format!("\x1b[35m{}", line.replacen(':', "\x1b[m:", 1))
    }));
    assert_reading(FLAT.replace("Vulnerability", "Vulnérabilité"));
    assert_reading(WRAPPED.replace("Vulnerabilities:\n", ""));
    assert_reading(format!("{GREP}{FLAT}"));
}

#[test]
fn a_wrap_at_a_space_keeps_the_words_apart() {
    let report = "
Spectre v2:        Mitigation; Retpolines; RSB
                    filling; BHI SW loop; IBPB
                    always-on; IBRS_FW; STIBP
                   forced
";
    let found = parse(report.as_bytes()).unwrap().mitigations;
    assert_eq!(found.mode, "bhb_clear+ibpb_always+retpoline+rsb_fill+stibp");
}

#[test]
fn a_vulnerability_from_the_future_is_kept_in_every_form() {
    for report in [
        format!("{GREP}new_bug:Never seen"),
        format!("{FLAT}Vulnerability New bug: Never seen"),
        WRAPPED.replace("  Meltdown", "  New bug:           Never seen\n  Meltdown"),
        NESTED
            .replace("Meltdown:", "New bug:")
            .replace("Mitigation; PTI", "Never seen"),
    ] {
        let found = parse(report.as_bytes())
            .unwrap()
            .mitigations
            .vulnerabilities;
        let new = found.iter().find(|found| found.name == "new_bug").unwrap();
        assert_eq!(
            (new.state, new.detail.as_str()),
            (State::Unknown, "Never seen")
        );
    }
}

#[test]
fn lscpu_also_tells_the_core_the_flags_and_the_hypervisor() {
    let arm =
        "Model name: Neoverse-V2\nStepping: r0p0\nVulnerability Spectre v2: Mitigation; CSV2, BHB";
    let found = parse(arm.as_bytes()).unwrap();
    assert_eq!(
        found.mitigations.mechanisms[0].variant,
        Some(Variant::BranchLoop(132))
    );
    assert!(!found.guest);
    let found = parse(b"Flags: pti hypervisor\nVulnerability Meltdown: Not affected").unwrap();
    assert_eq!(
        (found.mitigations.mode.as_str(), found.guest),
        ("kpti", true)
    );
}

#[test]
fn what_is_not_one_hosts_report_is_refused() {
    let refusal = |text: &str| parse(text.as_bytes()).unwrap_err();
    assert!(matches!(refusal(""), ReportError::NoVulnerabilities));
    assert!(matches!(
        refusal("Status: Vulnerable\nkey:value"),
        ReportError::UnknownForm(line) if line == "Status: Vulnerable"
    ));
    assert!(matches!(
        refusal(
            "Vulnerabilities:\n  Type: mds status: Vulnerable\n  Type: tsa status: Not affected"
        ),
        ReportError::UnknownForm(_)
    ));
    assert!(matches!(refusal(&NESTED[..100]), ReportError::Json(_)));
    assert!(matches!(
        refusal(&format!("{GREP}meltdown:Vulnerable")),
        ReportError::Contradiction { .. }
    ));
    let two_hosts = format!(
        "{NESTED}\n{}",
        NESTED.replace("Mitigation; PTI", "Vulnerable")
    );
    assert!(matches!(
        refusal(&two_hosts),
        ReportError::Contradiction { .. }
    ));
    let large = " ".repeat(usize::try_from(MAX_BYTES).unwrap()) + GREP;
    assert!(matches!(refusal(&large), ReportError::TooLarge));
}

#[test]
fn damaged_reports_never_panic_and_list_each_name_once() {
    let mut random = fastrand::Rng::with_seed(2);
    let pieces = [
        "\n",
        ":",
        " ",
        "é",
        "İ",
        "\u{a0}",
        "\x1b",
        "{",
        "\"lscpu\"",
        "KVM: ",
        "vulnerabilities/",
    ];
    let mut accepted = 0;
    for _ in 0..3_000 {
        let mut bytes = random
            .choice([GREP, FLAT, WRAPPED, NESTED])
            .unwrap()
            .as_bytes()
            .to_vec();
        for _ in 0..random.usize(1..6) {
            let start = random.usize(..=bytes.len());
            let end = bytes.len().min(start + random.usize(..8));
            bytes.splice(start..end, random.choice(pieces).unwrap().bytes());
            let at = random.usize(..bytes.len());
            bytes[at] ^= random.choice([0, 0, 0, 0x80]).unwrap();
        }
        for report in report::parse(&bytes).unwrap_or_default() {
            let found = report.mitigations.vulnerabilities;
            assert!(found.is_sorted_by(|left, right| left.name < right.name));
            accepted += 1;
        }
    }
    assert!(accepted > 1_000);
}

fn parse(bytes: &[u8]) -> Result<Report, ReportError> {
    let [only] = report::parse(bytes)?.try_into().unwrap();
    Ok(only)
}

/// Each status as the kernel writes it, and as the Phoronix Test Suite does.
const RETOLD: [(&str, &str, &str); 7] = [
    (
        "itlb_multihit",
        "KVM: Mitigation: VMX disabled",
        "KVM: Mitigation of VMX disabled",
    ),
    ("l1tf", "Not affected", "Not affected"),
    (
        "mds",
        "Vulnerable: Clear CPU buffers attempted, no microcode; SMT disabled",
        "Vulnerable: Clear buffers attempted no microcode; SMT disabled",
    ),
    (
        "spec_rstack_overflow",
        "Mitigation: safe RET, no microcode",
        "Mitigation of safe RET no microcode",
    ),
    (
        "spec_store_bypass",
        "Mitigation: Speculative Store Bypass disabled via prctl",
        "Mitigation of SSB disabled via prctl",
    ),
    (
        "spectre_v2",
        "Mitigation: Enhanced IBRS + Retpolines, IBPB: conditional, IBRS_FW, STIBP: forced, RSB filling",
        "Mitigation of Enhanced IBRS plus Retpolines IBPB: conditional IBRS_FW STIBP: forced RSB filling",
    ),
    (
        "srbds",
        "Unknown: Dependent on hypervisor status",
        "Unknown: Dependent on hypervisor status",
    ),
];

fn assert_as_from_the_kernel(report: &Report) {
    let files = RETOLD.map(|(name, text, _)| format!("{name}:{text}\n"));
    let original = parse(files.concat().as_bytes()).unwrap().mitigations;
    assert_eq!(report.mitigations.mechanisms, original.mechanisms);
    let states = |all: &mitax_model::host::Mitigations| {
        let each = all.vulnerabilities.iter();
        each.map(|it| (it.name.clone(), it.state, it.unknown_wording.clone()))
            .collect::<Vec<_>>()
    };
    assert_eq!(states(&report.mitigations), states(&original));
}

#[test]
fn phoronixs_notes_read_as_the_kernels_files_do() {
    let notes = RETOLD.map(|(name, _, text)| format!("{name}: {text}"));
    for (title, joint) in [
        ("Security Notes: ", " + "),
        ("Kernel: 6.1\r\n  Security:  ", "\r\n     + "),
    ] {
        let text = format!("{title}{}\nPython 3.11\n", notes.join(joint));
        assert_as_from_the_kernel(&parse(text.as_bytes()).unwrap());
    }
}

#[test]
fn phoronixs_notes_may_be_wrapped_at_any_space() {
    let notes = RETOLD
        .map(|(name, _, text)| format!("{name}: {text}"))
        .join(" + ");
    for (at, _) in notes.match_indices(' ') {
        let wrapped = format!("{}\n  {}\nPython 3.11", &notes[..at], &notes[at + 1..]);
        assert_as_from_the_kernel(&parse(wrapped.as_bytes()).unwrap());
    }
}

#[test]
fn a_scrape_gives_each_instance_as_the_kernels_files_do() {
    let scrape = |instance: &str| {
        let series = RETOLD.map(|(name, text, _)| {
            let (state, rest) = match text.split_once(": ") {
                Some(("KVM", _)) => ("unknown", text),
                other => other.unwrap_or((text, "")),
            };
            let (state, metric) = (state.to_lowercase(), "node_cpu_vulnerabilities_info");
            format!(
                "{metric}{{codename={name:?}, {instance}mitigation={rest:?},state={state:?}}} 1\r\n"
            )
        });
        series.concat() + "node_load1 1\n"
    };
    assert_as_from_the_kernel(&parse(scrape("").as_bytes()).unwrap());
    let stored = scrape("").replace("mitigation=\"\",", "");
    assert_as_from_the_kernel(&parse(stored.as_bytes()).unwrap());
    let both = scrape("instance=\"b\\\"}\",") + &scrape("instance=\"a\",");
    let reports = report::parse(both.as_bytes()).unwrap();
    let names = reports
        .iter()
        .map(|it| it.instance.as_deref().unwrap())
        .collect::<Vec<_>>();
    assert_eq!(names, ["a", "b\"}"]);
    reports.iter().for_each(assert_as_from_the_kernel);
    assert!(matches!(
        parse(&both.as_bytes()[..60]),
        Err(ReportError::CutSeries)
    ));
    let old = b"node_cpu_vulnerabilities_info{codename=\"mds\",state=\"mitigation\"} 1";
    assert!(matches!(parse(old), Err(ReportError::NoWording)));
}
