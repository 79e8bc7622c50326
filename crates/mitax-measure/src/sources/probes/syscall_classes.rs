//! Gives each syscall its class in the latency histograms, and its kind of call in the mix of work.
//! A syscall that is not listed is `other` in both.

use libc::c_long;
use mitax_ebpf::{self as shared, CALL_OTHER, SYSCALL_NUMBERS};
use mitax_model::counting::SyscallClass as Class;
use mitax_model::mechanism::Call;

const _: () = assert!(
    shared::CALLS == Call::OnFile as usize
        && CALL_OTHER == Call::Other as u8
        && shared::CALL_EXCEPTION == Call::Exception as u8
        && shared::CALL_READ_WRITE == Call::ReadWrite as u8
        && shared::CALL_ON_FILE == Call::OnFile as u8
        && shared::CALL_ON_DEVICE == Call::OnDevice as u8
        && shared::CALL_ON_PIPE == Call::OnPipe as u8
        && shared::CALL_ON_UNIX_SOCKET == Call::OnUnixSocket as u8
        && shared::CALL_ON_NETWORK == Call::OnNetwork as u8
);

macro_rules! syscalls {
    ($($class:ident $call:ident: $($both:ident)* ; $($x86_only:ident)*,)*) => {
        &[$((
            Class::$class,
            Call::$call,
            &[$(libc::$both,)* $(#[cfg(target_arch = "x86_64")] libc::$x86_only,)*],
        ),)*]
    };
}

const SYSCALLS: &[(Class, Call, &[c_long])] = syscalls! {
    Io ReadWrite:
        SYS_read SYS_write SYS_readv SYS_writev SYS_pread64 SYS_pwrite64 SYS_preadv SYS_pwritev
        SYS_preadv2 SYS_pwritev2 SYS_splice SYS_tee SYS_vmsplice SYS_copy_file_range;
        SYS_sendfile,
    Io Other:
        SYS_lseek SYS_fsync SYS_fdatasync SYS_ioctl SYS_io_submit SYS_io_getevents
        SYS_io_uring_enter;,
    File Lookup:
        SYS_fstat SYS_newfstatat SYS_statx SYS_statfs SYS_fstatfs SYS_faccessat SYS_faccessat2
        SYS_readlinkat SYS_getcwd SYS_chdir SYS_getxattr SYS_lgetxattr SYS_fgetxattr;
        SYS_stat SYS_lstat SYS_access SYS_readlink,
    File OpenClose:
        SYS_openat SYS_openat2 SYS_close SYS_dup SYS_dup3 SYS_pipe2;
        SYS_open SYS_creat SYS_dup2 SYS_pipe,
    File FileChange:
        SYS_mkdirat SYS_unlinkat SYS_renameat2 SYS_linkat SYS_symlinkat SYS_ftruncate SYS_fallocate
        SYS_memfd_create;
        SYS_mkdir SYS_rmdir SYS_unlink SYS_rename SYS_renameat,
    File Other:
        SYS_getdents64 SYS_fchmod SYS_fchmodat SYS_fchown SYS_fchownat SYS_utimensat SYS_fcntl
        SYS_flock;
        SYS_chmod SYS_chown,
    Network Socket:
        SYS_socket SYS_socketpair SYS_bind SYS_listen SYS_accept SYS_accept4 SYS_connect
        SYS_shutdown SYS_sendto SYS_recvfrom SYS_sendmsg SYS_recvmsg SYS_sendmmsg SYS_recvmmsg
        SYS_getsockopt SYS_setsockopt SYS_getsockname SYS_getpeername;,
    Memory Memory:
        SYS_mmap SYS_munmap SYS_mremap SYS_mprotect SYS_madvise SYS_brk SYS_msync SYS_mincore
        SYS_mlock SYS_munlock SYS_membarrier;,
    Process Process:
        SYS_clone SYS_clone3 SYS_execve SYS_execveat SYS_exit SYS_exit_group SYS_wait4 SYS_waitid;
        SYS_fork SYS_vfork,
    Process Other:
        SYS_getpid SYS_getppid SYS_gettid SYS_getuid SYS_geteuid SYS_getgid SYS_getegid SYS_prctl
        SYS_prlimit64 SYS_getrusage SYS_sched_getaffinity SYS_sched_setaffinity;
        SYS_arch_prctl,
    Wait Poll:
        SYS_epoll_pwait SYS_epoll_pwait2 SYS_epoll_ctl SYS_ppoll SYS_pselect6;
        SYS_epoll_wait SYS_poll SYS_select,
    Wait Sleep:
        SYS_futex SYS_nanosleep SYS_clock_nanosleep SYS_sched_yield SYS_semop SYS_semtimedop;
        SYS_pause,
    Other Clock:
        SYS_clock_gettime SYS_gettimeofday;
        SYS_time,
    Other Seccomp:
        SYS_seccomp;,
    Signal Signal:
        SYS_rt_sigaction SYS_rt_sigprocmask SYS_rt_sigreturn SYS_rt_sigsuspend SYS_rt_sigtimedwait
        SYS_sigaltstack SYS_kill SYS_tkill SYS_tgkill;,
};

/// Returns the classes and the kinds of call, each indexed by the syscall's number.
pub fn tables() -> [[u8; SYSCALL_NUMBERS]; 2] {
    let mut classes = [Class::Other as u8; SYSCALL_NUMBERS];
    let mut calls = [CALL_OTHER; SYSCALL_NUMBERS];
    for &(class, call, numbers) in SYSCALLS {
        for number in numbers.iter().flat_map(|&number| usize::try_from(number)) {
            (classes[number], calls[number]) = (class as u8, call as u8);
        }
    }
    [classes, calls]
}
