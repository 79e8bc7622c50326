//! Defines the types in which each architecture gives its copies of the kernel's code.

use std::ops::Range;

/// A function in assembly. It ignores its argument unless that is a loop's length.
pub type Routine = extern "C" fn(u64);

/// A loop of `count` calls, each with `rounds` rounds of work in it.
pub type Caller = extern "C" fn(count: u64, rounds: u64);

pub struct Sequence {
    pub with: Routine,
    pub argument: u64,
}

pub struct ThunkReplay {
    pub with: Caller,
    pub without: Caller,
    /// The addresses at which a sample counts for the thunk, by the sampler's rule for the kernel.
    pub addresses: Vec<Range<u64>>,
}
