//! The files of results: those that are checked in, and the one that a run leaves.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The results by check, and then by target.
pub(super) type Checks = BTreeMap<String, BTreeMap<String, AcceptedFigure>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AcceptedFigure {
    pub figure: String,
    pub value: f64,
    pub met: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RunResults {
    pub baseline: PathBuf,
    pub checks: Checks,
}

/// Makes a run's results the accepted ones for its checks, and returns the file that changed.
pub fn accept(results: &Path) -> Result<PathBuf> {
    let run: RunResults = read(results)?;
    let mut checks = read_baseline(&run.baseline)?;
    checks.extend(run.checks);
    write(&run.baseline, &checks)?;
    Ok(run.baseline)
}

pub(super) fn read_baseline(path: &Path) -> Result<Checks> {
    if path.exists() {
        read(path)
    } else {
        Ok(Checks::new())
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let context = || format!("cannot read {}", path.display());
    serde_norway::from_slice(&fs::read(path).with_context(context)?).with_context(context)
}

pub(super) fn write(path: &Path, content: &impl Serialize) -> Result<()> {
    let text = serde_norway::to_string(content)?;
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, text))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Names this machine's kind of CPU, as in `AuthenticAMD-25-1` or `0x41-0xd0c`.
pub(super) fn cpu_kind() -> Result<String> {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").context("cannot read /proc/cpuinfo")?;
    let field = |name: &str| {
        let mut fields = cpuinfo.lines().filter_map(|line| line.split_once(':'));
        fields.find_map(|(key, value)| (key.trim() == name).then(|| value.trim()))
    };
    let (x86, arm64) = (
        ["vendor_id", "cpu family", "model"],
        ["CPU implementer", "CPU part"],
    );
    let parts: Vec<_> = x86.into_iter().chain(arm64).filter_map(field).collect();
    Ok(parts.join("-"))
}
