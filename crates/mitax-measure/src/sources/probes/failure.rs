//! Lists the ways in which a probe fails, and finds the cause. The kernel says "not permitted" for
//! half a dozen different reasons.

use std::error::Error;
use std::io;

use aya::maps::MapError;
use aya::programs::ProgramError;
use aya::{BtfError, EbpfError};
use mitax_host::{Restrictions, Roots};
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit, setrlimit};
use procfs::KernelVersion;

use crate::error::with_causes;

/// The call that failed in loading, attaching or reading a probe.
#[derive(Debug, thiserror::Error)]
pub enum ProbeError {
    #[error(transparent)]
    ReadBtf(#[from] BtfError),
    #[error("{program} needs BTF: {cause}")]
    NeedsBtf { program: String, cause: String },
    #[error(transparent)]
    LoadObject(#[from] EbpfError),
    /// Loading or running a program failed. aya's error names the call.
    #[error(transparent)]
    Program(#[from] ProgramError),
    /// Reading or writing a map failed. aya's error names the call.
    #[error(transparent)]
    Map(#[from] MapError),
    #[error("perf_event_open failed")]
    PerfEventOpen(#[source] io::Error),
    /// Listing the CPUs, duplicating a descriptor or opening a tracepoint failed.
    #[error(transparent)]
    System(#[from] io::Error),
}

impl ProbeError {
    /// Describes the error with its causes, and with the setting that may be in the way.
    pub fn explain(&self) -> String {
        // A transparent error leaves the system's own out of the chain, and so do some of aya's.
        let first: &(dyn Error + 'static) = match self {
            Self::System(cause) => cause,
            _ => self,
        };
        let text = without_addresses(&with_causes(first));
        let denied = std::iter::successors(Some(first), |&error| error.source())
            .filter_map(|error| error.downcast_ref::<io::Error>())
            .any(|error| error.kind() == io::ErrorKind::PermissionDenied);
        match obstacle().filter(|_| denied || text.contains("not permitted")) {
            Some(obstacle) => format!("{obstacle} ({text})"),
            None => text,
        }
    }
}

/// Raises `RLIMIT_MEMLOCK`, against which maps count before Linux 5.11.
pub fn raise_memory_lock_limit() {
    let _ = setrlimit(Resource::RLIMIT_MEMLOCK, RLIM_INFINITY, RLIM_INFINITY);
}

fn obstacle() -> Option<&'static str> {
    let restrictions = Restrictions::read(&Roots::default());
    let filter = restrictions
        .has_seccomp_filter
        .then_some("a seccomp filter may forbid bpf or perf_event_open");
    restrictions
        .on_probes()
        .or(on_locked_memory())
        .or(restrictions.on_perf_events())
        .or(restrictions.on_kernel_reads())
        .or(filter)
}

fn on_locked_memory() -> Option<&'static str> {
    const AMPLE_BYTES: u64 = 64 << 20;
    let (limit, _) = getrlimit(Resource::RLIMIT_MEMLOCK).ok()?;
    (limit < AMPLE_BYTES && KernelVersion::current().ok()? < KernelVersion::new(5, 11, 0))
        .then_some("the limit on locked memory may be too low: raise it, or grant CAP_SYS_RESOURCE")
}

/// Redacts addresses, since the verifier's log shows where the kernel keeps its maps.
fn without_addresses(text: &str) -> String {
    let mut kept = String::new();
    for word in text.split_inclusive(|character: char| !character.is_ascii_hexdigit()) {
        let rest = word.trim_start_matches(|character: char| character.is_ascii_hexdigit());
        if word.len() - rest.len() >= 16 {
            kept.extend(["(address)", rest]);
        } else {
            kept.push_str(word);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verifiers_log_loses_its_kernel_addresses_and_nothing_else() {
        let log =
            io::Error::other("4: (18) r1 = 0xffff8e3d41b2c400 ; R1=map_ptr é ffffffff81000000");
        let expected = "4: (18) r1 = 0x(address) ; R1=map_ptr é (address)";
        assert_eq!(ProbeError::System(log).explain(), expected);
    }
}
