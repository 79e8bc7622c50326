//! Holds the results of `make accuracy`, `make bench` and their like against `tests/baselines/`.

mod baseline;
mod figure;
mod page;

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub use self::baseline::accept;
use self::baseline::{AcceptedFigure, Checks, RunResults};
pub use self::figure::Figure;
pub use self::page::update_manual;

const BASELINES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/baselines");

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Standing {
    Met,
    /// The target is missed, but by no more than the accepted figure and its noise.
    MissedAsBefore(String),
    /// The target is missed by more than that, or has no accepted figure.
    Regressed(Option<String>),
}

impl Display for Standing {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Met => write!(formatter, "met"),
            Self::MissedAsBefore(was) => write!(formatter, "missed, as before (was {was})"),
            Self::Regressed(Some(was)) => write!(formatter, "REGRESSED (was {was})"),
            Self::Regressed(None) => write!(formatter, "MISSED, with no accepted result"),
        }
    }
}

pub struct Scorecard {
    accepted: Checks,
    run: RunResults,
    check: String,
    failed_checks: Vec<String>,
    problems: Vec<String>,
}

impl Scorecard {
    pub fn for_lab(suite: &str) -> Result<Self> {
        Self::open(Path::new(BASELINES).join(format!("{suite}.yml")))
    }

    pub fn for_this_cpu(suite: &str) -> Result<Self> {
        Self::for_lab(&format!("{}/{suite}", baseline::cpu_kind()?))
    }

    pub fn open(baseline: PathBuf) -> Result<Self> {
        Ok(Self {
            accepted: baseline::read_baseline(&baseline)?,
            run: RunResults {
                baseline,
                checks: Checks::new(),
            },
            check: String::new(),
            failed_checks: Vec::new(),
            problems: Vec::new(),
        })
    }

    /// Files the next figures under `check`. The name must include every option that changes
    /// what is measured, so that a partial run is never compared with a whole one.
    pub fn begin(&mut self, check: &str) {
        check.clone_into(&mut self.check);
        self.run.checks.entry(self.check.clone()).or_default();
    }

    pub fn judge(&mut self, target: &str, figure: &Figure) -> Standing {
        let accepted = (self.accepted.get(&self.check)).and_then(|targets| targets.get(target));
        let verdict = match accepted {
            _ if figure.is_met() => Standing::Met,
            Some(was) if figure.is_within_noise_of(was.value) => {
                Standing::MissedAsBefore(was.figure.clone())
            }
            was => Standing::Regressed(was.map(|was| was.figure.clone())),
        };
        let name = format!("{}: {target}", self.check);
        if matches!(verdict, Standing::Regressed(_)) {
            (self.problems).push(format!("{name}: {}: {verdict}", figure.text));
        }
        let entry = AcceptedFigure {
            figure: figure.text.clone(),
            value: (figure.value * 1e4).round() / 1e4,
            met: figure.is_met(),
        };
        let targets = self.run.checks.entry(self.check.clone()).or_default();
        if targets.insert(target.to_owned(), entry).is_some() {
            self.problems.push(format!("{name}: judged twice"));
        }
        verdict
    }

    /// Records that the current check could not run, so its results cannot be accepted.
    pub fn fail(&mut self, error: &anyhow::Error) {
        let problem = format!("{}: could not run: {error:#}", self.check);
        eprintln!("{problem}");
        self.problems.push(problem);
        self.failed_checks.push(self.check.clone());
    }

    /// Leaves `results.yml` in `out` for [`accept`], and fails with a line for each problem.
    pub fn finish(mut self, out: &Path) -> Result<()> {
        let checks = &mut self.run.checks;
        checks.retain(|check, _| !self.failed_checks.contains(check));
        for (check, targets) in checks.iter() {
            let accepted = self.accepted.get(check).into_iter().flatten();
            for (target, _) in accepted.filter(|(target, _)| !targets.contains_key(*target)) {
                (self.problems).push(format!("{check}: {target}: no longer measured"));
            }
        }
        checks.retain(|_, targets| !targets.is_empty());
        if checks.is_empty() && self.problems.is_empty() {
            self.problems.push("no target was judged".to_owned());
        }
        baseline::write(&out.join("results.yml"), &self.run)?;
        ensure!(self.problems.is_empty(), "{}", self.problems.join("\n"));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;
    use tempfile::{TempDir, tempdir};

    use super::*;

    fn scorecard(directory: &TempDir, check: &str) -> Scorecard {
        let mut scorecard = Scorecard::open(directory.path().join("baseline.yml")).unwrap();
        scorecard.begin(check);
        scorecard
    }

    /// Runs a check whose one target is 10 or less.
    fn passes(directory: &TempDir, check: &str, value: f64) -> bool {
        let mut scorecard = scorecard(directory, check);
        scorecard.judge("error", &Figure::at_most(value, 10.0, value));
        scorecard.finish(directory.path()).is_ok()
    }

    fn accept_last_run(directory: &TempDir) {
        accept(&directory.path().join("results.yml")).unwrap();
    }

    fn with_accepted(value: f64) -> TempDir {
        let directory = tempdir().unwrap();
        passes(&directory, "tax", value);
        accept_last_run(&directory);
        directory
    }

    #[test]
    fn a_target_with_no_accepted_result_must_be_met() {
        let directory = tempdir().unwrap();
        assert!(passes(&directory, "tax", 10.0));
        assert!(!passes(&directory, "tax", 10.1));
    }

    #[test]
    fn an_accepted_miss_fails_only_beyond_its_noise() {
        let directory = with_accepted(20.0);
        let passed = [24.0, 26.0, f64::NAN].map(|value| passes(&directory, "tax", value));
        assert_eq!(passed, [true, false, false]);
    }

    #[test]
    fn a_partial_run_neither_uses_nor_replaces_the_whole_runs_result() {
        let directory = with_accepted(20.0);
        assert!(!passes(&directory, "tax --cpu amd", 12.0));
        accept_last_run(&directory);
        assert!(passes(&directory, "tax", 20.0));
    }

    #[test]
    fn a_check_that_could_not_run_fails_and_is_not_accepted() {
        let directory = with_accepted(20.0);
        let mut broken = scorecard(&directory, "tax");
        broken.judge("error", &Figure::at_most(1.0, 10.0, ""));
        broken.fail(&anyhow!("no emulator"));
        assert!(broken.finish(directory.path()).is_err());
        accept_last_run(&directory);
        assert!(passes(&directory, "tax", 20.0));
    }

    #[test]
    fn a_run_fails_if_it_drops_a_target_or_judges_none() {
        let directory = with_accepted(20.0);
        let problem = |check| {
            let finished = scorecard(&directory, check).finish(directory.path());
            finished.unwrap_err().to_string()
        };
        assert_eq!(problem("tax"), "tax: error: no longer measured");
        assert_eq!(problem("other"), "no target was judged");
    }

    #[test]
    fn every_checked_in_baseline_opens() {
        let files = walkdir::WalkDir::new(BASELINES).into_iter();
        for file in files.map(Result::unwrap).filter(|it| it.path().is_file()) {
            assert!(
                !Scorecard::open(file.into_path())
                    .unwrap()
                    .accepted
                    .is_empty()
            );
        }
    }
}
