//! `mitax run`: one thread measures, and the main one serves what it publishes.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, anyhow};
use mitax_host::Roots;
use mitax_measure::Monitor;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tracing::{error, info};

use crate::config::Config;
use crate::files::read_profile;
use crate::http::{self, Published};
use crate::logs;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to serve /metrics and /healthz [default: 127.0.0.1:15753].
    #[arg(long = "web.listen-address", value_name = "ADDRESS", value_parser = http::listen_address)]
    listen_address: Option<SocketAddr>,
    /// A TOML file of settings, of at most 64 KiB, which the other flags override.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A profile from a mitigations=off boot, of at most 1 MiB, to price KPTI and IBRS.
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let file = arguments.config.as_deref().map(Config::read).transpose()?;
    let mut config = file.unwrap_or_default();
    config.listen_address = arguments.listen_address.unwrap_or(config.listen_address);
    config.reference = arguments.reference.or(config.reference);
    logs::start(config.log_level);

    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .context("cannot start the event loop")?
        .block_on(serve(&config))
}

async fn serve(config: &Config) -> anyhow::Result<()> {
    // From here on a signal waits its turn, so one during start-up also stops cleanly.
    let mut terminate = signal(SignalKind::terminate()).context("cannot handle SIGTERM")?;
    let mut interrupt = signal(SignalKind::interrupt()).context("cannot handle SIGINT")?;
    let listener = listen(config.listen_address).await?;
    let mut monitor = start_monitor(config)?;

    let (sender, published) = watch::channel(Published::now(monitor.snapshot()));
    let (stop, stopped) = mpsc::channel();
    let measure = move || {
        let publish = |snapshot| drop(sender.send_replace(Published::now(snapshot)));
        (monitor.run(&stopped, publish).map_err(anyhow::Error::from))
            .inspect_err(|cause| error!(cause = format!("{cause:#}"), "measuring has stopped"))
    };
    let measuring = (thread::Builder::new().name("measure".into()).spawn(measure))
        .context("cannot start the measuring thread")?;

    let address = listener.local_addr()?;
    info!(%address, version = env!("CARGO_PKG_VERSION"), "listening");
    let mut still_measuring = published.clone();
    let server = axum::serve(
        listener,
        http::router(published, config.settings().interval),
    );
    tokio::select! {
            result = server => result.context("cannot serve HTTP")?,
            // Ending lets a supervisor start mitax again.
    _ = still_measuring.wait_for(|_| false) => {}
            _ = terminate.recv() => info!(signal = "SIGTERM", "stopping"),
            _ = interrupt.recv() => info!(signal = "SIGINT", "stopping"),
        }

    drop(stop);
    (measuring.join()).map_err(|_| anyhow!("the measuring thread panicked: see the log"))?
}

async fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|cause| {
        let advice = match cause.kind() {
            ErrorKind::AddrInUse => "stop what listens there, or choose another",
            _ => "choose another",
        };
        anyhow!("cannot listen on {address}: {cause}; {advice} with --web.listen-address")
    })
}

fn start_monitor(config: &Config) -> anyhow::Result<Monitor> {
    let reference = config.reference.as_deref().map(read_profile).transpose()?;
    let profile = config.profile().map(read_profile).transpose()?;
    Monitor::start(config.settings(), Roots::default(), reference, profile)
        .context("cannot start measuring")
}
