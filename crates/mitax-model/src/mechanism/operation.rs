//! The basket of operations that calibration times, and the kinds of live work that they stand for.

use enum_map::Enum;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::{Event, Events};

/// One round of a loop in the basket. What a round does is part of a profile's format: a changed
/// loop needs a new name, since it is compared with references that older releases took.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Enum, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Operation {
    /// Additions that each wait for the last, and so follow the CPU's clock alone.
    Yardstick,
    /// Additions that do not, and so also slow down when the core's other thread is busy.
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
    /// These two are a round trip through pipes, which is two switches.
    ThreadSwitch,
    ProcessSwitch,
    /// With the child's exit and the wait for it.
    Fork,

    /// Indirect branches whose targets follow a pattern.
    Interpreter,
    /// Loads that could overtake the stores before them.
    StoreAndLoad,
    Gather,
    RandomNumber,
}

impl Operation {
    /// The additions in a round of either yardstick.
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

    /// In one round. The operations in user code make none.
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
    /// Its count is of all reads and writes. Its time is of those that no sample told more of.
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
    /// These calls make, remove, rename or resize a file.
    FileChange,
    /// Reads and writes again, by what their descriptor is. Only samples tell these apart.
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

    /// Those that a syscall's number gives.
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

    /// The event that counts this kind.
    pub(crate) fn counted_by(self) -> Event {
        match self.counted_as() {
            Self::Exception => Event::PageFault,
            call => Event::Call(call),
        }
    }

    /// The time in this kind and in those that are counted with it, and how many they were.
    pub(crate) fn seconds_and_count(self, events: &Events) -> (f64, f64) {
        let alike = Self::all().filter(|other| other.counted_as() == self.counted_as());
        (
            alike.map(|it| Event::CallSecond(it).value_in(events)).sum(),
            self.counted_by().value_in(events),
        )
    }

    /// The operations that are most like it. With none, any may be.
    pub(crate) fn kin(self) -> &'static [Operation] {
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
