//! Times context switches, by passing a byte to and fro with a partner on the same CPU.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::thread;

use mitax_model::stats::{Estimate, Seconds, spread};
use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, Pid, fork};

use super::timing::{self, TimedLoop, interruptible};
use super::work;
use crate::calibration::protocol::Effort;
use crate::sources::speculation::Control;

/// A round trip is two switches.
const EACH_WAY: f64 = 0.5;

/// Any other message is an index into [`work::BETWEEN_SWITCHES`], of the work that each side does.
const PLAIN: u8 = u8::MAX - 1;
const STOP: u8 = u8::MAX;

/// Turns off preemption on waking, so that every round trip takes one path through the scheduler.
pub fn stop_preempting() {
    // SAFETY: the parameter is plain numbers, and outlives the call.
    unsafe { libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed()) };
}

pub fn between_threads(effort: Effort) -> io::Result<Estimate<Seconds>> {
    Ok(timing::each(&mut Partner::thread()?.round_trips(PLAIN), effort) * EACH_WAY)
}

/// This and [`with_process`] return a loop of round trips.
pub fn with_thread() -> io::Result<TimedLoop<'static>> {
    Ok(Partner::thread()?.into_round_trips())
}

pub fn with_process() -> io::Result<TimedLoop<'static>> {
    Ok(Partner::process(None)?.into_round_trips())
}

pub fn processes_over_threads() -> io::Result<Estimate<Seconds>> {
    let (mut process, mut thread) = (Partner::process(None)?, Partner::thread()?);
    Ok(extra(&mut process, &mut thread, PLAIN, Effort::Full))
}

pub fn opted_in_over_plain(control: Control) -> io::Result<Estimate<Seconds>> {
    control.set(false)?;
    let (mut opted_in, mut plain) = (Partner::process(Some(control))?, Partner::process(None)?);
    let tight = extra(&mut opted_in, &mut plain, PLAIN, Effort::Full);
    if let Control::StoreBypass = control {
        // Its slowing of the work has a price of its own.
        return Ok(tight);
    }
    // A barrier costs the predictions that it discards, and each kind of code has its own.
    let amid_work = (0..).zip(work::BETWEEN_SWITCHES);
    let costs = amid_work.map(|(kind, _)| extra(&mut opted_in, &mut plain, kind, Effort::Brief));
    Ok(spread(costs.chain([tight]).collect()).unwrap_or(tight))
}

fn extra(
    with: &mut Partner,
    without: &mut Partner,
    message: u8,
    effort: Effort,
) -> Estimate<Seconds> {
    timing::extra(
        &mut with.round_trips(message),
        &mut without.round_trips(message),
        effort,
    ) * EACH_WAY
}

struct Pipes {
    reader: PipeReader,
    writer: PipeWriter,
}

impl Pipes {
    fn pair() -> io::Result<(Self, Self)> {
        let ((our_reader, their_writer), (their_reader, our_writer)) = (io::pipe()?, io::pipe()?);
        let pipes = |reader, writer| Self { reader, writer };
        Ok((
            pipes(our_reader, our_writer),
            pipes(their_reader, their_writer),
        ))
    }

    fn exchange(&mut self, message: u8) -> io::Result<u8> {
        if let Some(work) = work::BETWEEN_SWITCHES.get(usize::from(message)) {
            work();
        }
        let mut byte = [message];
        self.writer.write_all(&byte)?;
        self.reader.read_exact(&mut byte)?;
        Ok(byte[0])
    }

    fn answer_until_stopped(mut self) {
        let mut message = PLAIN;
        while message != STOP {
            message = self.exchange(message).unwrap_or(STOP);
        }
    }
}

struct Partner {
    pipes: Pipes,
    thread: Option<thread::JoinHandle<()>>,
    process: Option<Pid>,
}

impl Partner {
    fn thread() -> io::Result<Self> {
        let (pipes, theirs) = Pipes::pair()?;
        let thread = thread::Builder::new().spawn(|| theirs.answer_until_stopped())?;
        Self {
            pipes,
            thread: Some(thread),
            process: None,
        }
        .once_ready()
    }

    fn process(opt_in: Option<Control>) -> io::Result<Self> {
        let (pipes, theirs) = Pipes::pair()?;
        // SAFETY: the worker has one thread here, since a partner thread is started last and joined.
        let ForkResult::Parent { child } = (unsafe { fork() })? else {
            let orphan_proof = prctl::set_pdeathsig(Signal::SIGKILL).is_ok();
            if orphan_proof && opt_in.is_none_or(|control| control.set(true).is_ok()) {
                theirs.answer_until_stopped();
            }
            std::process::exit(0);
        };
        drop(theirs);
        Self {
            pipes,
            thread: None,
            process: Some(child),
        }
        .once_ready()
    }

    fn once_ready(mut self) -> io::Result<Self> {
        let greeted = self.pipes.reader.read_exact(&mut [0]);
        greeted.map_err(|_| io::Error::other("the kernel does not let the partner opt in"))?;
        Ok(self)
    }

    fn into_round_trips(mut self) -> TimedLoop<'static> {
        Box::new(move |count| self.round_trips(PLAIN)(count))
    }

    fn round_trips(&mut self, message: u8) -> TimedLoop<'_> {
        let pipes = &mut self.pipes;
        interruptible(move || _ = pipes.exchange(message).expect("the partner is alive"))
    }
}

impl Drop for Partner {
    fn drop(&mut self) {
        let _ = self.pipes.writer.write_all(&[STOP]);
        let _ = self.thread.take().map(thread::JoinHandle::join);
        let _ = self.process.map(|process| waitpid(process, None));
    }
}
