//! Copies the kernel's thunks, each in a loop of calls to a small function.

use std::arch::naked_asm;
use std::ops::Range;

use mitax_model::mechanism::Experiment;

use crate::calibration::worker::architecture::routines::{Caller, ThunkReplay};

/// Each thunk is padded to this, so that no other code shares its addresses.
const THUNK_BYTES: u64 = 64;
/// The offsets of the first two instructions after a call, and of the first two after its return.
const CALL_LANDING: Range<u64> = 0..3;
const RETURN_LANDING: Range<u64> = 5..9;

pub fn thunk(experiment: Experiment) -> Option<ThunkReplay> {
    let (with, without, addresses): (Caller, Caller, _) = match experiment {
        Experiment::Retpoline => (
            call_by_retpoline,
            call_indirectly,
            vec![at(retpoline, 0..THUNK_BYTES), at(returns, CALL_LANDING)],
        ),
        Experiment::JumpReturn => (
            call_jump_return,
            call_plain,
            vec![at(plain_return_thunk, 0..THUNK_BYTES)],
        ),
        Experiment::SafeReturn => (
            call_safe_return,
            call_plain,
            vec![
                at(safe_return_thunk, 0..THUNK_BYTES),
                at(safe_return_loop, RETURN_LANDING),
            ],
        ),
        _ => return None,
    };
    Some(ThunkReplay {
        with,
        without,
        addresses,
    })
}

fn at(code: unsafe extern "C" fn(), bytes: Range<u64>) -> Range<u64> {
    let start = code as usize as u64;
    start + bytes.start..start + bytes.end
}

/// Defines code that only the callers below may reach, with the count in RDI and the rounds in RSI.
/// Each piece starts a cache line, so that the program's layout cannot move its timing.
macro_rules! pieces {
    ($($visibility:vis $name:ident($($assembly:tt)*))*) => {$(
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name() {
            naked_asm!(".balign 64", $($assembly)*)
        }
    )*};
}

macro_rules! callers {
    ($($name:ident($loop:ident, $function:ident))*) => {$(
        #[unsafe(naked)]
        extern "C" fn $name(_count: u64, _rounds: u64) {
            naked_asm!(
                "lea rax, [rip + {function}]", "test rdi, rdi", "jnz {calls}", "ret",
                function = sym $function, calls = sym $loop,
            )
        }
    )*};
}

/// Loads, arithmetic and a store in the red zone.
macro_rules! work {
    () => {
        "mov ecx, esi; 8: mov rdx, [rsp - 64]; add rdx, rcx; rol rdx, 5; mov [rsp - 72], rdx; dec ecx; jg 8b"
    };
}

macro_rules! again {
    () => {
        "mov r8, rdx; add r9, r8; dec rdi; jnz 2b; ret"
    };
}

callers! {
    call_plain(plain_loop, returns)
    call_jump_return(jump_return_loop, returns_by_jump)
    call_safe_return(safe_return_loop, returns_safely)
    call_indirectly(indirect_loop, returns)
    call_by_retpoline(retpoline_loop, returns)
}

pieces! {
    returns(work!(), "ret")
    returns_by_jump(work!(), "jmp {thunk}", thunk = sym plain_return_thunk)
    returns_safely(work!(), "jmp {thunk}", thunk = sym safe_return_thunk)

    plain_loop("2: call {function}", again!(), function = sym returns)
    jump_return_loop("2: call {function}", again!(), function = sym returns_by_jump)
    safe_return_loop("2: call {function}", again!(), function = sym returns_safely)
    // The indirect call is shorter than the thunk's, and the kernel pads it.
    indirect_loop("2: call rax", "nop", again!())
    retpoline_loop("2: call {thunk}", again!(), thunk = sym retpoline)

    retpoline(
        "call 3f",
        "2: pause", "lfence", "jmp 2b",
        "3: mov [rsp], rax", "ret",
        ".skip {bytes}, 0xcc", bytes = const THUNK_BYTES,
    )
    pub plain_return_thunk("ret", ".skip {bytes}, 0xcc", bytes = const THUNK_BYTES)
    pub safe_return_thunk(
        "call 2f", "ud2",
        "2: lea rsp, [rsp + 8]", "ret",
        ".skip {bytes}, 0xcc", bytes = const THUNK_BYTES,
    )
}
