//! Detects and imitates a seccomp filter, which adds to the time of a syscall but is not tax.

use std::{io, thread};

use nix::errno::Errno;
use nix::sys::prctl;
use procfs::process::Process;

pub fn is_filtered() -> io::Result<bool> {
    let status = Process::myself().and_then(|own| own.status());
    Ok(status
        .map_err(io::Error::other)?
        .seccomp
        .is_some_and(|mode| mode != 0))
}

/// Runs `measure` on a thread whose filter allows everything. The filter ends with the thread.
pub fn under_filter<Value: Send>(measure: impl FnOnce() -> Value + Send) -> io::Result<Value> {
    let filtered = || allow_everything().map(|()| measure());
    thread::scope(|scope| scope.spawn(filtered).join()).expect("measuring does not panic")
}

fn allow_everything() -> io::Result<()> {
    let mut allow = libc::sock_filter {
        code: u16::try_from(libc::BPF_RET | libc::BPF_K).expect("opcodes are short"),
        jt: 0,
        jf: 0,
        k: libc::SECCOMP_RET_ALLOW,
    };
    let program = libc::sock_fprog {
        len: 1,
        filter: &raw mut allow,
    };
    prctl::set_no_new_privs()?;
    // SAFETY: the kernel copies the program, which outlives the call.
    let result = unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW,
            &raw const program,
        )
    };
    Ok(Errno::result(result).map(drop)?)
}
