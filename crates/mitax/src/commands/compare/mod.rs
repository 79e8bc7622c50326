//! `mitax compare`: what changed between two recordings, profiles, boots or tables.
//!
//! `operand` turns each argument into one side of the model's comparison.

mod operand;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use mitax_model::analysis::comparison::Comparison;
use mitax_model::analysis::update::Update;

use self::operand::Operand;
use super::{gate, terminal};
use crate::render::view::comparison::document;
use crate::render::view::describe;
use crate::storage::history::DEFAULT_DIRECTORY;
use crate::storage::{InputFile, name_of};

#[derive(clap::Args)]
pub struct CompareArguments {
    /// A recording, a profile or a CSV table of at most 16 MiB, or boot:NAME, where NAME is `previous`,
    /// `current`, a kernel release or a fingerprint.
    before: PathBuf,
    /// The same, after the change.
    after: PathBuf,
    /// Where the daemon keeps the history of boots.
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DIRECTORY)]
    state_dir: PathBuf,
    /// Print JSON.
    #[arg(long)]
    json: bool,
    /// Exit with 3 if a metric is worse by more than this, and noise does not explain it.
    #[arg(long, value_name = "PERCENT", value_parser = gate::parse_percent)]
    fail_above: Option<f64>,
}

pub fn run(arguments: &CompareArguments) -> anyhow::Result<ExitCode> {
    let comparison = between(&arguments.before, &arguments.after, &arguments.state_dir)?;
    terminal::print_result(arguments.json, &comparison, &document(&comparison).text())?;
    let Some(percent) = arguments.fail_above else {
        return Ok(ExitCode::SUCCESS);
    };
    Ok(gate::judge(&comparison, percent)?.announce())
}

/// Compares two operands. Each is a file, or `boot:NAME` for a boot in the history in `state_dir`.
fn between(before: &Path, after: &Path, state_dir: &Path) -> anyhow::Result<Comparison> {
    let [old, new] = Operand::read_both([before, after], state_dir)?;
    let comparison = match old.boot.zip(new.boot) {
        Some((old_boot, new_boot)) => {
            let update = Update::between(&old_boot, &new_boot);
            let verdict = describe(&update);
            Comparison::of_boots([old.side, new.side], update).map(|mut comparison| {
                comparison.warnings.insert(0, verdict);
                comparison
            })
        }
        None => Comparison::between(&old.side, &new.side),
    };
    comparison
        .with_context(|| format!("cannot compare {} with {}", name_of(before), name_of(after)))
}

/// Reads a stored comparison, and words its verdict anew, since older releases named secret flags.
pub fn reopen(file: &InputFile) -> anyhow::Result<Comparison> {
    let mut stored: Comparison = file.parse()?;
    if let Some((update, verdict)) = stored.update.as_ref().zip(stored.warnings.first_mut()) {
        *verdict = describe(update);
    }
    Ok(stored)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use mitax_model::analysis::comparison::Finding;
    use mitax_model::mechanism::Operation;
    use mitax_model::stats::Estimate;
    use mitax_model::stored::ProfileFile;
    use serde_json::json;

    use super::*;
    use crate::example;
    use crate::storage::json;

    #[test]
    fn an_older_comparison_of_boots_is_reopened_without_secret_flags() -> anyhow::Result<()> {
        let mut stored: serde_json::Value =
            serde_json::from_str(include_str!("../../../tests/samples/comparison/1.json"))?;
        stored["update"] = json!(Update::latest(&example::history()));
        stored["update"]["change"]["changed"] = json!(["boot_flags"]);
        stored["update"]["change"]["added_flags"] = json!(["enrol=hunter2"]);
        stored["after"]["host"]["boot_flags"] = json!(["enrol=hunter2"]);
        stored["warnings"] = json!(["Since booting with enrol=hunter2, this host is slower."]);
        let found = example::read_back(stored.to_string(), |path| reopen(&InputFile::read(path)?));
        let found = json::render(&found.unwrap())?;
        assert!(found.contains("booting with enrol=[hidden]"), "{found}");
        assert!(!found.contains("hunter2"), "{found}");
        Ok(())
    }

    #[test]
    fn two_profiles_are_compared_operation_by_operation() -> anyhow::Result<()> {
        let directory = tempfile::tempdir()?;
        let files = ["old.json", "new.json"].map(|it| directory.path().join(it));
        for (file, seconds) in files.iter().zip([400e-9, 300e-9]) {
            let mut profile = example::profile();
            let round = profile.measurements.basket.entry(Operation::Stat);
            round.or_default().seconds = Estimate::exact(seconds);
            fs::write(file, json::render(&ProfileFile::from(profile))?)?;
        }
        let found = between(&files[0], &files[1], directory.path())?;
        let stat = found.metrics.iter().find(|it| it.name == "stat").unwrap();
        assert!((stat.change.unwrap() + 0.25).abs() < 1e-9, "{stat:?}");
        Ok(())
    }

    #[test]
    fn two_boots_are_judged_on_the_old_load_at_the_new_prices() -> anyhow::Result<()> {
        let state = tempfile::tempdir()?;
        let saved = |entry| example::save(state.path(), entry);
        let files: Vec<_> = example::history().into_iter().map(saved).collect();
        let boots = ["boot:previous", "boot:6.12.3-amd64"].map(PathBuf::from);
        for operands in [&boots[..], &files] {
            let found = between(&operands[0], &operands[1], state.path())?;
            let judged: Vec<_> = found
                .metrics
                .iter()
                .filter(|row| row.loss.is_some())
                .map(|row| (&*row.name, row.verdict))
                .collect();
            let repriced = ["repriced_tax_ratio", "repriced_cpu_ratio"];
            assert_eq!(judged, repriced.map(|name| (name, Finding::Worse)));
            assert_eq!(found.metrics[1].after_runs.len(), 10);
            assert!(found.warnings[0].contains("kpti"), "{:?}", found.warnings);
        }
        Ok(())
    }
}
