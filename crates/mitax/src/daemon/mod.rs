//! Runs the daemon: one thread measures, and the main one serves what it publishes.
//!
//! `measuring` runs the monitor and feeds the `history`. `server` accepts connections, and
//! `endpoints` answers them from the latest snapshot. SIGHUP reloads the `config`.

pub mod config;
pub mod endpoints;
mod history;
pub mod logs;
mod measuring;
pub mod server;
mod systemd;

use anyhow::Context;
use mitax_host::Roots;
use tokio::signal::unix::{SignalKind, signal};
use tracing::{error, info};

use self::config::Config;
use self::measuring::{MeasuringThread, MonitorInputs};
use self::server::{Server, WebConfig};

/// This function is called at the start, and again for each SIGHUP.
type ReadConfig<'a> = &'a dyn Fn() -> anyhow::Result<Config>;

/// Every file that the config leads to, read and checked before any of it takes effect.
struct Setup {
    config: Config,
    web: WebConfig,
    inputs: MonitorInputs,
}

pub fn run(read_config: ReadConfig<'_>, roots: &Roots) -> anyhow::Result<()> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .context("cannot start the event loop")?
        .block_on(serve(read_config, roots))
}

async fn serve(read_config: ReadConfig<'_>, roots: &Roots) -> anyhow::Result<()> {
    let Setup {
        config,
        web,
        inputs,
    } = Setup::read(read_config, roots)?;
    let set_log_level = logs::start(config.log_level, config.log_format);
    // From here on signals are queued, so one during start-up also stops the daemon cleanly.
    let mut terminate = signal(SignalKind::terminate()).context("cannot handle SIGTERM")?;
    let mut interrupt = signal(SignalKind::interrupt()).context("cannot handle SIGINT")?;
    let mut hang_up = signal(SignalKind::hangup()).context("cannot handle SIGHUP")?;

    let mut server = Server::bind(config.listen_address)?;
    let (mut measuring, mut recent) = MeasuringThread::start(inputs)?;
    let interval = config.settings().interval;
    let router = endpoints::router(recent.clone(), interval, endpoints::VIEW_SHARE);
    server.configure(router.clone(), web)?;
    systemd::ready(interval);

    let signal = loop {
        tokio::select! {
            () = server.accept() => {}
            outcome = recent.changed() => match outcome {
                Ok(()) => systemd::feed_watchdog(),
                // Ending lets a supervisor start mitax again.
                Err(_) => return measuring.stop(),
            },
            _ = hang_up.recv() => if let Some(new) = Setup::reload(read_config, roots, &config) {
                set_log_level(new.config.log_level);
                server.configure(router.clone(), new.web)?;
                measuring.restart_if_changed(new.inputs);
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
    fn read(read_config: ReadConfig<'_>, roots: &Roots) -> anyhow::Result<Self> {
        let config = read_config()?;
        let web = config.web_config_file.as_deref().map(WebConfig::read);
        Ok(Self {
            web: web.transpose()?.unwrap_or_default(),
            inputs: MonitorInputs::new(&config, roots.clone())?,
            config,
        })
    }

    fn reload(read_config: ReadConfig<'_>, roots: &Roots, first: &Config) -> Option<Self> {
        let outcome = Self::read(read_config, roots).and_then(|new| {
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
