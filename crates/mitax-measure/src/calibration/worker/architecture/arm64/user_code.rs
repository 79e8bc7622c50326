//! Holds the basket's loops in user code, as on x86-64. Each takes a count of rounds above zero.

use std::arch::naked_asm;

use mitax_model::mechanism::Operation;

use crate::calibration::worker::architecture::Routine;

pub fn user_code(operation: Operation) -> Option<Routine> {
    Some(match operation {
        Operation::Yardstick => yardstick,
        Operation::WideYardstick => wide_yardstick,
        Operation::Interpreter => interpreter,
        Operation::StoreAndLoad => store_and_load,
        _ => return None,
    })
}

macro_rules! loops {
    ($($name:ident([$($before:literal),*], [$($body:literal),*], [$($after:literal),*]))*) => {$(
        #[unsafe(naked)]
        extern "C" fn $name(_rounds: u64) {
            naked_asm!($($before,)* ".p2align 6", "2:", $($body,)* "subs x0, x0, 1", "b.ne 2b", $($after,)* "ret")
        }
    )*};
}

loops! {
    yardstick(["lsl x0, x0, 4"], [".rept 64", "add x1, x1, x0", ".endr"], [])

    wide_yardstick(
        ["lsl x0, x0, 4"],
        [
            ".rept 8",
            "add x1, x1, x0", "add x2, x2, x0", "add x3, x3, x0", "add x4, x4, x0",
            "add x5, x5, x0", "add x6, x6, x0", "add x7, x7, x0", "add x8, x8, x0",
            ".endr"
        ],
        []
    )

    interpreter([], [".rept 16", "adr x2, 3f", "add x1, x1, x0", "br x2", ".p2align 5", "3:", ".endr"], [])

    store_and_load(
        ["sub sp, sp, 64", "mov x1, 0", "str x1, [sp, 56]"],
        [".rept 16", "mul x1, x1, x1", "str x0, [sp, x1]", "ldr x1, [sp, 56]", ".endr"],
        ["add sp, sp, 64"]
    )
}
