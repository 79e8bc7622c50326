//! The rules pass their cases, and every alert has cases and a runbook section.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use mitax_harness::program;

use super::servers::{files_in, project};

/// The Helm chart replaces exactly this text in each link.
const RUNBOOK: &str = r#"{{ query "job:mitax_runbook:info" | first | label "url" }}"#;

pub fn promtool(command: [&str; 2], files: &[PathBuf]) -> Result<()> {
    let mut promtool = Command::new(program("promtool")?);
    let output = promtool.args(command).args(files).output()?;
    let text = [output.stdout, output.stderr].concat();
    ensure!(output.status.success(), "{}", text.escape_ascii());
    Ok(())
}

fn cases() -> Result<Vec<PathBuf>> {
    files_in(&project("config/rules/tests"), "yml")
}

#[test]
fn the_config_is_valid_and_the_rules_pass_their_cases() -> Result<()> {
    promtool(["check", "config"], &[project("config/prometheus.yml")])?;
    promtool(["test", "rules"], &cases()?)
}

#[test]
fn every_alert_is_tested_and_links_to_its_section_of_the_runbook() -> Result<()> {
    let alerts = fs::read_to_string(project("config/rules/alerts.yml"))?;
    let runbook = fs::read_to_string(project("docs/runbook.md"))?;
    let cases = cases()?.into_iter().map(fs::read_to_string);
    let cases = cases.collect::<Result<String, _>>()?;

    let names: Vec<_> = (alerts.lines())
        .filter_map(|line| line.trim().strip_prefix("- alert: "))
        .collect();
    let sections: Vec<_> = (runbook.lines())
        .filter_map(|line| line.strip_prefix("## "))
        .filter(|heading| heading.starts_with("Mitax"))
        .collect();
    assert!(!names.is_empty(), "{alerts}");
    assert_eq!(names, sections);
    for name in names {
        let anchor = format!("#{}", name.to_lowercase());
        let link = format!("runbook_url: '{RUNBOOK}{anchor}'\n");
        assert!(alerts.contains(&link), "{name} has no link");
        let fires = cases.lines().any(|line| line.ends_with(&anchor));
        assert!(fires, "{name} never fires in a case");
    }
    Ok(())
}

#[test]
fn the_rules_read_only_metrics_that_mitax_has() -> Result<()> {
    let metrics = fs::read_to_string(project("crates/mitax/src/render/metrics/golden.prom"))?;
    let mut files = files_in(&project("config/rules"), "yml")?;
    files.extend(files_in(&project("dashboards"), "json")?);
    let texts = files.into_iter().map(fs::read_to_string);
    let text = texts.collect::<Result<String, _>>()?;

    let words = text.split(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter));
    for word in words.filter(|word| word.contains("mitax_")) {
        let is_recorded = text.contains(&format!("- record: {word}\n"));
        let is_exported = ['{', ' '].map(|end| metrics.contains(&format!("\n{word}{end}")));
        assert!(is_recorded || is_exported.contains(&true), "no {word}");
    }
    Ok(())
}
