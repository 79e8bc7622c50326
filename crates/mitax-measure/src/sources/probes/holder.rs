//! Holds the links of attached probes, in a helper process if the daemon asks for that.
//!
//! A probe on syscalls slows them for as long as its link is open, whatever its program does. A
//! daemon that is stopped, frozen or throttled cannot close the link. The helper has the only copy,
//! and the kernel kills it, even while it is stopped too, unless the daemon renews its lease.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use enum_map::{Enum, EnumMap};
use mitax_model::stats::Seconds;
use nix::sys::prctl;
use nix::sys::signal::{SigEvent, SigSet, SigevNotify, Signal};
use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use nix::sys::timer::{Expiration, Timer, TimerSetTimeFlags};
use nix::time::{ClockId, clock_getcpuclockid};
use nix::unistd::Pid;
use tracing::warn;

use crate::Error;

pub const HOLDER_COMMAND: &str = "probe-holder";
const LEASE: Duration = Duration::from_secs(5);
const RENEWAL: Duration = Duration::from_millis(1500);
const MAX_LINKS: usize = 8;

/// A group of links. A message is one of these as a byte, with the links that replace its old ones.
#[derive(Clone, Copy, Enum)]
pub enum LinkSet {
    Counting,
    Timing,
    /// This set never has links, so its message only renews the lease.
    Renewal,
}

#[derive(Default)]
pub struct Holder {
    wants_helper: bool,
    helper: Option<Helper>,
    held_here: EnumMap<LinkSet, Vec<OwnedFd>>,
    /// The CPU time of the helpers that have ended.
    past_seconds: Seconds,
}

struct Helper {
    process: Child,
    socket: UnixStream,
    renewed_at: Instant,
}

impl Holder {
    pub fn new(wants_helper: bool) -> Self {
        Self {
            wants_helper,
            ..Self::default()
        }
    }

    /// Starts the helper if it is wanted and not running, and returns the process id of a new one.
    pub fn prepare(&mut self) -> Option<u32> {
        if self.helper.is_some() || !self.wants_helper {
            return None;
        }
        let started = Helper::start().inspect_err(|cause| {
            warn!(%cause, "cannot start a helper, so the probes stay attached if mitax is stopped");
        });
        (self.wants_helper, self.helper) = (started.is_ok(), started.ok());
        Some(self.helper.as_ref()?.process.id())
    }

    /// Replaces a set's links. Returns false if the helper has died, which detached all that it
    /// held.
    pub fn hold(&mut self, set: LinkSet, links: Vec<OwnedFd>) -> bool {
        let Some(helper) = &mut self.helper else {
            // The most expensive probe was attached last, and goes first.
            let old = std::mem::replace(&mut self.held_here[set], links);
            old.into_iter().rev().for_each(drop);
            return !self.wants_helper;
        };
        let is_alive = helper.send(set, links).is_ok();
        if !is_alive {
            self.past_seconds = self.cpu_seconds();
            self.helper = None;
        }
        is_alive
    }

    /// Renews the lease, and returns as [`Self::hold`] does. Call it each second while a link is
    /// held.
    pub fn renew(&mut self) -> bool {
        let is_recent = self
            .helper
            .as_ref()
            .is_some_and(|it| it.renewed_at.elapsed() < RENEWAL);
        is_recent || self.hold(LinkSet::Renewal, Vec::new())
    }

    pub fn cpu_seconds(&self) -> Seconds {
        let pid = self
            .helper
            .as_ref()
            .map(|it| Pid::from_raw(it.process.id().cast_signed()));
        let time = pid.and_then(|pid| clock_getcpuclockid(pid).ok()?.now().ok());
        self.past_seconds + time.map_or(Seconds::ZERO, |time| Duration::from(time).into())
    }
}

impl Helper {
    fn start() -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(LEASE))?;
        // This path is still our own binary after an upgrade has replaced the file.
        let process = Command::new("/proc/self/exe")
            .arg0("mitax")
            .arg(HOLDER_COMMAND)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let mut helper = Self {
            process,
            socket,
            renewed_at: Instant::now(),
        };
        helper.send(LinkSet::Renewal, Vec::new())?;
        Ok(helper)
    }

    /// Hands the links over, and returns once the helper has closed the set's old ones.
    fn send(&mut self, set: LinkSet, links: Vec<OwnedFd>) -> io::Result<()> {
        let byte = [set as u8];
        let raw: Vec<_> = links.iter().map(AsRawFd::as_raw_fd).collect();
        let (text, rights) = ([IoSlice::new(&byte)], [ControlMessage::ScmRights(&raw)]);
        sendmsg::<()>(
            self.socket.as_raw_fd(),
            &text,
            &rights,
            MsgFlags::MSG_NOSIGNAL,
            None,
        )?;
        drop(links);
        self.renewed_at = Instant::now();
        self.socket.read_exact(&mut [0])
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Runs the helper process, which ends when the daemon does.
pub fn run_holder() -> Result<(), Error> {
    serve().map_err(|error| Error::Probe(error.to_string()))
}

fn serve() -> io::Result<()> {
    prctl::set_name(c"mitax-holder")?;
    // A signal to the daemon's whole group is for the daemon to act on.
    SigSet::all().thread_block()?;
    let kill = SigevNotify::SigevSignal {
        signal: Signal::SIGKILL,
        si_value: 0,
    };
    let mut lease = Timer::new(ClockId::CLOCK_MONOTONIC, SigEvent::new(kill))?;
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut held = Holder::default();
    while let Some((set, links)) = receive(&socket)? {
        held.hold(set, links);
        let holds_any = held.held_here.values().any(|links| !links.is_empty());
        // A length of zero disarms the timer.
        let length = if holds_any { LEASE } else { Duration::ZERO };
        lease.set(
            Expiration::OneShot(length.into()),
            TimerSetTimeFlags::empty(),
        )?;
        socket.write_all(&[0])?;
    }
    Ok(())
}

fn receive(socket: &UnixStream) -> io::Result<Option<(LinkSet, Vec<OwnedFd>)>> {
    let (mut set, mut space) = ([0], nix::cmsg_space!([RawFd; MAX_LINKS]));
    let mut text = [IoSliceMut::new(&mut set)];
    let message = recvmsg::<()>(
        socket.as_raw_fd(),
        &mut text,
        Some(&mut space),
        MsgFlags::empty(),
    )?;
    let mut links = Vec::new();
    for control in message.cmsgs()? {
        if let ControlMessageOwned::ScmRights(raw) = control {
            // SAFETY: the kernel has just made these descriptors for this process.
            links.extend(
                raw.into_iter()
                    .map(|it| unsafe { OwnedFd::from_raw_fd(it) }),
            );
        }
    }
    Ok((message.bytes > 0).then(|| (LinkSet::from_usize(set[0].into()), links)))
}
