//! Holds the basket's loops in user code. They are in assembly so that no compiler can change them
//! between the release that took a reference and this one. Each takes a count of rounds above zero.

use std::arch::naked_asm;

use mitax_model::mechanism::Operation;

use crate::calibration::worker::architecture::Routine;

pub fn user_code(operation: Operation) -> Option<Routine> {
    Some(match operation {
        Operation::Yardstick => yardstick,
        Operation::WideYardstick => wide_yardstick,
        Operation::Interpreter => interpreter,
        Operation::StoreAndLoad => store_and_load,
        Operation::Gather if is_x86_feature_detected!("avx2") => gather,
        Operation::RandomNumber if is_x86_feature_detected!("rdrand") => random_number,
        _ => return None,
    })
}

macro_rules! loops {
    ($($(#[$doc:meta])* $name:ident([$($before:literal),*], [$($body:literal),*], [$($after:literal),*]))*) => {$(
        $(#[$doc])*
        #[unsafe(naked)]
        extern "C" fn $name(_rounds: u64) {
            naked_asm!($($before,)* ".p2align 6", "2:", $($body,)* "dec rdi", "jnz 2b", $($after,)* "ret")
        }
    )*};
}

loops! {
    /// Some CPUs add constants for free, so these add a register.
    yardstick(["shl rdi, 4"], [".rept 64", "add rax, rdi", ".endr"], [])

    wide_yardstick(
        ["shl rdi, 4"],
        [
            ".rept 8",
            "add rax, rdi", "add rcx, rdi", "add rdx, rdi", "add rsi, rdi",
            "add r8, rdi", "add r9, rdi", "add r10, rdi", "add r11, rdi",
            ".endr"
        ],
        []
    )

    /// Sixteen handlers, each of which jumps to the next through a register.
    interpreter(
        [],
        [".rept 16", "lea rcx, [rip + 3f]", "add rax, rdi", "jmp rcx", ".p2align 5", "3:", ".endr"],
        []
    )

    /// Each store's address waits for a multiplication, and the load after it need not.
    store_and_load(
        ["xor eax, eax", "mov qword ptr [rsp - 8], rax"],
        [
            ".rept 16",
            "imul rax, rax", "mov [rsp + rax - 64], rdi", "mov rax, [rsp - 8]",
            ".endr"
        ],
        []
    )

    gather(
        ["vpxor ymm1, ymm1, ymm1"],
        [
            "vpcmpeqd ymm2, ymm2, ymm2", "vpxor ymm0, ymm0, ymm0",
            "vpgatherdd ymm0, [rsp + 4 * ymm1], ymm2"
        ],
        ["vzeroupper"]
    )

    random_number([], ["rdrand rax"], [])
}
