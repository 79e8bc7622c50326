//! Copies the instruction sequences that the kernel runs on x86-64. All of them are in the base
//! instruction set. Under a shadow stack, those that skip a return kill the child, and go untimed.

mod thunks;
mod user_code;

use std::arch::{asm, naked_asm};
use std::sync::atomic::{AtomicU16, Ordering};

use mitax_model::mechanism::{Experiment, Variant};

pub use self::thunks::thunk;
use self::thunks::{plain_return_thunk, safe_return_thunk};
pub use self::user_code::user_code;
use super::routines::{Routine, Sequence};

/// Only a memory operand with a valid, writable selector is sure to clear the buffers.
static SELECTOR: AtomicU16 = AtomicU16::new(0);
/// This buffer is twice any L1 data cache, as in KVM. Zeroes would all map to one page.
static DISPLACER: [u8; 64 * 1024] = [1; 64 * 1024];

/// Defines routines that each start a cache line, so that the program's layout cannot move timings.
macro_rules! routines {
    ($($(#[$doc:meta])* $visibility:vis $name:ident($($assembly:tt)*))*) => {$(
        $(#[$doc])*
        #[unsafe(naked)]
        $visibility extern "C" fn $name(_: u64) {
            naked_asm!(".balign 64", $($assembly)*)
        }
    )*};
}

pub fn sequence(experiment: Experiment, variant: Option<Variant>) -> Option<Sequence> {
    let with: Routine = match experiment {
        Experiment::BufferClear => {
            SELECTOR.store(stack_selector(), Ordering::Relaxed);
            clear_buffers
        }
        Experiment::BhbClear => clear_branch_history,
        Experiment::RsbFill => fill_return_stack,
        Experiment::Untraining if variant == Some(Variant::SafeRet) => untrain_safe_return,
        Experiment::Untraining => untrain_return,
        Experiment::L1dFlush => displace_cache,
        _ => return None,
    };
    Some(Sequence { with, argument: 0 })
}

fn stack_selector() -> u16 {
    let selector;
    // SAFETY: reads a segment register, and nothing else.
    unsafe { asm!("mov {0:x}, ss", out(reg) selector, options(nomem, nostack, preserves_flags)) };
    selector
}

// They leave by a jump: after most of them a return would be mispredicted, and timed with them.
routines! {
    pub patched_out("nop", "pop rdx", "jmp rdx")

    clear_buffers("verw word ptr [rip + {selector}]", "pop rdx", "jmp rdx", selector = sym SELECTOR)

    /// Five nested rounds of five taken branches.
    clear_branch_history(
        "call 2f", "pop rdx", "jmp rdx",
        "2: push rbp", "mov rbp, rsp", "mov ecx, 5", "call 3f", "jmp 7f",
        ".balign 64, 0xcc",
        "3: call 4f", "ret",
        ".balign 64, 0xcc",
        "4: mov eax, 5",
        "5: jmp 6f", "nop",
        "6: sub eax, 1", "jnz 5b", "sub ecx, 1", "jnz 3b", "ret",
        "7: lfence", "pop rbp", "ret",
    )

    /// Thirty-two calls that never return.
    fill_return_stack(
        "nop", "mov eax, 16",
        "2: call 3f", "int3",
        "3: call 4f", "int3",
        "4: add rsp, 16", "dec rax", "jnz 2b", "lfence", "pop rdx", "jmp rdx",
    )

    untrain_return(
        "call 2f", "pop rdx", "jmp rdx",
        "2: jmp 3f",
        "3: test bl, 0xcc", "lfence", "jmp {thunk}",
        thunk = sym plain_return_thunk,
    )

    untrain_safe_return(
        "call 2f", "pop rdx", "jmp rdx",
        "2: nop", "lfence", "jmp {thunk}",
        thunk = sym safe_return_thunk,
    )

    displace_cache(
        "lea rdx, [rip + {displacer}]", "xor eax, eax",
        "2: movzx ecx, byte ptr [rdx + rax]", "add eax, 64", "cmp eax, {size}", "jne 2b",
        "lfence", "pop rdx", "jmp rdx",
        displacer = sym DISPLACER, size = const size_of_val(&DISPLACER),
    )

}
