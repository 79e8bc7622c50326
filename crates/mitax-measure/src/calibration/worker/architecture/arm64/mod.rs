//! Copies the instruction sequences that the kernel runs on arm64.

mod user_code;

use std::arch::{is_aarch64_feature_detected, naked_asm};

use mitax_model::mechanism::{Experiment, Variant};

pub use self::user_code::user_code;
use super::routines::{Routine, Sequence, ThunkReplay};

pub fn sequence(experiment: Experiment, variant: Option<Variant>) -> Option<Sequence> {
    let (with, length): (Routine, u32) = match (experiment, variant?) {
        (Experiment::BhbClear, Variant::BranchLoop(length))
            if is_aarch64_feature_detected!("sb") =>
        {
            (branch_then_sb, length)
        }
        (Experiment::BhbClear, Variant::BranchLoop(length)) => (branch_then_isb, length),
        (Experiment::BhbClear, Variant::Instruction) => (clear_branch_history, 0),
        _ => return None,
    };
    Some(Sequence {
        with,
        argument: length.max(1).into(),
    })
}

/// The arm64 kernel has no thunks.
pub fn thunk(_: Experiment) -> Option<ThunkReplay> {
    None
}

/// An unmitigated kernel uses other vectors, with nothing in the sequence's place.
#[unsafe(naked)]
pub extern "C" fn patched_out(_: u64) {
    naked_asm!("ret")
}

#[unsafe(naked)]
extern "C" fn branch_then_isb(_length: u64) {
    naked_asm!(
        "mov x1, x0",
        "2: b 3f",
        "3: subs x1, x1, 1",
        "b.ne 2b",
        "dsb nsh",
        "isb",
        "ret"
    )
}

/// `SB` is given by its encoding, since the assembler's default CPU lacks it.
#[unsafe(naked)]
extern "C" fn branch_then_sb(_length: u64) {
    naked_asm!(
        "mov x1, x0",
        "2: b 3f",
        "3: subs x1, x1, 1",
        "b.ne 2b",
        ".inst 0xd50330ff",
        "nop",
        "ret"
    )
}

/// `CLEARBHB` is a hint, which a CPU without it ignores.
#[unsafe(naked)]
extern "C" fn clear_branch_history(_: u64) {
    naked_asm!("hint 22", "isb", "ret")
}
