//! Builds loops of the kernel's basic operations.

use std::hint::black_box;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixDatagram;

use memmap2::{Advice, MmapMut, UncheckedAdvice};
use mitax_model::mechanism::Experiment;
use mitax_model::stats::{Estimate, Seconds};

use super::timing::{self, TimedLoop, repeating};
use crate::calibration::protocol::Effort;

pub const FAULT_PAGES: u16 = 256;
/// This sweep is shorter, or on a slow CPU most sweeps would have a timer tick in them.
pub const ALLOCATED_PAGES: u16 = 64;

pub fn build(experiment: Experiment) -> io::Result<TimedLoop<'static>> {
    match experiment {
        Experiment::NullSyscall => Ok(null_syscall()),
        Experiment::PageFault => page_faults(FAULT_PAGES, |pages, page| pages.touch(page)),
        Experiment::PageAllocation => page_faults(ALLOCATED_PAGES, Pages::write),
        Experiment::SyscallMix => syscall_mix(),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

pub fn enter_kernel() {
    black_box(std::process::id());
}

pub fn null_syscall() -> TimedLoop<'static> {
    repeating(enter_kernel)
}

/// Runs a round once before it builds the loop, so that one which a sandbox forbids fails here.
pub fn attempted(
    mut round: impl FnMut() -> io::Result<()> + 'static,
) -> io::Result<TimedLoop<'static>> {
    round()?;
    Ok(repeating(move || round().expect("it worked once")))
}

/// A mapping of small pages. An unwritten one reads as the zero page, and takes no memory or cache.
pub struct Pages {
    memory: MmapMut,
    size: usize,
}

impl Pages {
    pub fn new(count: usize) -> io::Result<Self> {
        let size = usize::try_from(procfs::page_size()).map_err(io::Error::other)?;
        let memory = MmapMut::map_anon(count * size)?;
        // Fails only where there are no huge pages to refuse.
        let _ = memory.advise(Advice::NoHugePage);
        Ok(Self { memory, size })
    }

    pub fn touch(&self, page: usize) {
        black_box(self.memory[page * self.size]);
    }

    fn write(&mut self, page: usize) {
        *black_box(&mut self.memory[page * self.size]) = 0;
        black_box(&self.memory);
    }

    fn forget(&self) {
        // SAFETY: the pages hold zeroes before and after.
        unsafe { self.memory.unchecked_advise(UncheckedAdvice::DontNeed) }.expect("they are ours");
    }
}

fn page_faults(sweep: u16, touch: fn(&mut Pages, usize)) -> io::Result<TimedLoop<'static>> {
    let mut pages = Pages::new(sweep.into())?;
    let mut next: u16 = 0;
    Ok(repeating(move || {
        touch(&mut pages, next.into());
        next = (next + 1) % sweep;
        if next == 0 {
            pages.forget();
        }
    }))
}

pub fn faults_in_steps(experiment: Experiment, pages: u16) -> io::Result<TimedLoop<'static>> {
    let mut faults = build(experiment)?;
    Ok(Box::new(move |count| faults(count * u32::from(pages))))
}

/// Times a fault in whole sweeps of the pages, since the faults in a sweep do not all cost the
/// same.
pub fn time_page_fault(effort: Effort) -> io::Result<Estimate<Seconds>> {
    Ok(timing::each(
        &mut faults_in_steps(Experiment::PageFault, FAULT_PAGES)?,
        effort,
    ) * f64::from(FAULT_PAGES).recip())
}

fn syscall_mix() -> io::Result<TimedLoop<'static>> {
    let (mut reader, mut writer) = io::pipe()?;
    let (sender, receiver) = UnixDatagram::pair()?;
    attempted(move || {
        let mut buffer = [0; 64];
        std::fs::metadata("/")?;
        writer.write_all(&buffer)?;
        reader.read_exact(&mut buffer)?;
        sender.send(&buffer)?;
        receiver.recv(&mut buffer)?;
        sender.try_clone().map(drop)
    })
}
