//! Recognises x86-64 samples at the target of a mispredicted branch.
//!
//! A CPU takes an interrupt between two instructions. The time that it spent recovering therefore
//! shows on the first instruction after the branch or, more often, on the second.

use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::InstDecoder;

const CALL_RELATIVE: u8 = 0xe8;
/// A call within the kernel's core, or within a program, reaches at most this many bytes.
const CALL_REACH: u32 = 32 << 20;

/// Returns whether a sample is just after a return. `code` is the bytes that end at its address,
/// and `far_call` says whether a longer call is plausible, as from a module into the core.
pub fn follows_return(code: &[u8], far_call: impl Fn(i64) -> bool) -> bool {
    (0..code.len()).any(|since| {
        let ends_in_call = match code[..code.len() - since] {
            // The opcode is also a common operand, but then seldom has a likely distance after it.
            [.., CALL_RELATIVE, a, b, c, d] => {
                let distance = i32::from_le_bytes([a, b, c, d]);
                distance.unsigned_abs() < CALL_REACH || far_call(distance.into())
            }
            [.., 0xff, 0xd0..=0xd7] => true,
            _ => false,
        };
        ends_in_call && follows_target(code, since)
    })
}

/// Returns whether a sample is at most one instruction after a branch target `since` bytes back.
pub fn follows_target(code: &[u8], since: usize) -> bool {
    let Some(start) = code.len().checked_sub(since) else {
        return false;
    };
    since == 0
        || InstDecoder::default()
            .decode_slice(&code[start..])
            .is_ok_and(|instruction| instruction.len().to_const() == since as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALL: [u8; 5] = [0xe8, 0x10, 0xfe, 0xff, 0xff];
    const MOV: [u8; 3] = [0x48, 0x89, 0xc3];

    #[test]
    fn a_return_shows_on_the_two_instructions_after_a_call_and_no_later() {
        let after = |moves| follows_return(&[&CALL[..], &MOV.repeat(moves)].concat(), |_| false);
        assert_eq!([0, 1, 2].map(after), [true, true, false]);
    }

    #[test]
    fn an_operand_that_looks_like_the_opcode_is_no_call() {
        let two_moves = [0x48, 0x89, 0xe8, 0x48, 0x8b, 0x45, 0x10];
        assert!(!follows_return(&two_moves, |_| false));
    }
}
