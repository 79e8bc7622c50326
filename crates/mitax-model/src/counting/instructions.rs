//! Recognises the x86-64 instructions that microcode slows, in samples of user code.

use super::Region;

/// Looks for a slowed instruction in `code`, the bytes around a sample's address. Its time is
/// sampled on itself or on the next instruction, so it may start anywhere among them.
pub fn slowed_by_microcode(code: &[u8]) -> Option<Region> {
    const MAP_0F38: u8 = 2;
    (0..code.len()).find_map(|start| match code[start..] {
        [0xc4, map, _, 0x90..=0x93, ..] if map & 0x1f == MAP_0F38 => Some(Region::Gather),
        [0x62, map, _, _, 0x90..=0x93, ..] if map & 0x07 == MAP_0F38 => Some(Region::Gather),
        [0x0f, 0xc7, 0xf0..=0xff, ..] => Some(Region::RandomNumber),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gathers_and_random_numbers_are_told_from_their_neighbours_in_the_opcode_map() {
        let cases: [(&[u8], _, _); 6] = [
            (
                &[0xc4, 0xe2, 0x6d, 0x90, 0x04, 0x8f],
                "vpgatherdd",
                Some(Region::Gather),
            ),
            (
                &[0x62, 0xf2, 0x7d, 0x49, 0x92, 0x04, 0x8f],
                "vgatherdps",
                Some(Region::Gather),
            ),
            (
                &[0x48, 0x0f, 0xc7, 0xf0],
                "rdrand",
                Some(Region::RandomNumber),
            ),
            (&[0x0f, 0xc7, 0xf9], "rdseed", Some(Region::RandomNumber)),
            (&[0x48, 0x0f, 0xc7, 0x0f], "cmpxchg16b", None),
            (&[0xc4, 0xe1, 0xf8, 0x90, 0xca], "kmovq", None),
        ];
        for (code, name, expected) in cases {
            let amid = [&[0x90; 3], code, &[0xc3]].concat();
            assert_eq!(slowed_by_microcode(&amid), expected, "{name}");
        }
    }
}
