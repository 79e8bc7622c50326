//! Makes untrusted bytes safe to show.

/// Escapes control and invisible characters, bytes that are not UTF-8, and the backslash itself,
/// so that two different inputs never give the same text.
pub fn printable(bytes: impl AsRef<[u8]>) -> String {
    let mut text = String::new();
    for chunk in bytes.as_ref().utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '"' | '\'' => text.push(character),
                _ => text.extend(character.escape_debug()),
            }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn ordinary_text_is_unchanged() {
        assert_eq!(printable("café \"it's\" 日本"), "café \"it's\" 日本");
    }

    #[test]
    fn escapes_and_direction_overrides_become_visible() {
        assert_eq!(printable("\x1b[2J\n\u{202e}"), r"\u{1b}[2J\n\u{202e}");
        assert_eq!(printable(b"a\xff"), r"a\xff");
    }

    #[test]
    fn different_bytes_never_give_the_same_text() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet = b"\\xfn\n\xff\xc3\xa9";
        let mut seen = HashMap::new();
        for _ in 0..20_000 {
            let bytes: Vec<u8> = (0..random.usize(..5))
                .map(|_| alphabet[random.usize(..alphabet.len())])
                .collect();
            let text = printable(&bytes);
            assert!(!text.contains(char::is_control));
            assert_eq!(*seen.entry(text).or_insert_with(|| bytes.clone()), bytes);
        }
    }
}
