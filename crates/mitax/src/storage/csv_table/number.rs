//! Parses numbers with a decimal point or a decimal comma, and with or without thousands marked.

use anyhow::{Context, bail, ensure};

const MARKS: [char; 2] = ['.', ','];
/// These characters only ever group digits.
const GAPS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}'];
/// This limit keeps a sum of squares finite.
const MAX_MAGNITUDE: f64 = 1e100;

#[derive(Clone, Copy)]
pub struct Notation {
    /// The decimal mark, if any number in the table settles it.
    decimal_mark: Option<char>,
    /// The decimal mark that usually goes with the table's separator.
    usual_mark: char,
}

impl Notation {
    /// Infers the notation from all of a table's numbers, so that `86,83` settles what `1,234`
    /// means.
    pub fn infer<'a>(
        values: impl Iterator<Item = (u64, &'a str)>,
        separator: u8,
    ) -> anyhow::Result<Self> {
        let mut unambiguous =
            values.filter_map(|(line, text)| Some((line, text, only_mark(text)?)));
        let first = unambiguous.next();
        if let Some((line, text, mark)) = first
            && let Some((other_line, other, _)) = unambiguous.find(|&(.., other)| other != mark)
        {
            bail!(
                "line {line} has {text:?} and line {other_line} has {other:?}: \
                 use decimal points or decimal commas, not both"
            );
        }
        Ok(Self {
            decimal_mark: first.map(|(.., mark)| mark),
            usual_mark: if separator == b';' { ',' } else { '.' },
        })
    }

    pub fn parse(self, text: &str) -> anyhow::Result<f64> {
        let number = read(text, self.decimal_mark.unwrap_or(self.usual_mark))
            .with_context(|| format!("the value {text:?} is not a number"))?;
        let is_unusual = |character| MARKS.contains(&character) && character != self.usual_mark;
        ensure!(
            self.decimal_mark.is_some() || !text.contains(is_unusual),
            "{text:?} may have decimals or thousands: write it as {} or as {}0",
            text.replace(MARKS, ""),
            text
        );
        ensure!(
            number.abs() <= MAX_MAGNITUDE,
            "{text:?} is over {MAX_MAGNITUDE:e}"
        );
        Ok(number)
    }
}

pub fn is_number(text: &str) -> bool {
    MARKS.into_iter().any(|mark| read(text, mark).is_some())
}

/// Returns the decimal mark, if the text is a number with that one and not with the other.
fn only_mark(text: &str) -> Option<char> {
    match MARKS.map(|mark| read(text, mark).is_some()) {
        [true, false] => Some('.'),
        [false, true] => Some(','),
        _ => None,
    }
}

fn read(text: &str, decimal_mark: char) -> Option<f64> {
    let text = text.replace('\u{2212}', "-");
    let (whole, fraction) = text.split_once(decimal_mark).unwrap_or((&text, ""));
    let digits = whole.trim_start_matches(['-', '+']);
    let is_gap = |character| GAPS.contains(&character) || MARKS.contains(&character);
    if let [first, middle @ .., last] = &digits.split(is_gap).collect::<Vec<_>>()[..] {
        // India groups in twos, all but the last three digits.
        let is_grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && middle.iter().all(|group| (2..=3).contains(&group.len()))
            && last.len() == 3
            && last.bytes().all(|byte| byte.is_ascii_digit());
        is_grouped.then_some(())?;
    }
    let mut plain = whole.replace(is_gap, "");
    if text.contains(decimal_mark) {
        plain = format!("{plain}.{fraction}");
    }
    plain.parse().ok().filter(|number: &f64| number.is_finite())
}
