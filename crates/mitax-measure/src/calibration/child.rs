//! Runs calibration's child process. If it crashes or hangs, the next request starts a new one.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant};

use mitax_model::host::Host;
use mitax_model::mechanism::Experiment;
use serde::de::DeserializeOwned;
use tracing::warn;

use super::protocol::{Request, WORKER_COMMAND};
use crate::sources::cpus::Cpus;

/// A request takes under a tenth of a second of CPU, which a busy host is slow to grant.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Child {
    preparation: Request,
    connection: Option<Connection>,
    deadline: Instant,
    /// Whether a request was lost to a crash or a hang.
    pub has_failed: bool,
}

struct Connection {
    process: process::Child,
    socket: BufReader<UnixStream>,
}

impl Child {
    pub fn new(host: &Host, cpus: &Cpus, deadline: Instant) -> Self {
        Self {
            preparation: Request::Prepare {
                mechanisms: host.mitigations.mechanisms.clone(),
                cpus: cpus.clone(),
            },
            connection: None,
            deadline,
            has_failed: false,
        }
    }

    pub fn is_late(&self) -> bool {
        Instant::now() >= self.deadline
    }

    pub fn pid(&mut self) -> io::Result<u32> {
        Ok(self.connection()?.process.id())
    }

    pub fn ask<Answer: DeserializeOwned>(&mut self, request: &Request) -> io::Result<Answer> {
        let deadline = self.deadline;
        let outcome = self.connection()?.ask(request, deadline);
        outcome
            .inspect_err(|_| (self.connection, self.has_failed) = (None, true))?
            .map_err(io::Error::other)
    }

    fn connection(&mut self) -> io::Result<&mut Connection> {
        if self.is_late() {
            self.has_failed = true;
            return Err(io::ErrorKind::TimedOut.into());
        }
        let connection = if let Some(connection) = self.connection.take() {
            connection
        } else {
            let mut connection = Connection::start()?;
            connection
                .ask::<()>(&self.preparation, self.deadline)?
                .map_err(io::Error::other)?;
            connection
        };
        Ok(self.connection.insert(connection))
    }
}

impl Connection {
    fn start() -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        // This path is still our own binary after an upgrade has replaced the file.
        let process = Command::new("/proc/self/exe")
            .arg0("mitax")
            .arg(WORKER_COMMAND)
            .stdin(OwnedFd::from(theirs.try_clone()?))
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self {
            process,
            socket: BufReader::new(ours),
        })
    }

    fn ask<Answer: DeserializeOwned>(
        &mut self,
        request: &Request,
        deadline: Instant,
    ) -> io::Result<Result<Answer, String>> {
        let left = deadline.saturating_duration_since(Instant::now());
        let timeout = left.clamp(Duration::from_millis(1), ANSWER_TIMEOUT);
        self.socket.get_ref().set_read_timeout(Some(timeout))?;
        let mut text = serde_json::to_string(request)? + "\n";
        self.socket.get_mut().write_all(text.as_bytes())?;
        text.clear();
        match self.socket.read_line(&mut text) {
            Ok(0) => Err(io::Error::other(format!(
                "the child died: {}",
                self.stop()?
            ))),
            Ok(_) => Ok(serde_json::from_str(&text)?),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err(io::Error::other(
                format!("the child did not answer in {timeout:.0?}"),
            )),
            Err(error) => Err(error),
        }
    }

    fn stop(&mut self) -> io::Result<process::ExitStatus> {
        self.process.kill()?;
        self.process.wait()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}

/// Logs an experiment that failed and leaves it out, so that the rest go on.
pub fn logged<Value>(
    experiment: Experiment,
    outcome: io::Result<Value>,
) -> Option<(Experiment, Value)> {
    // Once the deadline has passed they all fail, which is said once.
    if let Some(cause) = outcome
        .as_ref()
        .err()
        .filter(|it| it.kind() != io::ErrorKind::TimedOut)
    {
        warn!(?experiment, %cause, "cannot measure");
    }
    Some((experiment, outcome.ok()?))
}
