//! Prepares this process for measuring: its limits, its descriptors and its C library.

use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::sys::prctl;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use procfs::process::{MMapPath, Process};

use crate::Error;

/// Each CPU needs a descriptor for the sampler, and on arm64 another for page faults.
const DESCRIPTORS_PER_CPU: u64 = if cfg!(target_arch = "x86_64") { 1 } else { 2 };
/// This many descriptors are enough for the programs, maps, links and files.
const OTHER_DESCRIPTORS: u64 = 64;

/// The limits on open files that mitax was started with.
#[derive(Clone, Copy)]
pub struct DescriptorLimit {
    soft: u64,
    hard: u64,
}

impl DescriptorLimit {
    pub fn read() -> Self {
        let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE).expect("the arguments are valid");
        Self { soft, hard }
    }

    /// Raises the soft limit to the hard one. If that fails, a probe says so later.
    pub fn raise(self) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, self.hard, self.hard);
    }

    /// Raises the limit only if `cpus` need more descriptors, and returns whether it did.
    pub fn make_room_for(self, cpus: usize) -> Result<bool, Error> {
        let needed = OTHER_DESCRIPTORS + DESCRIPTORS_PER_CPU * cpus as u64;
        if needed > self.hard {
            return Err(Error::TooFewDescriptors {
                cpus,
                needed,
                most: self.hard,
            });
        }
        let is_too_low = needed > self.soft;
        if is_too_low {
            self.raise();
        }
        Ok(is_too_low)
    }

    /// Gives a command the original limit, on which a program that uses `select` may rely.
    pub fn restore_for(self, command: &mut Command) {
        let restore = move || Ok(setrlimit(Resource::RLIMIT_NOFILE, self.soft, self.hard)?);
        // SAFETY: it makes one syscall, and takes no lock.
        unsafe { command.pre_exec(restore) };
    }
}

/// Keeps children from inheriting the ring buffers, whose page tables they would be charged for.
pub fn keep_maps_from_children() {
    let maps = Process::myself().and_then(|own| own.maps());
    for map in maps.into_iter().flatten() {
        if matches!(map.pathname, MMapPath::Path(path) if path.ends_with("anon_inode:bpf-map")) {
            let (start, end) = map.address;
            // SAFETY: it changes nothing for this process, and no child reads a map.
            unsafe { libc::syscall(libc::SYS_madvise, start, end - start, libc::MADV_DONTFORK) };
        }
    }
}

/// Returns free heap to the kernel. glibc would keep the peak, such as that of parsing BTF.
pub fn return_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: they only release pages that are already free.
    unsafe {
        // Once it is set, the threshold no longer follows the largest block that was ever freed.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 128 * 1024);
        libc::malloc_trim(0);
    }
}

/// Allows or forbids transparent huge pages, for children too. One would double the daemon's heap.
pub fn allow_huge_pages(allowed: bool) {
    // A filter that forbids it costs only memory.
    let _ = prctl::set_thp_disable(!allowed);
}

/// Keeps a static glibc from loading the host's NSS plug-ins, which are built for another glibc.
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
