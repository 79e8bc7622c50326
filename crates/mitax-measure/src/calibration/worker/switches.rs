//! Context switches, by passing a byte to and fro with a partner on the same CPU.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::thread;

use mitax_model::estimate::{Estimate, Seconds};
use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::sys::wait::waitpid;
use nix::unistd::{ForkResult, Pid, fork};

use super::speculation::Control;
use super::timing::{self, Work, repeating};
use super::work;
use crate::calibration::protocol::Effort;

/// A round trip is two switches.
const EACH_WAY: f64 = 0.5;

#[derive(Clone, Copy)]
#[repr(u8)]
enum Ball {
    Plain,
    /// Each side works before it passes the ball on.
    AfterWork,
    /// With syscalls, as a server does. A barrier throws away the kernel's predictions too.
    AfterRequest,
    Last,
}

/// With no preemption on waking, every round trip takes the same path through the scheduler.
pub fn stop_preempting() {
    // SAFETY: the parameter is plain numbers, and outlives the call.
    unsafe { libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed()) };
}

pub fn between_threads(effort: Effort) -> io::Result<Estimate<Seconds>> {
    Ok(timing::each(&mut Partner::thread()?.rally(Ball::Plain), effort) * EACH_WAY)
}

pub fn processes_over_threads() -> io::Result<Estimate<Seconds>> {
    let (mut process, mut thread) = (Partner::process(None)?, Partner::thread()?);
    Ok(extra(&mut process, &mut thread, Ball::Plain))
}

pub fn opted_in_over_plain(control: Control) -> io::Result<Estimate<Seconds>> {
    control.set(false)?;
    let (mut opted_in, mut plain) = (Partner::process(Some(control))?, Partner::process(None)?);
    let tight = extra(&mut opted_in, &mut plain, Ball::Plain);
    Ok(match control {
        // Its slowing of the work has a price of its own.
        Control::StoreBypass => tight,
        Control::IndirectBranch => {
            let mut cost = tight.up_to(extra(&mut opted_in, &mut plain, Ball::AfterWork));
            cost.upper = cost
                .upper
                .max(extra(&mut opted_in, &mut plain, Ball::AfterRequest).upper);
            cost
        }
    })
}

fn extra(with: &mut Partner, without: &mut Partner, ball: Ball) -> Estimate<Seconds> {
    timing::extra(&mut with.rally(ball), &mut without.rally(ball)) * EACH_WAY
}

struct Ends {
    reader: PipeReader,
    writer: PipeWriter,
}

impl Ends {
    fn pair() -> io::Result<(Self, Self)> {
        let ((our_reader, their_writer), (their_reader, our_writer)) = (io::pipe()?, io::pipe()?);
        let ends = |reader, writer| Self { reader, writer };
        Ok((
            ends(our_reader, our_writer),
            ends(their_reader, their_writer),
        ))
    }

    fn pass(&mut self, ball: u8) -> io::Result<u8> {
        if ball == Ball::AfterWork as u8 {
            work::typical();
        } else if ball == Ball::AfterRequest as u8 {
            work::request()?;
        }
        let mut byte = [ball];
        self.writer.write_all(&byte)?;
        self.reader.read_exact(&mut byte)?;
        Ok(byte[0])
    }

    fn return_every_ball(mut self) {
        let mut ball = Ball::Plain as u8;
        while ball != Ball::Last as u8 {
            ball = self.pass(ball).unwrap_or(Ball::Last as u8);
        }
    }
}

struct Partner {
    ends: Ends,
    thread: Option<thread::JoinHandle<()>>,
    process: Option<Pid>,
}

impl Partner {
    fn thread() -> io::Result<Self> {
        let (ends, theirs) = Ends::pair()?;
        let thread = thread::Builder::new().spawn(|| theirs.return_every_ball())?;
        Self {
            ends,
            thread: Some(thread),
            process: None,
        }
        .once_ready()
    }

    fn process(opt_in: Option<Control>) -> io::Result<Self> {
        let (ends, theirs) = Ends::pair()?;
        // SAFETY: the worker has one thread here, since a partner thread is started last and joined.
        let ForkResult::Parent { child } = (unsafe { fork() })? else {
            let orphan_proof = prctl::set_pdeathsig(Signal::SIGKILL).is_ok();
            if orphan_proof && opt_in.is_none_or(|control| control.set(true).is_ok()) {
                theirs.return_every_ball();
            }
            std::process::exit(0);
        };
        drop(theirs);
        Self {
            ends,
            thread: None,
            process: Some(child),
        }
        .once_ready()
    }

    fn once_ready(mut self) -> io::Result<Self> {
        let served = self.ends.reader.read_exact(&mut [0]);
        served.map_err(|_| io::Error::other("the kernel does not let the partner opt in"))?;
        Ok(self)
    }

    fn rally(&mut self, ball: Ball) -> Work<'_> {
        repeating(move || _ = self.ends.pass(ball as u8).expect("the partner is alive"))
    }
}

impl Drop for Partner {
    fn drop(&mut self) {
        let _ = self.ends.writer.write_all(&[Ball::Last as u8]);
        let _ = self.thread.take().map(thread::JoinHandle::join);
        let _ = self.process.map(|process| waitpid(process, None));
    }
}
