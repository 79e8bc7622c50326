//! Starts one guest, and talks to it over its console.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use mitax_host::printable;
use mitax_model::analysis::trial::Boot;
use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::unistd::{getpid, getppid};

use super::TrialError;
use super::protocol::{ANSWER_MARK, GuestAnswer, GuestRequest};

/// A boot takes about a second.
const BOOT_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_LINE_BYTES: u64 = 64 * 1024;
const MAX_QUOTED_CHARACTERS: usize = 200;

pub struct TrialGuest {
    name: String,
    qemu: Child,
    console: BufReader<UnixStream>,
    /// The console line that best explains why the guest stopped.
    last_console_line: String,
    deadline: Instant,
    seen: Boot,
}

impl TrialGuest {
    /// Starts QEMU and waits for the guest to boot. The kernel kills QEMU when the calling thread
    /// ends.
    pub fn boot(mut command: Command, name: String, deadline: Instant) -> Result<Self, TrialError> {
        let (qemu, console) = start(&mut command).map_err(TrialError::Setup)?;
        // It holds QEMU's end of the console, which would then never close.
        drop(command);
        let mut guest = Self {
            name,
            qemu,
            console: BufReader::new(console),
            last_console_line: String::new(),
            deadline,
            seen: Boot::default(),
        };
        match guest.listen(deadline.min(Instant::now() + BOOT_TIMEOUT)) {
            Ok(GuestAnswer::Booted(host)) => guest.seen.host = *host,
            other => return Err(guest.failure("did not boot", other)),
        }
        Ok(guest)
    }

    pub fn take(&mut self, request: GuestRequest) -> Result<(), TrialError> {
        let sent = serde_json::to_string(&request).map_err(io::Error::from);
        let sent = sent.and_then(|line| writeln!(self.console.get_mut(), "{line}"));
        match (request, sent.and_then(|()| self.listen(self.deadline))) {
            (GuestRequest::Turn { .. }, Ok(GuestAnswer::Timed(measured))) => {
                self.seen.turns.push((*measured).into());
            }
            (GuestRequest::Run { counts }, Ok(GuestAnswer::Ran(seconds))) => {
                self.seen.runs.extend(counts.then_some(seconds));
            }
            (_, Ok(GuestAnswer::CommandFailed(failure))) => {
                let guest = self.name.clone();
                return Err(TrialError::Command {
                    guest,
                    failure: printable(failure),
                });
            }
            (_, other) => return Err(self.failure("did not finish", other)),
        }
        Ok(())
    }

    pub fn finish(mut self) -> Boot {
        std::mem::take(&mut self.seen)
    }

    fn listen(&mut self, deadline: Instant) -> io::Result<GuestAnswer> {
        loop {
            let left = deadline.checked_duration_since(Instant::now());
            let left = left
                .filter(|it| !it.is_zero())
                .ok_or(ErrorKind::WouldBlock)?;
            self.console.get_ref().set_read_timeout(Some(left))?;
            let mut bytes = Vec::new();
            if (&mut self.console)
                .take(MAX_LINE_BYTES)
                .read_until(b'\n', &mut bytes)?
                == 0
            {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            let line = String::from_utf8_lossy(&bytes);
            if let Some(answer) = line.strip_prefix(ANSWER_MARK) {
                return Ok(serde_json::from_str(answer)?);
            }
            // A stack trace follows a panic's reason, and the console echoes requests.
            let is_noise =
                line.trim().is_empty() || line.starts_with('{') || line.contains("warning:");
            if !is_noise && !self.last_console_line.contains("Kernel panic") {
                self.last_console_line = line.trim().chars().take(MAX_QUOTED_CHARACTERS).collect();
            }
        }
    }

    fn failure(&self, what: &str, answer: io::Result<GuestAnswer>) -> TrialError {
        let cause = match answer {
            Ok(GuestAnswer::Failed(cause)) => cause,
            Ok(_) => "it gave the wrong answer".to_owned(),
            Err(error) => match error.kind() {
                ErrorKind::WouldBlock => "it hangs, or needs a longer --timeout".to_owned(),
                ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => {
                    "it stopped".to_owned()
                }
                _ => error.to_string(),
            },
        };
        let said = match self.last_console_line.as_str() {
            "" => String::new(),
            words => format!(" (its console last said: {words})"),
        };
        TrialError::Guest {
            guest: self.name.clone(),
            failure: printable(format!("{what}: {cause}{said}")),
        }
    }
}

impl Drop for TrialGuest {
    fn drop(&mut self) {
        let _ = self.qemu.kill().and_then(|()| self.qemu.wait());
    }
}

fn start(command: &mut Command) -> io::Result<(Child, UnixStream)> {
    let (ours, theirs) = UnixStream::pair()?;
    let theirs = OwnedFd::from(theirs);
    command
        .stdin(theirs.try_clone()?)
        .stdout(theirs.try_clone()?)
        .stderr(theirs);
    let parent = getpid();
    let end_with_parent = move || {
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        // It may have gone already.
        (getppid() == parent)
            .then_some(())
            .ok_or(ErrorKind::BrokenPipe.into())
    };
    // SAFETY: it makes two syscalls, and takes no lock.
    unsafe { command.pre_exec(end_with_parent) };
    Ok((command.spawn()?, ours))
}
