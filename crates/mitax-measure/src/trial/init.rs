//! Runs inside a guest, as its first process.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::net::{Ipv4Addr, UdpSocket};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, Stdio};

use mitax_host::{Roots, read_host};
use mitax_model::stats::Seconds;
use nix::errno::Errno;
use nix::mount::{MsFlags, mount};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::wait;
use nix::unistd::Pid;

use super::protocol::{ANSWER_MARK, GuestAnswer, GuestRequest, INIT, JOB_FILE, Job};
use crate::calibration::time_turn;
use crate::error::with_causes;
use crate::sources::used::ResourceUsage;

const NOBODY: u32 = 65534;
const STDERR_FILE: &str = "/mitax-trial-stderr";
const MAX_STDERR_BYTES: usize = 300;

/// Whether this process is a guest's init, given the first word of its command line.
pub fn is_init(program: &OsStr) -> bool {
    program == INIT && process::id() == 1
}

/// Serves the host's requests until the host ends the guest.
pub fn run_init() -> io::Result<()> {
    let outcome = serve();
    if let Err(cause) = &outcome {
        say(&GuestAnswer::Failed(with_causes(cause)))?;
        // The kernel's panic at this process's end would cut the answer short.
        io::stdin().read_line(&mut String::new())?;
    }
    outcome
}

fn serve() -> io::Result<()> {
    for (kind, place) in [("proc", "/proc"), ("sysfs", "/sys"), ("devtmpfs", "/dev")] {
        mount(
            Some(kind),
            place,
            Some(kind),
            MsFlags::empty(),
            None::<&str>,
        )
        .map_err(|errno| io::Error::other(format!("cannot mount {kind}: {errno}")))?;
    }
    // The kernel's messages would cut into the answers. A panic still comes through.
    fs::write("/proc/sys/kernel/printk", "1")?;
    bring_up_loopback()?;
    let host = read_host(&Roots::default()).map_err(io::Error::other)?;
    say(&GuestAnswer::Booted(host.clone().into()))?;
    for line in io::stdin().lines() {
        say(&match serde_json::from_str(&line?)? {
            GuestRequest::Turn { for_a_reference } => {
                GuestAnswer::Timed(Box::new(time_turn(&host, for_a_reference)?.into()))
            }
            GuestRequest::Run { .. } => run_job().map_or_else(
                |cause| GuestAnswer::CommandFailed(cause.to_string()),
                GuestAnswer::Ran,
            ),
        })?;
    }
    Ok(())
}

fn say(answer: &GuestAnswer) -> io::Result<()> {
    writeln!(
        io::stdout(),
        "\n{ANSWER_MARK}{}",
        serde_json::to_string(answer)?
    )
}

fn bring_up_loopback() -> io::Result<()> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    // SAFETY: all zeroes are a valid request.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    for (place, byte) in request.ifr_name.iter_mut().zip(b"lo") {
        *place = libc::c_char::from_ne_bytes([*byte]);
    }
    request.ifr_ifru.ifru_flags = libc::IFF_UP.try_into().map_err(io::Error::other)?;
    // SAFETY: the kernel only reads the request, which outlives the call.
    Errno::result(unsafe {
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS, &raw const request)
    })?;
    Ok(())
}

/// Runs the user's command, and returns its CPU time with that of all that it started.
fn run_job() -> io::Result<Seconds> {
    let job: Job = serde_json::from_slice(&fs::read(JOB_FILE)?)?;
    let before = ResourceUsage::by_children();
    let status = Command::new(&job.words[0])
        .args(&job.words[1..])
        .current_dir(&job.directory)
        .env_clear()
        .envs([("PATH", &*job.search_path), ("HOME", OsStr::new("/tmp"))])
        .uid(NOBODY)
        .gid(NOBODY)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(File::create(STDERR_FILE)?)
        .status()?;
    // What it left running must not go on while the other guest has its turn.
    let _ = kill(Pid::from_raw(-1), Signal::SIGKILL);
    while wait().is_ok() {}
    if !status.success() {
        let said = fs::read(STDERR_FILE)?;
        let last = String::from_utf8_lossy(&said[said.len().saturating_sub(MAX_STDERR_BYTES)..]);
        return Err(io::Error::other(format!(
            "{status}, after saying \"{}\"",
            last.trim()
        )));
    }
    Ok(ResourceUsage::by_children().since(before).cpu_seconds)
}
