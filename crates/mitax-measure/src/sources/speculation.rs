//! Opts the calling thread in to a mitigation and out again. Only mitax's own tasks call it.

use std::io;

use libc::{c_int, c_ulong};
use mitax_model::mechanism::Event;

// From linux/prctl.h. The libc crate has them for x86-64 only.
const GET_SPECULATION_CTRL: c_int = 52;
const SET_SPECULATION_CTRL: c_int = 53;
const PER_TASK: c_ulong = 1;
const SPECULATE: c_ulong = 2;
const MITIGATE: c_ulong = 4;

#[derive(Clone, Copy)]
pub enum Control {
    /// This control turns on SSBD.
    StoreBypass = 0,
    /// This control turns on IBPB and STIBP.
    IndirectBranch = 1,
}

impl Control {
    /// Returns the control whose opted-in time is counted as `exposure`.
    pub fn for_exposure(exposure: Event) -> Self {
        match exposure {
            Event::SsbdSecond => Self::StoreBypass,
            _ => Self::IndirectBranch,
        }
    }

    /// Opts in or out, and reads the state back, since the call does nothing where it is forced on.
    pub fn set(self, mitigate: bool) -> io::Result<()> {
        const UNUSED: c_ulong = 0;
        let wanted = if mitigate { MITIGATE } else { SPECULATE };
        // SAFETY: both options take only numbers.
        let prctl = |option: c_int, value: c_ulong| unsafe {
            libc::prctl(option, self as c_ulong, value, UNUSED, UNUSED)
        };
        prctl(SET_SPECULATION_CTRL, wanted);
        let state = prctl(GET_SPECULATION_CTRL, UNUSED);
        if c_ulong::try_from(state) == Ok(PER_TASK | wanted) {
            Ok(())
        } else {
            Err(io::Error::other(
                "the kernel does not let this task choose, as under seccomp before Linux 5.16",
            ))
        }
    }
}

/// Opts out of whatever mitax's parent opted in to, which would be in every timing.
pub fn drop_inherited_opt_ins() {
    for control in [Control::StoreBypass, Control::IndirectBranch] {
        let _ = control.set(false);
    }
}
