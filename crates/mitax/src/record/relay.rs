//! Passes SIGINT and SIGTERM on to the command, so that mitax outlives it and writes the result.

use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{process, thread};

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use tracing::warn;

const SHELL_SIGNAL_BASE: i32 = 128;

pub struct Relay {
    first_signal: Arc<OnceLock<i32>>,
}

impl Relay {
    pub fn start() -> anyhow::Result<Self> {
        let mut signals = SignalsInfo::<WithRawSiginfo>::new([SIGINT, SIGTERM])
            .context("cannot handle signals")?;
        let first_signal = Arc::new(OnceLock::new());
        let seen = Arc::clone(&first_signal);
        let relay = move || {
            for signal in &mut signals {
                seen.get_or_init(|| signal.si_signo);
                // The kernel sends Ctrl-C to the command too, and many take a second one as "abort".
                let is_from_a_process = signal.si_code <= 0;
                if is_from_a_process && let Err(cause) = pass_on(signal.si_signo) {
                    warn!(%cause, "cannot pass the signal on to the command");
                }
            }
        };
        (thread::Builder::new().name("signals".into()).spawn(relay))
            .context("cannot start the thread for signals")?;
        Ok(Self { first_signal })
    }

    /// The exit status that stands for the signal, once one has come.
    pub fn interruption(&self) -> Option<u8> {
        u8::try_from(SHELL_SIGNAL_BASE + self.first_signal.get()?).ok()
    }
}

/// The command may be just about to start. If it is not, mitax is about to exit.
fn pass_on(signal: i32) -> anyhow::Result<()> {
    let signal = Signal::from_named_raw(signal).context("unknown signal")?;
    loop {
        if let Some(command) = child()? {
            return Ok(kill_process(command, signal)?);
        }
        thread::sleep(Duration::from_millis(10));
    }
}

/// The recorder owns the command's handle, but after calibration mitax has no other child.
fn child() -> anyhow::Result<Option<Pid>> {
    let mitax = process::id().cast_signed();
    let mut all = procfs::process::all_processes()?.filter_map(|found| found.ok()?.stat().ok());
    let child = all.find(|process| process.ppid == mitax);
    Ok(child.and_then(|child| Pid::from_raw(child.pid)))
}
