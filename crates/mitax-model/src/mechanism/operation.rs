//! Lists the operations in calibration's basket, and the kinds of live work that they stand for.

use enum_map::Enum;
use serde::{Deserialize, Serialize};
use strum::Display;

/// One round of a loop in the basket. What a round does is part of a profile's format: a changed
/// loop needs a new name, since it is compared with references that older releases took.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Enum, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Operation {
    /// A chain of dependent additions, whose time follows the CPU's clock speed alone.
    Yardstick,
    /// Independent additions, which also slow down when the core's other thread is busy.
    WideYardstick,

    NullSyscall,
    FileRead,
    FileWrite,
    DeviceRead,
    Pipe,
    Stat,
    OpenClose,
    /// A round makes a file in memory, writes its first page and frees both.
    SmallFile,
    UnixSocket,
    TcpLoopback,
    Epoll,
    Poll,
    Futex,
    Signal,
    MapUnmap,
    /// A read of a fresh page, which takes no memory.
    PageFault,
    /// A write to a fresh page.
    PageAllocation,
    /// This and the next are a round trip through pipes, which is two switches.
    ThreadSwitch,
    ProcessSwitch,
    /// A fork, with the child's exit and the wait for it.
    Fork,

    /// Indirect branches whose targets follow a pattern.
    Interpreter,
    /// Loads that could overtake the stores before them.
    StoreAndLoad,
    Gather,
    RandomNumber,
}

impl Operation {
    /// The number of additions in a round of either yardstick.
    pub const YARDSTICK_CYCLES: u32 = 1024;

    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        (0..Self::LENGTH).map(Self::from_usize)
    }

    pub fn is_a_yardstick(self) -> bool {
        matches!(self, Self::Yardstick | Self::WideYardstick)
    }

    /// Whether it gives up its CPU in each round.
    pub fn sleeps(self) -> bool {
        matches!(self, Self::ThreadSwitch | Self::ProcessSwitch | Self::Fork)
    }

    pub(crate) fn enters_the_kernel(self) -> bool {
        self.whole_syscalls() > 0 || matches!(self, Self::PageFault | Self::PageAllocation)
    }

    pub fn syscalls(self) -> f64 {
        self.whole_syscalls().into()
    }

    /// Returns the number of syscalls in one round.
    pub fn whole_syscalls(self) -> u32 {
        match self {
            Self::Yardstick
            | Self::WideYardstick
            | Self::PageFault
            | Self::PageAllocation
            | Self::Interpreter
            | Self::StoreAndLoad
            | Self::Gather
            | Self::RandomNumber => 0,
            Self::NullSyscall
            | Self::FileRead
            | Self::FileWrite
            | Self::DeviceRead
            | Self::Stat
            | Self::Epoll
            | Self::Poll
            | Self::Futex => 1,
            Self::Pipe
            | Self::OpenClose
            | Self::UnixSocket
            | Self::TcpLoopback
            | Self::Signal
            | Self::MapUnmap => 2,
            Self::SmallFile | Self::Fork => 3,
            Self::ThreadSwitch | Self::ProcessSwitch => 4,
        }
    }

    /// Sandboxes check the arguments of these, so a seccomp filter costs them more than the rest.
    pub(crate) fn is_inspected_by_filters(self) -> bool {
        matches!(self, Self::MapUnmap | Self::Fork | Self::OpenClose)
    }
}

/// What a task is in the kernel for.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Enum, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Call {
    /// Any other syscall, the kernel's own threads, and interrupts on idle CPUs.
    Other,
    /// A fault, or the work that follows an interrupt.
    Exception,
    /// A read or a write. The count covers them all, and the time only those on an unknown
    /// descriptor.
    ReadWrite,
    Lookup,
    OpenClose,
    Socket,
    Poll,
    Sleep,
    Signal,
    Memory,
    Process,
    /// Reading the time, which normally takes no syscall.
    Clock,
    /// Loading a seccomp filter, which compiles it.
    Seccomp,
    /// A call that makes, removes, renames or resizes a file.
    FileChange,
    /// The rest are reads and writes by their kind of descriptor, which only samples can tell.
    OnFile,
    OnDevice,
    OnPipe,
    OnUnixSocket,
    OnNetwork,
}

impl Call {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::LENGTH).map(Self::from_usize)
    }

    /// Returns the kinds that a syscall's number alone gives.
    pub fn counted() -> impl Iterator<Item = Self> {
        Self::all().filter(|&call| call.counted_as() == call)
    }

    pub(crate) fn counted_as(self) -> Self {
        if self >= Self::OnFile {
            Self::ReadWrite
        } else {
            self
        }
    }

    /// Returns the kinds that are counted as this one.
    pub(crate) fn parts(self) -> impl Iterator<Item = Self> {
        Self::all().filter(move |part| part.counted_as() == self)
    }

    /// Returns the basket's operations that are most like this call. If there are none, any may be.
    pub(crate) fn similar_operations(self) -> &'static [Operation] {
        use Operation as Like;
        match self {
            Self::Other | Self::Clock | Self::Seccomp => &[],
            Self::Exception => &[Like::PageAllocation],
            Self::ReadWrite => &[
                Like::FileRead,
                Like::FileWrite,
                Like::DeviceRead,
                Like::Pipe,
                Like::UnixSocket,
                Like::TcpLoopback,
                Like::ThreadSwitch,
            ],
            Self::Lookup => &[Like::Stat],
            Self::OpenClose => &[Like::OpenClose, Like::SmallFile],
            Self::FileChange => &[Like::SmallFile],
            Self::Socket => &[Like::UnixSocket, Like::TcpLoopback],
            Self::Poll => &[Like::Epoll, Like::Poll, Like::ThreadSwitch],
            Self::Sleep => &[Like::Futex, Like::ThreadSwitch],
            Self::Signal => &[Like::Signal],
            Self::Memory => &[Like::MapUnmap, Like::PageAllocation],
            Self::Process => &[Like::Fork],
            Self::OnFile => &[Like::FileRead, Like::FileWrite, Like::SmallFile],
            Self::OnDevice => &[Like::DeviceRead],
            Self::OnPipe => &[Like::Pipe, Like::ThreadSwitch],
            Self::OnUnixSocket => &[Like::UnixSocket],
            Self::OnNetwork => &[Like::TcpLoopback],
        }
    }
}
