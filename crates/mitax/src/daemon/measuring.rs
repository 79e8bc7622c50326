//! Runs the thread that measures, and publishes a snapshot each interval.

use std::io::{self, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use anyhow::{Context, anyhow};
use mitax_host::{Roots, read_host};
use mitax_measure::{Monitor, Settings};
use mitax_model::pricing::Profile;
use mitax_model::tax::snapshot::Snapshot;
use tokio::sync::watch;
use tracing::error;

use super::config::Config;
use super::history::HistoryTracker;
use crate::render::Published;
use crate::render::view::Recent;
use crate::storage::history::DEFAULT_DIRECTORY;
use crate::storage::{read_profile, references};

/// The inputs that decide what is measured.
#[derive(Clone, PartialEq)]
pub struct MonitorInputs {
    settings: Settings,
    roots: Roots,
    state_dir: Option<PathBuf>,
    reference: Option<Profile>,
    profile: Option<Profile>,
}

pub struct MeasuringThread {
    inputs: MonitorInputs,
    new_inputs: Sender<MonitorInputs>,
    /// Writing to this pipe ends the monitor's run. The thread ends too, unless new inputs are
    /// waiting.
    interrupt: PipeWriter,
    thread: JoinHandle<anyhow::Result<()>>,
}

impl MonitorInputs {
    pub fn new(config: &Config, roots: Roots) -> anyhow::Result<Self> {
        let state_dir = config
            .state_dir
            .as_deref()
            .unwrap_or(Path::new(DEFAULT_DIRECTORY));
        let host = read_host(&roots)?;
        // An unmitigated boot needs no reference, and would find the one that it has just written.
        let own_past = (!host.is_unmitigated()).then_some(state_dir);
        let reference = references::find(config.reference.as_deref(), own_past, &host)?;
        let profile = config.profile().map(read_profile).transpose()?;
        Monitor::check(&roots, reference.as_ref(), profile.as_ref())?;
        Ok(Self {
            settings: config.settings(),
            roots,
            state_dir: config.state_dir.clone(),
            reference,
            profile,
        })
    }

    fn start(self) -> anyhow::Result<(HistoryTracker, Monitor)> {
        let tracker = HistoryTracker::open(self.state_dir.as_deref())?;
        let monitor = Monitor::start(self.settings, self.roots, self.reference, self.profile);
        Ok((tracker, monitor.context("cannot start measuring")?))
    }
}

impl MeasuringThread {
    /// Starts the thread, and returns the channel of its snapshots, which closes when it ends.
    pub fn start(inputs: MonitorInputs) -> anyhow::Result<(Self, watch::Receiver<Recent>)> {
        let (mut tracker, mut monitor) = inputs.clone().start()?;
        let first = with_history(monitor.snapshot(), &mut tracker);
        let (sender, recent) = watch::channel(Recent::new(first));
        let (mut interrupted, interrupt) = io::pipe()?;
        let (new_inputs, waiting_inputs) = mpsc::channel::<MonitorInputs>();
        let measure = move || loop {
            let publish = |published| sender.send_modify(|recent| recent.add(published));
            let outcome = monitor.run(Some(interrupted.as_fd()), |snapshot| {
                publish(with_history(snapshot, &mut tracker));
                tracker.request()
            });
            tracker.close(&monitor.snapshot());
            // The old monitor's probes would slow the next one's calibration.
            drop(monitor);
            outcome?;
            let Ok(inputs) = waiting_inputs.try_recv() else {
                return anyhow::Ok(());
            };
            interrupted.read_exact(&mut [0])?;
            (tracker, monitor) = inputs.start()?;
            publish(with_history(monitor.snapshot(), &mut tracker));
        };
        let logged = || {
            measure()
                .inspect_err(|cause| error!(cause = format!("{cause:#}"), "measuring has stopped"))
        };
        let thread = thread::Builder::new()
            .name("measure".into())
            .spawn(logged)
            .context("cannot start the measuring thread")?;
        let measuring = Self {
            inputs,
            new_inputs,
            interrupt,
            thread,
        };
        Ok((measuring, recent))
    }

    /// Restarts the monitor if the inputs differ. That resets the counters, which would not add up.
    pub fn restart_if_changed(&mut self, inputs: MonitorInputs) {
        if inputs != self.inputs && self.new_inputs.send(inputs.clone()).is_ok() {
            self.inputs = inputs;
            // A thread that has died shows in its channel of snapshots.
            let _ = self.interrupt.write_all(&[0]);
        }
    }

    pub fn stop(self) -> anyhow::Result<()> {
        drop(self.interrupt);
        self.thread
            .join()
            .map_err(|_| anyhow!("the measuring thread panicked: see the log"))?
    }
}

fn with_history(snapshot: Snapshot, tracker: &mut HistoryTracker) -> Published {
    let status = tracker.track(&snapshot);
    Published::now(snapshot, Some(status))
}
