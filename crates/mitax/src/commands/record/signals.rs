//! Passes SIGINT and SIGTERM on to the command, so that mitax outlives it and writes the result.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use std::{process, thread};

use anyhow::Context;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use procfs::process::{Process, all_processes};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use tracing::warn;

const SHELL_SIGNAL_BASE: i32 = 128;

#[derive(Default)]
pub struct SignalForwarder {
    first_signal: OnceLock<i32>,
    /// The processes from before this run. Some may be children of mitax: orphans that it has
    /// adopted, or the jobs of a shell that became mitax.
    earlier_pids: Mutex<HashSet<i32>>,
}

impl SignalForwarder {
    pub fn start() -> anyhow::Result<Arc<Self>> {
        let forwarder = Arc::new(Self::default());
        forwarder.begin_run();
        let mut signals = SignalsInfo::<WithRawSiginfo>::new([SIGINT, SIGTERM])
            .context("cannot handle signals")?;
        let shared = Arc::clone(&forwarder);
        let listen = move || {
            for signal in &mut signals {
                shared.first_signal.get_or_init(|| signal.si_signo);
                // The kernel sends Ctrl-C to the command too, and many take a second one as "abort".
                let is_from_a_process = signal.si_code <= 0;
                if is_from_a_process && let Err(cause) = shared.pass_on(signal.si_signo) {
                    warn!(%cause, "cannot pass the signal on to the command");
                }
            }
        };
        thread::Builder::new()
            .name("signals".into())
            .spawn(listen)
            .context("cannot start the thread for signals")?;
        Ok(forwarder)
    }

    pub fn begin_run(&self) {
        let earlier_pids = processes().map(|process| process.pid).collect();
        *self.earlier_pids.lock().expect("no holder panics") = earlier_pids;
    }

    /// Returns the exit status for the signal, once one has come.
    pub fn interruption(&self) -> Option<u8> {
        u8::try_from(SHELL_SIGNAL_BASE + self.first_signal.get()?).ok()
    }

    /// Signals the command, and waits if it has yet to start. If it never does, mitax is about to
    /// exit.
    fn pass_on(&self, signal: i32) -> anyhow::Result<()> {
        let signal = Signal::try_from(signal).context("unknown signal")?;
        loop {
            if let Some(command) = self.command() {
                return Ok(kill(command, signal)?);
            }
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// Finds the command as this run's first child, since the recorder keeps its handle.
    fn command(&self) -> Option<Pid> {
        let earlier_pids = self.earlier_pids.lock().expect("no holder panics");
        let first = processes()
            .filter(|process| !earlier_pids.contains(&process.pid))
            .filter_map(|process| process.stat().ok())
            .filter(|stat| stat.ppid == process::id().cast_signed())
            .min_by_key(|child| (child.starttime, child.pid))?;
        Some(Pid::from_raw(first.pid))
    }
}

/// Lists the processes, except those that end meanwhile.
fn processes() -> impl Iterator<Item = Process> {
    all_processes().into_iter().flatten().flatten()
}
