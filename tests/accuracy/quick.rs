//! The part of `make accuracy` that CI has time for.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

/// A check, and how its target starts.
type Target = (&'static str, &'static str);

/// So few and so short runs cannot judge the median or the bounds' width.
const WITH_A_REFERENCE: Target = ("Tax, with a reference", "within 30%");
const COUNTS: [Target; 3] = [
    ("Syscalls, with `--exact`", "within 2%"),
    ("CR3 writes, with `--exact`", "within 2%"),
    ("IBPB, with `--exact`", "within 2%"),
];

#[test]
fn the_tax_matches_the_truth_with_thunks() -> Result<()> {
    let targets = [
        WITH_A_REFERENCE,
        ("`mitigations=off`", "exactly 0"),
        ("Tax, no reference, no KPTI", "median error 25% or less"),
        ("Pure compute", "under 0.2% of CPU"),
    ];
    assert_true_tax("amd", &["stat", "pipe", "compute"], "tax,off", &targets)
}

#[test]
#[ignore = "the tests of the probes check these counts against the workloads' own"]
fn the_counts_match_the_truth_with_thunks() -> Result<()> {
    report_that_meets(&COUNTS, "exact", "amd", &["stat", "pipe", "compute"]).map(drop)
}

/// KPTI is about half of the tax on `read` here, so a wrong price for it cannot hide. On Skylake the
/// BHB loop would dwarf it.
#[test]
fn the_tax_matches_the_truth_with_kpti() -> Result<()> {
    assert_true_tax("old-intel", &["read"], "tax", &[WITH_A_REFERENCE])
}

#[test]
#[ignore = "KPTI is slow to emulate"]
fn the_counts_match_the_truth_with_kpti() -> Result<()> {
    let targets = [&COUNTS[..], &[("VERW, with `--exact`", "within 2%")]].concat();
    report_that_meets(&targets, "exact", "old-intel", &["read", "pipe"]).map(drop)
}

fn report_that_meets(
    targets: &[Target],
    checks: &str,
    cpu: &str,
    workloads: &[&str],
) -> Result<String> {
    let out = Path::new(env!("CARGO_TARGET_TMPDIR")).join("accuracy");
    let output = Command::new(env!("CARGO_BIN_EXE_accuracy"))
        .args(["--check", checks, "--cpu", cpu])
        .args(["--workload", &workloads.join(",")])
        .arg("--out")
        .arg(out.join(cpu).join(checks))
        .output()?;
    let report = String::from_utf8(output.stdout)?;
    let errors = String::from_utf8_lossy(&output.stderr);
    for &(check, target) in targets {
        let is_met = |line: &str| {
            let cells: Vec<_> = line.split('|').map(str::trim).collect();
            matches!(cells[..], [_, name, goal, _, "met", _] if name == check && goal.starts_with(target))
        };
        assert!(
            report.lines().any(is_met),
            "{check}: {target}\n{report}{errors}"
        );
    }
    Ok(report)
}

fn assert_true_tax(cpu: &str, workloads: &[&str], checks: &str, targets: &[Target]) -> Result<()> {
    let report = report_that_meets(targets, checks, cpu, workloads)?;
    // Pure compute is judged in points of CPU: its bounds can miss by a hundredth of one.
    for workload in workloads.iter().filter(|&&name| name != "compute") {
        let case = format!("| {cpu} {workload} ");
        let row = report.lines().find(|line| line.starts_with(&case));
        let holds_truth = row.is_some_and(|row| !row.contains('!'));
        assert!(holds_truth, "the bounds lost the truth\n{report}");
    }
    Ok(())
}
