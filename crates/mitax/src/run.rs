//! `mitax run`: one thread measures, and the main one serves what it publishes.

mod measuring;
mod systemd;

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Context;
use tokio::signal::unix::{SignalKind, signal};
use tracing::{error, info};

use self::measuring::{Measuring, Plan};
use crate::config::Config;
use crate::paths::Paths;
use crate::server::{Server, WebConfig};
use crate::{http, logs};

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to serve /metrics and /healthz [default: 127.0.0.1:15753].
    #[arg(long = "web.listen-address", value_name = "ADDRESS", value_parser = http::listen_address)]
    listen_address: Option<SocketAddr>,
    /// A YAML file of at most 1 MiB that turns on TLS or passwords, as for other exporters.
    #[arg(long = "web.config.file", value_name = "FILE")]
    web_config_file: Option<PathBuf>,
    /// A TOML file of settings, of at most 64 KiB, which the other flags override.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A profile from a mitigations=off boot, of at most 1 MiB, to price KPTI and IBRS.
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
    /// Where to keep the history [default: /var/lib/mitax].
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    #[command(flatten)]
    paths: Paths,
}

/// Every file that the arguments lead to, read and checked before any of it takes effect.
struct Setup {
    config: Config,
    web: WebConfig,
    plan: Plan,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .context("cannot start the event loop")?
        .block_on(serve(arguments))
}

async fn serve(arguments: &Arguments) -> anyhow::Result<()> {
    let Setup { config, web, plan } = Setup::read(arguments)?;
    let set_log_level = logs::start(config.log_level);
    // From here on a signal waits its turn, so one during start-up also stops cleanly.
    let mut terminate = signal(SignalKind::terminate()).context("cannot handle SIGTERM")?;
    let mut interrupt = signal(SignalKind::interrupt()).context("cannot handle SIGINT")?;
    let mut hang_up = signal(SignalKind::hangup()).context("cannot handle SIGHUP")?;

    let mut server = Server::bind(config.listen_address)?;
    let (mut measuring, mut published) = Measuring::start(plan)?;
    let interval = config.settings().interval;
    let endpoints = http::router(published.clone(), interval);
    server.offer(endpoints.clone(), web)?;
    systemd::ready(interval);

    let signal = loop {
        tokio::select! {
            () = server.accept() => {}
            outcome = published.changed() => match outcome {
                Ok(()) => systemd::feed_watchdog(),
                // Ending lets a supervisor start mitax again.
                Err(_) => return measuring.stop(),
            },
            _ = hang_up.recv() => if let Some(new) = Setup::reload(arguments, &config) {
                set_log_level(new.config.log_level);
                server.offer(endpoints.clone(), new.web)?;
                measuring.follow(new.plan);
                info!("reloaded the config");
            },
            _ = terminate.recv() => break "SIGTERM",
            _ = interrupt.recv() => break "SIGINT",
        }
    };
    info!(signal, "stopping");
    measuring.stop()
}

impl Setup {
    fn read(arguments: &Arguments) -> anyhow::Result<Self> {
        let file = arguments.config.as_deref().map(Config::read).transpose()?;
        let mut config = file.unwrap_or_default();
        config.listen_address = arguments.listen_address.unwrap_or(config.listen_address);
        config.reference = arguments.reference.clone().or(config.reference);
        config.web_config_file = arguments.web_config_file.clone().or(config.web_config_file);
        config.state_dir = arguments.state_dir.clone().or(config.state_dir);
        let web = config.web_config_file.as_deref().map(WebConfig::read);
        Ok(Self {
            web: web.transpose()?.unwrap_or_default(),
            plan: Plan::new(&config, arguments.paths.roots())?,
            config,
        })
    }

    fn reload(arguments: &Arguments, first: &Config) -> Option<Self> {
        let outcome = Self::read(arguments).and_then(|new| {
            new.config.check_as_reload_of(first)?;
            Ok(new)
        });
        match &outcome {
            Ok(_) => systemd::show(""),
            Err(cause) => {
                error!(cause = format!("{cause:#}"), "keeping the old config");
                systemd::show(&format!("Keeping the old config: {cause:#}"));
            }
        }
        outcome.ok()
    }
}
