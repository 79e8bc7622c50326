//! Builds the loop for each of the basket's operations. They touch no file system but `/dev`, and
//! no network but the loopback. Each moves one byte, since copying is not taxed as calls are.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicU32;

use memmap2::MmapMut;
use mitax_model::mechanism::{Experiment, Operation};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::signal::{SigHandler, Signal, kill, signal};
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, Pid, fork};

use super::kernel_loops::{self, ALLOCATED_PAGES, FAULT_PAGES, attempted};
use super::timing::{TimedLoop, timed};
use super::{architecture, switches};

const POLLED_DESCRIPTORS: usize = 16;

const PAGES_IN_A_STEP: u16 = 8;

/// Returns how many rounds make one step of the loop.
pub fn rounds_in_one(operation: Operation) -> f64 {
    sweep(operation).map_or(1.0, |_| PAGES_IN_A_STEP.into())
}

/// Returns the number of steps after which a loop of faults repeats. They do not all cost the same.
pub fn sweep(operation: Operation) -> Option<u16> {
    match operation {
        Operation::PageFault => Some(FAULT_PAGES / PAGES_IN_A_STEP),
        Operation::PageAllocation => Some(ALLOCATED_PAGES / PAGES_IN_A_STEP),
        _ => None,
    }
}

pub fn build(operation: Operation) -> io::Result<TimedLoop<'static>> {
    match operation {
        Operation::NullSyscall => Ok(kernel_loops::null_syscall()),
        Operation::FileRead => {
            let file = file_in_memory()?;
            attempted(move || file.read_exact_at(&mut [0], 0))
        }
        Operation::FileWrite => {
            let file = file_in_memory()?;
            attempted(move || file.write_all_at(&[1], 0))
        }
        Operation::DeviceRead => {
            let mut zeroes = File::open("/dev/zero")?;
            attempted(move || zeroes.read_exact(&mut [0]))
        }
        Operation::Pipe => passing_a_byte(io::pipe()?),
        Operation::Stat => attempted(|| Ok(nix::sys::stat::stat(c"/dev/null").map(drop)?)),
        Operation::OpenClose => attempted(|| File::open("/dev/null").map(drop)),
        Operation::SmallFile => attempted(|| file_in_memory().map(drop)),
        Operation::UnixSocket => passing_a_byte(UnixStream::pair()?),
        Operation::TcpLoopback => passing_a_byte(loopback()?),
        Operation::Epoll => epoll(),
        Operation::Poll => polling(),
        Operation::Futex => attempted(wake_nobody),
        Operation::Signal => signalling(),
        Operation::MapUnmap => attempted(|| MmapMut::map_anon(1).map(drop)),
        Operation::PageFault => {
            kernel_loops::faults_in_steps(Experiment::PageFault, PAGES_IN_A_STEP)
        }
        Operation::PageAllocation => {
            kernel_loops::faults_in_steps(Experiment::PageAllocation, PAGES_IN_A_STEP)
        }
        Operation::ThreadSwitch => switches::with_thread(),
        Operation::ProcessSwitch => switches::with_process(),
        Operation::Fork => attempted(fork_and_wait),
        Operation::Yardstick
        | Operation::WideYardstick
        | Operation::Interpreter
        | Operation::StoreAndLoad
        | Operation::Gather
        | Operation::RandomNumber => {
            let code = architecture::user_code(operation).ok_or(io::ErrorKind::Unsupported)?;
            Ok(Box::new(move |count| {
                timed(|| {
                    if count > 0 {
                        code(count.into());
                    }
                })
            }))
        }
    }
}

fn file_in_memory() -> io::Result<File> {
    let mut file = File::from(memfd_create(c"mitax", MFdFlags::MFD_CLOEXEC)?);
    file.write_all(&[1])?;
    Ok(file)
}

fn passing_a_byte(
    (mut reader, mut writer): (impl Read + 'static, impl Write + 'static),
) -> io::Result<TimedLoop<'static>> {
    attempted(move || {
        writer.write_all(&[1])?;
        reader.read_exact(&mut [0])
    })
}

fn loopback() -> io::Result<(TcpStream, TcpStream)> {
    // A firewall may drop what it does not refuse.
    const CONNECT_TIMEOUT: std::time::Duration = std::time::Duration::from_millis(200);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let writer = TcpStream::connect_timeout(&listener.local_addr()?, CONNECT_TIMEOUT)?;
    writer.set_nodelay(true)?;
    let (reader, peer) = listener.accept()?;
    if peer != writer.local_addr()? {
        return Err(io::ErrorKind::ConnectionAborted.into());
    }
    Ok((reader, writer))
}

fn readable_pipe() -> io::Result<(io::PipeReader, io::PipeWriter)> {
    let (reader, mut writer) = io::pipe()?;
    writer.write_all(&[1])?;
    Ok((reader, writer))
}

fn epoll() -> io::Result<TimedLoop<'static>> {
    let (pipe, epoll) = (
        readable_pipe()?,
        Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?,
    );
    epoll.add(&pipe.0, EpollEvent::new(EpollFlags::EPOLLIN, 0))?;
    attempted(move || {
        let _open = &pipe;
        Ok(epoll
            .wait(&mut [EpollEvent::empty()], EpollTimeout::ZERO)
            .map(drop)?)
    })
}

fn polling() -> io::Result<TimedLoop<'static>> {
    let pipe = readable_pipe()?;
    attempted(move || {
        let (reader, _writer) = &pipe;
        let mut all: [_; POLLED_DESCRIPTORS] =
            std::array::from_fn(|_| PollFd::new(reader.as_fd(), PollFlags::POLLIN));
        Ok(poll(&mut all, PollTimeout::ZERO).map(drop)?)
    })
}

fn wake_nobody() -> io::Result<()> {
    static WORD: AtomicU32 = AtomicU32::new(0);
    let wake = libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: a wake only compares the word's address.
    Errno::result(unsafe { libc::syscall(libc::SYS_futex, WORD.as_ptr(), wake, 1) })?;
    Ok(())
}

fn signalling() -> io::Result<TimedLoop<'static>> {
    extern "C" fn do_nothing(_: libc::c_int) {}
    // SAFETY: the handler does nothing.
    unsafe { signal(Signal::SIGUSR1, SigHandler::Handler(do_nothing)) }?;
    let own = Pid::this();
    attempted(move || Ok(kill(own, Signal::SIGUSR1)?))
}

fn fork_and_wait() -> io::Result<()> {
    // SAFETY: the child only exits.
    match unsafe { fork() }? {
        ForkResult::Parent { child } => Ok(waitpid(child, None).map(drop)?),
        // SAFETY: it runs none of the parent's handlers.
        ForkResult::Child => unsafe { libc::_exit(0) },
    }
}
