//! Says which probes to load, and what they are to read.

use mitax_ebpf::{Sample, Stacks};
use mitax_model::stats::Count;
use mitax_model::tax::snapshot::Probe;

/// Calibration needs a ring buffer of this size.
const MIN_RING_BYTES: u32 = 512 << 10;
const RING_HEADER_BYTES: usize = 8;

#[derive(Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "each is a choice of its own")]
pub struct ProbeConfig {
    pub windows: bool,
    pub sampler: bool,
    /// Whether a helper process detaches the probes if mitax stalls.
    pub is_daemon: bool,
    /// Whether the owner is the recorded command with its descendants, and not a cgroup.
    pub follow_command: bool,
    /// Whether each sample in user code comes with the instructions around it.
    pub user_code: bool,
    /// Whether user code is sampled as if it were the kernel's, for User-mode Linux.
    pub user_code_is_kernel: bool,
    pub stacks: bool,
    /// This many samples can come between two collections.
    pub unread_samples: Count,
}

impl ProbeConfig {
    pub const ALL: Self = Self {
        windows: true,
        sampler: true,
        is_daemon: false,
        follow_command: false,
        user_code: false,
        user_code_is_kernel: false,
        stacks: false,
        unread_samples: Count::ZERO,
    };

    pub fn probes(self) -> impl Iterator<Item = Probe> {
        [
            (
                Probe::TlbFlush,
                self.windows && cfg!(target_arch = "x86_64"),
            ),
            (Probe::PageFault, self.windows),
            (Probe::ContextSwitch, self.windows),
            (Probe::Syscall, self.windows),
            (Probe::Sampler, self.sampler),
        ]
        .into_iter()
        .filter_map(|(probe, is_on)| is_on.then_some(probe))
    }
}

/// Returns the ring buffer's size, which must be a power of two.
pub(super) fn ring_bytes(config: ProbeConfig) -> u32 {
    let stacks = usize::from(config.stacks) * size_of::<Stacks>();
    let each = RING_HEADER_BYTES + size_of::<Sample>() + stacks;
    let mut bytes = MIN_RING_BYTES;
    while f64::from(bytes) < config.unread_samples.0 * each as f64 {
        bytes *= 2;
    }
    bytes
}
