//! The part of `make accuracy` that CI has time for.

use std::process::Command;

use anyhow::Result;

/// So few and so short runs cannot judge the 10% median or the bounds' width.
const TARGETS: [(&str, &str); 7] = [
    ("Tax, with a reference", "within 30%"),
    ("Tax, no reference, no KPTI", "median error 25% or less"),
    ("Pure compute", "under 0.2% of CPU"),
    ("`mitigations=off`", "exactly 0"),
    ("Syscalls, with `--exact`", "within 2%"),
    ("CR3 writes, with `--exact`", "within 2%"),
    ("IBPB, with `--exact`", "within 2%"),
];

#[test]
fn the_tax_and_the_counts_match_the_truth_on_one_cpu_model() -> Result<()> {
    let output = Command::new(env!("CARGO_BIN_EXE_accuracy"))
        .args(["--check", "tax,off,exact", "--cpu", "amd"])
        .args(["--workload", "stat,pipe,compute"])
        .args(["--out", concat!(env!("CARGO_TARGET_TMPDIR"), "/accuracy")])
        .output()?;
    let report = String::from_utf8(output.stdout)?;
    let errors = String::from_utf8_lossy(&output.stderr);
    for (check, target) in TARGETS {
        let is_met = |line: &str| {
            let cells: Vec<_> = line.split('|').map(str::trim).collect();
            matches!(cells[..], [_, name, goal, _, "met", _] if name == check && goal.starts_with(target))
        };
        assert!(
            report.lines().any(is_met),
            "{check}: {target}\n{report}{errors}"
        );
    }
    // Pure compute is judged in points of CPU above: its bounds can miss by a hundredth of one.
    for case in ["| amd stat ", "| amd pipe "] {
        let row = report.lines().find(|line| line.starts_with(case));
        let holds_truth = row.is_some_and(|row| !row.contains('!'));
        assert!(holds_truth, "the bounds lost the truth\n{report}");
    }
    Ok(())
}
