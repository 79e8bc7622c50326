//! `mitax top`: the live view in a terminal.
//!
//! The figures come from a daemon through `client`, or from a monitor that `feed` starts itself.

mod client;
mod feed;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event;
use signal_hook::consts::{SIGINT, SIGTERM};

use self::client::Address;
use self::feed::Feed;
use super::http::{Access, HttpClient, SecretParser};
use super::terminal;
use crate::daemon::config::Config;
use crate::daemon::logs;
use crate::render::screen::{self, Screen};
use crate::render::view::{Live, page};
use crate::storage::references;

/// A new figure or a signal waits at most this long while the loop polls for a key.
const KEY_TIMEOUT: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct TopArguments {
    /// The daemon to read, as HOST:PORT or `https://HOST:PORT` [default: 127.0.0.1:15753, or --measure if nothing listens there].
    #[arg(long, value_name = "ADDRESS", value_parser = SecretParser(client::parse_address))]
    daemon: Option<Address>,
    #[command(flatten)]
    access: Access,
    /// Measure this host without a daemon, which takes the daemon's privileges.
    #[arg(long, conflicts_with = "daemon")]
    measure: bool,
    /// A profile from a mitigations=off boot, of at most 1 MiB, or a directory of them.
    #[arg(long, value_name = "PATH", requires = "measure")]
    reference: Option<PathBuf>,
    /// Print once, as plain text. This is the default when the output is not a terminal.
    #[arg(long)]
    once: bool,
}

enum LiveSource {
    Daemon(HttpClient),
    Measuring(Feed),
}

pub fn run(arguments: &TopArguments) -> anyhow::Result<()> {
    let once = arguments.once || !io::stdout().is_terminal();
    let (live, source) = open(arguments, once)?;
    if once {
        let mut document = page::summary(&live);
        document.sections.extend(page::details(&live));
        terminal::print(&document.text())?;
    } else {
        let feed = match source {
            LiveSource::Daemon(daemon) => feed::poll(daemon),
            LiveSource::Measuring(feed) => feed,
        };
        let stopped = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&stopped))?;
        }
        let mut screen = ratatui::try_init().context("cannot use this terminal: try --once")?;
        let shown = show(&mut screen, Screen::new(live), &feed, &stopped);
        ratatui::try_restore().and(shown)?;
    }
    Ok(())
}

fn open(arguments: &TopArguments, once: bool) -> anyhow::Result<(Live, LiveSource)> {
    if !arguments.measure {
        let address = Config::default().listen_address;
        let named = arguments.daemon.clone().unwrap_or(Address::Plain(address));
        let daemon = client::at(named, &arguments.access)?;
        match client::read(&daemon) {
            Err(error) if arguments.daemon.is_none() && client::is_absent(&error) => {
                terminal::remark(&format!("mitax: no daemon listens on {address}\n"));
            }
            live => return Ok((live?, LiveSource::Daemon(daemon))),
        }
    }
    if once {
        // Warnings would garble the full screen, where a note names the probes that are down
        // instead.
        logs::show_warnings();
    }
    let reference = references::for_this_host(arguments.reference.as_deref())?;
    terminal::remark("mitax: calibrating and measuring, which takes about ten seconds\n");
    let feed = feed::measure(reference)?;
    let live = feed.recv().context("measuring has stopped")??;
    Ok((live, LiveSource::Measuring(feed)))
}

fn show(
    terminal: &mut DefaultTerminal,
    mut state: Screen,
    feed: &Feed,
    stopped: &AtomicBool,
) -> io::Result<()> {
    let mut has_changed = true;
    while !state.is_closed && !stopped.load(Ordering::Relaxed) {
        if has_changed {
            terminal.draw(|frame| screen::draw(frame, &mut state))?;
        }
        has_changed = event::poll(KEY_TIMEOUT)?;
        if has_changed && let Some(key) = event::read()?.as_key_press_event() {
            state.press(key);
        }
        if let Some(update) = feed.try_iter().last() {
            state.update(update);
            has_changed = true;
        }
    }
    Ok(())
}
