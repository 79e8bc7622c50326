//! Damaged copies of every sample. `make fuzz` searches the same ground for longer.

mod feed;

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;

const COPIES: usize = 60;
const NUMBERS: [&str; 6] = ["0", "-1", "1e308", "1e-320", "18446744073709551615", "null"];
const PIECES: [&str; 10] = [
    "", "\n", "\"", ",", ":", "\x1b[2J", "\\u001b", "<b>", "é", "\u{202e}",
];

/// Half of the changes swap a number, which leaves the syntax whole and so reaches the arithmetic.
fn damage(bytes: &mut Vec<u8>, random: &mut Rng) {
    let is_numeric = |byte: &u8| byte.is_ascii_digit() || b".e-".contains(byte);
    let at = random.usize(..=bytes.len());
    let number = (at.max(1)..bytes.len())
        .find(|&start| bytes[start].is_ascii_digit() && !is_numeric(&bytes[start - 1]));
    let (range, text) = match number.filter(|_| random.bool()) {
        Some(start) => {
            let length = bytes[start..].iter().take_while(|byte| is_numeric(byte));
            (start..start + length.count(), random.choice(NUMBERS))
        }
        None => (
            at..bytes.len().min(at + random.usize(..4)),
            random.choice(PIECES),
        ),
    };
    bytes.splice(range, text.unwrap().bytes());
}

fn run_and_check(words: Vec<OsString>, case: &str) {
    let mut mitax = Command::new(env!("CARGO_BIN_EXE_mitax"));
    let output = mitax.args(words).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let case = format!("{case}: {mitax:?} printed {text:?}");
    match output.status.code() {
        Some(0 | 3) => assert!(!text.contains("NaN"), "{case}"),
        Some(1) => assert!(text.contains("mitax: "), "{case}"),
        _ => panic!("{case}"),
    }
    let is_obeyed = |letter: char| letter != '\n' && (letter.is_control() || letter == '\u{202e}');
    assert!(!text.contains(is_obeyed), "{case}");
}

#[test]
fn damaged_input_gives_a_result_or_an_error_in_plain_text() {
    let entries = |directory: &Path| fs::read_dir(directory).unwrap().map(Result::unwrap);
    let mut fed = 0;
    for kind in entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples")) {
        for sample in entries(&kind.path()) {
            let mut random = Rng::with_seed(7);
            for copy in 0..COPIES {
                let mut input = fs::read(sample.path()).unwrap();
                for _ in 0..random.usize(1..=2) {
                    damage(&mut input, &mut random);
                }
                let case = format!("copy {copy} of {}", sample.path().display());
                let check = &mut |words| run_and_check(words, &case);
                feed::feed(kind.file_name().to_str().unwrap(), &input, check);
                fed += 1;
            }
        }
    }
    assert!(fed >= 12 * COPIES, "{fed}");
}
