//! `mitax run`: the daemon, with the flags laid over its config file.

use std::net::SocketAddr;
use std::path::PathBuf;

use super::paths::Paths;
use crate::daemon::config::Config;
use crate::daemon::{self, server};

#[derive(clap::Args)]
pub struct RunArguments {
    /// Where to serve /metrics and /healthz [default: 127.0.0.1:15753].
    #[arg(long = "web.listen-address", value_name = "ADDRESS", value_parser = server::listen_address)]
    listen_address: Option<SocketAddr>,
    /// A YAML file of at most 1 MiB that turns on TLS or passwords, as for other exporters.
    #[arg(long = "web.config.file", value_name = "FILE")]
    web_config_file: Option<PathBuf>,
    /// A TOML file of settings, of at most 64 KiB, which the other flags override.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A profile from a mitigations=off boot, of at most 1 MiB, or a directory of them.
    #[arg(long, value_name = "PATH")]
    reference: Option<PathBuf>,
    /// Where to keep the history [default: /var/lib/mitax].
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    #[command(flatten)]
    paths: Paths,
}

pub fn run(arguments: &RunArguments) -> anyhow::Result<()> {
    daemon::run(&|| read_config(arguments), &arguments.paths.roots())
}

fn read_config(arguments: &RunArguments) -> anyhow::Result<Config> {
    let file = arguments.config.as_deref().map(Config::read).transpose()?;
    let mut config = file.unwrap_or_default();
    config.listen_address = arguments.listen_address.unwrap_or(config.listen_address);
    config.reference = arguments.reference.clone().or(config.reference);
    config.web_config_file = arguments.web_config_file.clone().or(config.web_config_file);
    config.state_dir = arguments.state_dir.clone().or(config.state_dir);
    Ok(config)
}
