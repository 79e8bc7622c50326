//! Clocks, and the kernel's accounts of this process.

use std::time::Duration;

use nix::sys::resource::{Resource, UsageWho, getrlimit, getrusage, setrlimit};
use nix::sys::time::TimeValLike;
use nix::time::ClockId;
use procfs::process::{FDTarget, Process};

fn clock(id: ClockId) -> Duration {
    id.now().expect("Linux has this clock").into()
}

/// The clock that the probes read.
pub fn monotonic_seconds() -> f64 {
    clock(ClockId::CLOCK_MONOTONIC).as_secs_f64()
}

pub fn thread_cpu_seconds() -> f64 {
    clock(ClockId::CLOCK_THREAD_CPUTIME_ID).as_secs_f64()
}

pub fn process_cpu_seconds() -> f64 {
    clock(ClockId::CLOCK_PROCESS_CPUTIME_ID).as_secs_f64()
}

pub fn seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e9
}

/// The totals of the children that have been waited for.
#[derive(Clone, Copy)]
pub struct ChildUsage {
    pub user_seconds: f64,
    pub cpu_seconds: f64,
    pub page_faults: f64,
    pub context_switches: f64,
}

impl ChildUsage {
    pub fn now() -> Self {
        let usage = getrusage(UsageWho::RUSAGE_CHILDREN).expect("the arguments are valid");
        let cpu_time = usage.user_time() + usage.system_time();
        let switches = usage.voluntary_context_switches() + usage.involuntary_context_switches();
        Self {
            user_seconds: usage.user_time().num_microseconds() as f64 / 1e6,
            cpu_seconds: cpu_time.num_microseconds() as f64 / 1e6,
            page_faults: (usage.minor_page_faults() + usage.major_page_faults()) as f64,
            context_switches: switches as f64,
        }
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            user_seconds: self.user_seconds - earlier.user_seconds,
            cpu_seconds: self.cpu_seconds - earlier.cpu_seconds,
            page_faults: self.page_faults - earlier.page_faults,
            context_switches: self.context_switches - earlier.context_switches,
        }
    }
}

/// Each perf event takes a descriptor on every CPU. If this fails, a probe says so later.
pub fn raise_descriptor_limit() {
    let _ = getrlimit(Resource::RLIMIT_NOFILE)
        .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));
}

/// aya opens perf events without `O_CLOEXEC`, and before Linux 5.15 holds them while attached.
pub fn keep_perf_events_from_children() {
    let descriptors = Process::myself().and_then(|own| own.fd());
    for descriptor in descriptors.into_iter().flatten().flatten() {
        if matches!(descriptor.target, FDTarget::AnonInode(kind) if kind.contains("perf_event")) {
            // SAFETY: it takes only numbers, and changes nothing for this process.
            unsafe { libc::fcntl(descriptor.fd, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
}

/// glibc would keep the peak: the kernel's BTF, or a crowd of cgroups that has gone.
pub fn return_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: they only release pages that are already free.
    unsafe {
        // Once it is set, the threshold no longer follows the largest block that was ever freed.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 128 * 1024);
        libc::malloc_trim(0);
    }
}

/// A static glibc would load the host's name-service plug-ins, which are built for another glibc.
pub fn use_builtin_name_lookup() {
    #[cfg(target_env = "gnu")]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(
                database: *const libc::c_char,
                services: *const libc::c_char,
            ) -> libc::c_int;
        }
        // SAFETY: both are strings that end in NUL and live for ever.
        unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
    }
}
