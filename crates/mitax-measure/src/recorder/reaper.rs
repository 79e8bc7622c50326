//! Starts the command, and waits for it and for its orphans on another thread.

use std::io::{self, PipeReader};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::thread::{self, JoinHandle};

use mitax_model::stats::Seconds;
use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::signal::{SigHandler, Signal, signal};
use procfs::process::Process;

use crate::Error;
use crate::sources::clocks::monotonic_seconds;

pub struct Reaper {
    /// This pipe becomes readable once the command has ended.
    pub exited: PipeReader,
    thread: JoinHandle<io::Result<Exit>>,
}

impl Reaper {
    pub fn wait(self) -> Result<Exit, Error> {
        self.thread
            .join()
            .expect("it does not panic")
            .map_err(Error::Wait)
    }
}

pub struct Exit {
    /// The exit status, as a shell gives it.
    pub status: u8,
    pub time: Seconds,
    pub left_running: bool,
    /// The guest time of all the commands so far.
    pub guest_seconds: Seconds,
}

/// Resets `SIGCHLD`. If mitax inherited it as ignored, it could wait for no child.
pub fn expect_children() {
    // SAFETY: the default action runs no code of ours.
    unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) }.expect("the arguments are valid");
}

pub fn spawn(command: &mut Command) -> Result<Reaper, Error> {
    // An orphan's time would otherwise go to init's accounts.
    prctl::set_child_subreaper(true).map_err(|errno| Error::Wait(errno.into()))?;
    // SAFETY: the hook does nothing. It rules out `posix_spawn`, whose child would add a syscall
    // or two for each signal to the command's count.
    unsafe { command.pre_exec(|| Ok(())) };
    let pid = command
        .spawn()
        .map(|child| child.id())
        .map_err(|source| Error::Spawn {
            program: command.get_program().to_string_lossy().into_owned(),
            source,
        })?;
    let (exited, running) = io::pipe().map_err(Error::Wait)?;
    let reap = move || {
        let _closed_at_the_end = running;
        wait_for(pid.cast_signed())
    };
    let thread = thread::Builder::new().spawn(reap).map_err(Error::Wait)?;
    Ok(Reaper { exited, thread })
}

fn wait_for(command: libc::pid_t) -> io::Result<Exit> {
    let status = loop {
        match reap(0) {
            Ok((pid, status)) if pid == command => break status,
            Ok(_) | Err(Errno::EINTR) => {}
            Err(errno) => return Err(errno.into()),
        }
    };
    let time = monotonic_seconds();
    let left_running = std::iter::repeat_with(|| reap(libc::WNOHANG))
        .map_while(Result::ok)
        .any(|(pid, _)| pid == 0);
    let code = if libc::WIFSIGNALED(status) {
        128 + libc::WTERMSIG(status)
    } else {
        libc::WEXITSTATUS(status)
    };
    let own = Process::myself()
        .and_then(|own| own.stat())
        .map_err(io::Error::other)?;
    Ok(Exit {
        status: u8::try_from(code).unwrap_or(u8::MAX),
        time,
        left_running,
        guest_seconds: Seconds(
            own.cguest_time.unwrap_or(0) as f64 / procfs::ticks_per_second() as f64,
        ),
    })
}

/// Calls `waitpid`. nix's wrapper loses the status of a child that a real-time signal killed.
fn reap(flags: libc::c_int) -> Result<(libc::pid_t, libc::c_int), Errno> {
    let mut status = 0;
    // SAFETY: the status outlives the call.
    let pid = Errno::result(unsafe { libc::waitpid(-1, &raw mut status, flags) })?;
    Ok((pid, status))
}
