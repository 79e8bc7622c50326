//! Why the kernel refused. It says "not permitted" for half a dozen different reasons.

use std::{fs, io};

use nix::sys::resource::{RLIM_INFINITY, Resource, setrlimit};
use procfs::process::Process;

use crate::error::with_causes;

const CAP_SYS_ADMIN: u64 = 1 << 21;
const CAP_PERFMON: u64 = 1 << 38;
const CAP_BPF: u64 = 1 << 39;

/// Before Linux 5.11, maps count against this limit. Later kernels do not need it raised.
pub fn raise_memory_lock_limit() {
    let _ = setrlimit(Resource::RLIMIT_MEMLOCK, RLIM_INFINITY, RLIM_INFINITY);
}

pub fn explain(error: &(dyn std::error::Error + 'static)) -> String {
    let text = with_causes(error);
    let denied = std::iter::successors(Some(error), |error| error.source())
        .filter_map(|error| error.downcast_ref::<io::Error>())
        .any(|error| error.kind() == io::ErrorKind::PermissionDenied);
    // aya's transparent errors leave the system's own out of the chain.
    match obstacle().filter(|_| denied || text.contains("not permitted")) {
        Some(obstacle) => format!("{obstacle} ({text})"),
        None => text,
    }
}

fn obstacle() -> Option<&'static str> {
    let status = Process::myself().and_then(|own| own.status()).ok()?;
    let has = |capabilities: u64| status.capeff & capabilities == capabilities;
    let setting = |path| fs::read_to_string(path).unwrap_or_default();
    let paranoid = setting("/proc/sys/kernel/perf_event_paranoid");
    if !has(CAP_SYS_ADMIN) && !has(CAP_BPF | CAP_PERFMON) {
        Some("mitax lacks privileges: run it as root, or grant CAP_BPF and CAP_PERFMON")
    } else if setting("/sys/kernel/security/lockdown").contains("[confidentiality]") {
        Some("kernel lockdown is in confidentiality mode, which forbids reading the kernel")
    } else if !has(CAP_SYS_ADMIN) && paranoid.trim().parse().is_ok_and(|level: i32| level > 2) {
        Some("kernel.perf_event_paranoid is above 2: set it to 2, or grant CAP_SYS_ADMIN")
    } else if status.seccomp.is_some_and(|mode| mode != 0) {
        Some("a seccomp filter may forbid bpf or perf_event_open")
    } else {
        None
    }
}
