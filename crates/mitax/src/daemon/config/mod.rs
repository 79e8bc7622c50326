//! Reads the daemon's TOML file. `config/mitax.toml` shows every key.

#[cfg(test)]
mod tests;
mod values;

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use mitax_host::cgroups::Pattern;
use mitax_measure::Settings;
use mitax_model::stats::Ratio;
use serde::Deserialize;
use toml::Spanned;

use super::logs;
use crate::storage;

const DEFAULT_ADDRESS: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 15753));
const MAX_KIB: u64 = 64;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(deserialize_with = "values::listen_address")]
    pub listen_address: SocketAddr,
    pub web_config_file: Option<PathBuf>,
    pub log_level: logs::Level,
    pub log_format: logs::Format,
    pub state_dir: Option<PathBuf>,
    #[serde(deserialize_with = "values::interval_seconds")]
    interval_seconds: f64,
    #[serde(deserialize_with = "values::budget_percent")]
    budget_percent: f64,
    windows: Option<bool>,
    sampler: bool,
    calibration: bool,
    #[serde(deserialize_with = "values::some_cpus")]
    excluded_cpus: Option<Vec<usize>>,
    #[serde(deserialize_with = "values::cpus")]
    calibration_excluded_cpus: Vec<usize>,
    profile: Option<Spanned<PathBuf>>,
    pub reference: Option<PathBuf>,
    #[serde(deserialize_with = "values::cgroup_depth")]
    cgroup_depth: usize,
    #[serde(deserialize_with = "values::patterns")]
    split_cgroups: Vec<Pattern>,
    #[serde(deserialize_with = "values::max_cgroups")]
    max_cgroups: usize,
}

impl Default for Config {
    fn default() -> Self {
        let settings = Settings::default();
        Self {
            listen_address: DEFAULT_ADDRESS,
            web_config_file: None,
            log_level: logs::Level::default(),
            log_format: logs::Format::default(),
            state_dir: None,
            interval_seconds: settings.interval.as_secs_f64(),
            budget_percent: settings.budget_ratio.0 * 100.0,
            windows: settings.windows,
            sampler: settings.sampler,
            calibration: settings.calibration,
            excluded_cpus: settings.excluded_cpus,
            calibration_excluded_cpus: settings.calibration_excluded_cpus,
            profile: None,
            reference: None,
            cgroup_depth: settings.cgroup_depth,
            split_cgroups: settings.split_cgroups,
            max_cgroups: settings.max_cgroups,
        }
    }
}

impl Config {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let mut config = storage::read_text(path, MAX_KIB)
            .and_then(|text| Self::parse(&text))
            .with_context(|| format!("cannot use the config {}", path.display()))?;
        // A daemon's working directory is arbitrary, so paths are relative to the file's directory.
        let profile = config.profile.iter_mut().map(Spanned::get_mut);
        let others = [
            &mut config.reference,
            &mut config.state_dir,
            &mut config.web_config_file,
        ];
        for named in profile.chain(others.into_iter().flatten()) {
            *named = path.parent().unwrap_or(path).join(&named);
        }
        Ok(config)
    }

    pub fn check_as_reload_of(&self, first: &Self) -> anyhow::Result<()> {
        let kept = [
            (
                "listen_address",
                self.listen_address == first.listen_address,
            ),
            ("log_format", self.log_format == first.log_format),
            ("state_dir", self.state_dir == first.state_dir),
            ("excluded_cpus", self.excluded_cpus == first.excluded_cpus),
            (
                "interval_seconds",
                self.settings().interval == first.settings().interval,
            ),
        ];
        match kept.into_iter().find(|(_, is_kept)| !is_kept) {
            Some((key, _)) => bail!("{key} has changed, which takes a restart"),
            None => Ok(()),
        }
    }

    pub fn profile(&self) -> Option<&Path> {
        self.profile.as_ref().map(|path| path.get_ref().as_path())
    }

    pub fn settings(&self) -> Settings {
        Settings {
            interval: Duration::from_secs_f64(self.interval_seconds),
            budget_ratio: Ratio(self.budget_percent / 100.0),
            windows: self.windows,
            sampler: self.sampler,
            calibration: self.calibration,
            excluded_cpus: self.excluded_cpus.clone(),
            calibration_excluded_cpus: self.calibration_excluded_cpus.clone(),
            cgroup_depth: self.cgroup_depth,
            split_cgroups: self.split_cgroups.clone(),
            max_cgroups: self.max_cgroups,
        }
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        let line_at = |offset| text[..offset].matches('\n').count() + 1;
        // The library's own report of a syntax error quotes the line, and with it the key.
        let document = toml::Deserializer::parse(text)
            .map_err(|error| anyhow!("{}", error.to_string().trim_end()))?;
        let config: Self = serde_path_to_error::deserialize(document).map_err(|error| {
            let line = line_at(error.inner().span().unwrap_or_default().start);
            anyhow!("line {line}: {}: {}", error.path(), error.inner().message())
        })?;
        if let Some(profile) = &config.profile
            && config.calibration
        {
            bail!(
                "line {}: profile: stands in for calibration, so it needs `calibration = false`",
                line_at(profile.span().start)
            );
        }
        Ok(config)
    }
}
