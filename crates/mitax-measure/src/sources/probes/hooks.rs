//! Lists the programs for each tracepoint, and loads and attaches them.

use std::ffi::CStr;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::{fs, io, ptr};

use aya::programs::Program;
use aya::{Btf, Ebpf};
use mitax_model::tax::snapshot::Probe;
use nix::errno::Errno;

use super::failure::ProbeError;

/// A tracepoint and the programs for it. The first that the kernel takes is used.
pub type HookSpec = (&'static CStr, &'static [&'static str]);

/// The counting probes are attached in this order, so that the most expensive runs the shortest.
/// A probe is up only if all of its hooks are.
pub const COUNTING: &[(Probe, &[HookSpec])] = &[
    #[cfg(target_arch = "x86_64")]
    (Probe::TlbFlush, &[(c"tlb_flush", &["count_flush"])]),
    #[cfg(target_arch = "x86_64")]
    (
        Probe::PageFault,
        &[
            (c"page_fault_user", &["count_user_fault"]),
            (c"page_fault_kernel", &["count_kernel_fault"]),
        ],
    ),
    (
        Probe::ContextSwitch,
        &[(c"sched_switch", &["count_switch", "count_switch_plain"])],
    ),
    (
        Probe::Syscall,
        &[(c"sys_enter", &["count_syscall", "count_syscall_plain"])],
    ),
];

/// The timing probes are attached in this order, so that a clock that starts can also be stopped.
pub const TIMING: &[HookSpec] = &[
    (c"sched_switch", &["time_switch", "time_switch_plain"]),
    (c"sys_exit", &["time_exit"]),
    (c"sys_enter", &["time_entry"]),
];

pub const FOLLOWING: &[HookSpec] = &[
    (c"sched_process_fork", &["follow_fork"]),
    (c"sched_process_exit", &["follow_exit"]),
];

/// A program that is loaded for a tracepoint.
pub struct Hook {
    /// The tracepoint is `None` for a program that uses BTF, which is bound to it as it loads.
    tracepoint: Option<&'static CStr>,
    program: OwnedFd,
}

impl Hook {
    pub fn load(
        ebpf: &mut Ebpf,
        (tracepoint, names): HookSpec,
        btf: Result<&Btf, &String>,
    ) -> Result<Self, ProbeError> {
        let mut load = |name: &str| -> Result<Self, ProbeError> {
            let program = ebpf.program_mut(name).expect("the object has this program");
            let tracepoint = match program {
                Program::BtfTracePoint(program) => {
                    let btf = btf.map_err(|cause| ProbeError::NeedsBtf {
                        program: name.to_owned(),
                        cause: cause.clone(),
                    })?;
                    program
                        .load(&tracepoint.to_string_lossy(), btf)
                        .map(|()| None)?
                }
                Program::RawTracePoint(program) => program.load().map(|()| Some(tracepoint))?,
                _ => unreachable!("only these two kinds have tracepoints"),
            };
            Ok(Self {
                tracepoint,
                program: program.fd()?.as_fd().try_clone_to_owned()?,
            })
        };
        let first = load(names[0]);
        names[1..]
            .iter()
            .fold(first, |outcome, name| outcome.or_else(|_| load(name)))
    }

    pub fn uses_btf(&self) -> bool {
        self.tracepoint.is_none()
    }

    /// Attaches the program until the link is closed. aya's links do not give up their descriptors.
    pub fn attach(&self) -> Result<OwnedFd, ProbeError> {
        const BPF_RAW_TRACEPOINT_OPEN: libc::c_int = 17;
        let name = self.tracepoint.map_or(ptr::null(), CStr::as_ptr);
        let attributes = [name as u64, self.program.as_raw_fd().cast_unsigned().into()];
        let (command, size) = (BPF_RAW_TRACEPOINT_OPEN, size_of_val(&attributes));
        // SAFETY: the kernel only reads the attributes and the name, and the descriptor is new.
        unsafe {
            let link = libc::syscall(libc::SYS_bpf, command, &attributes, size);
            let link = Errno::result(link).map_err(io::Error::from)?;
            Ok(OwnedFd::from_raw_fd(
                link.try_into().map_err(io::Error::other)?,
            ))
        }
    }

    /// Returns how often the kernel has skipped the program. Before Linux 5.12 it never does.
    pub fn misses(&self) -> u64 {
        let info = fs::read_to_string(format!("/proc/self/fdinfo/{}", self.program.as_raw_fd()));
        let misses = |line: &str| line.strip_prefix("recursion_misses:")?.trim().parse().ok();
        info.ok()
            .and_then(|info| info.lines().find_map(misses))
            .unwrap_or(0)
    }
}
