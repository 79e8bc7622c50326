//! Opens a software perf event that runs a program at each overflow, until it is dropped.
//!
//! Neither aya nor perf-event2 can change an event's period, or limit its overflows.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use nix::errno::Errno;
use perf_event_open_sys::{bindings, ioctls, perf_event_open};

use super::failure::ProbeError;

/// This limit is more than any run of calibration takes, and a fraction of a second's stall at
/// worst.
pub const MAX_TICKS: u16 = 4000;

#[derive(Clone, Copy)]
pub enum PerfSource {
    CpuClock(u32),
    PageFaults(u32),
    /// The kernel stops this clock after [`MAX_TICKS`]. One that ticks faster than its CPU can
    /// serve it would leave no time for the task that has to stop it.
    ProcessClock(u32),
}

pub struct PerfEvent(OwnedFd);

impl PerfEvent {
    pub fn open(source: PerfSource, period: u64, program: BorrowedFd) -> Result<Self, ProbeError> {
        const ANY: u32 = u32::MAX;
        let (config, pid, cpu) = match source {
            PerfSource::CpuClock(cpu) => (bindings::PERF_COUNT_SW_CPU_CLOCK, ANY, cpu),
            PerfSource::PageFaults(cpu) => (bindings::PERF_COUNT_SW_PAGE_FAULTS, ANY, cpu),
            PerfSource::ProcessClock(pid) => (bindings::PERF_COUNT_SW_CPU_CLOCK, pid, ANY),
        };
        let mut attributes = bindings::perf_event_attr {
            size: bindings::PERF_ATTR_SIZE_VER0,
            type_: bindings::PERF_TYPE_SOFTWARE,
            config: config.into(),
            ..Default::default()
        };
        attributes.__bindgen_anon_1.sample_period = period;
        attributes.set_disabled(1);
        let (pid, cpu) = (pid.cast_signed(), cpu.cast_signed());
        let (no_group, flags) = (-1, bindings::PERF_FLAG_FD_CLOEXEC.into());
        let checked = |result| checked(result).map_err(ProbeError::PerfEventOpen);
        // SAFETY: the attributes outlive the call, the descriptor is new, and the rest take numbers.
        unsafe {
            let event = checked(perf_event_open(
                &raw mut attributes,
                pid,
                cpu,
                no_group,
                flags,
            ))?;
            let opened = Self(OwnedFd::from_raw_fd(event));
            checked(ioctls::SET_BPF(event, program.as_raw_fd().cast_unsigned()))?;
            checked(match source {
                PerfSource::ProcessClock(_) => ioctls::REFRESH(event, MAX_TICKS.into()),
                _ => ioctls::ENABLE(event, 0),
            })?;
            Ok(opened)
        }
    }

    /// Sets the period. The next overflow comes one whole period from now.
    pub fn set_period(&self, period: u64) -> io::Result<()> {
        // SAFETY: the kernel only reads the period, which outlives the call.
        checked(unsafe { ioctls::PERIOD(self.0.as_raw_fd(), (&raw const period) as u64) }).map(drop)
    }
}

fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    Ok(Errno::result(result)?)
}
