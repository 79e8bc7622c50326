//! Gets new figures on another thread, so that key presses never wait for them.

use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use anyhow::Context;
use mitax_host::Roots;
use mitax_measure::{Monitor, MonitorRequest, Settings};
use mitax_model::pricing::Profile;

use super::client;
use crate::commands::http::HttpClient;
use crate::render::Published;
use crate::render::view::{Live, Recent};

const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// A channel of new figures. Its thread ends with the process, and any probes are detached then.
pub type Feed = Receiver<anyhow::Result<Live>>;

pub fn poll(daemon: HttpClient) -> Feed {
    let (sender, feed) = mpsc::sync_channel(1);
    thread::spawn(move || {
        thread::sleep(POLL_INTERVAL);
        while sender.send(client::read(&daemon)).is_ok() {
            thread::sleep(POLL_INTERVAL);
        }
    });
    feed
}

pub fn measure(reference: Option<Profile>) -> anyhow::Result<Feed> {
    let mut monitor = Monitor::start(Settings::default(), Roots::default(), reference, None)
        .context("cannot start measuring")?;
    let (sender, feed) = mpsc::sync_channel(1);
    thread::spawn(move || {
        let mut recent = Recent::new(Published::now(monitor.snapshot(), None));
        let ended = monitor.run(None, |snapshot| {
            recent.add(Published::now(snapshot, None));
            drop(sender.send(Ok(recent.live())));
            MonitorRequest::default()
        });
        if let Err(error) = ended.context("measuring has stopped") {
            drop(sender.send(Err(error)));
        }
    });
    Ok(feed)
}
