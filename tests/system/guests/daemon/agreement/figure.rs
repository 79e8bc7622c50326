//! An estimate and its bounds, as a user reads them from JSON, from text or from a page.

use std::ops::{Mul, RangeInclusive};

use anyhow::{Context, Result};
use serde_json::Value;

#[derive(Clone, Copy, Debug)]
pub struct ShownFigure {
    pub value: f64,
    pub lower: f64,
    pub upper: f64,
}

/// For the estimate and each bound, these are the numbers that would be rounded to what was shown.
#[derive(Debug)]
pub struct Shown([RangeInclusive<f64>; 3]);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ShownUnit {
    Percent,
    Cpus,
}

const ANY: RangeInclusive<f64> = f64::NEG_INFINITY..=f64::INFINITY;

impl ShownFigure {
    pub fn in_json(json: &Value) -> Result<Self> {
        let number = |name| (json[name].as_f64()).with_context(|| format!("no {name} in {json}"));
        Ok(Self {
            value: number("value")?,
            lower: number("lower")?,
            upper: number("upper")?,
        })
    }

    /// A negative change is a saving, and its bounds change places.
    pub fn negated(self) -> Self {
        Self {
            value: -self.value,
            lower: -self.upper,
            upper: -self.lower,
        }
    }

    fn parts(self) -> [f64; 3] {
        [self.value, self.lower, self.upper]
    }
}

impl Mul<f64> for ShownFigure {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        let [value, lower, upper] = self.parts().map(|part| part * factor);
        Self {
            value,
            lower,
            upper,
        }
    }
}

impl From<ShownFigure> for Shown {
    fn from(figure: ShownFigure) -> Self {
        Self(figure.parts().map(|part| part..=part))
    }
}

impl Shown {
    /// Finds the first `4.3% (3.0 to 5.5)`, `0% to 27%` or `<0.01%`, or the same in CPUs.
    pub fn first_in(line: &str, unit: ShownUnit) -> Option<Self> {
        let words: Vec<_> = line.split_whitespace().collect();
        let has_unit = |word: &str| word.contains('%') == (unit == ShownUnit::Percent);
        let number = |word| rounded_to(word, unit);
        (0..words.len()).find_map(|start| match words[start..] {
            [value, lower, "to", upper, ..] if has_unit(value) && lower.starts_with('(') => {
                Some(Self([number(value)?, number(lower)?, number(upper)?]))
            }
            [lower, "to", upper, ..] if has_unit(lower) && !lower.starts_with('(') => {
                Some(Self([ANY, number(lower)?, number(upper)?]))
            }
            [upper, ..] if has_unit(upper) && upper.starts_with('<') => {
                Some(Self([ANY, ANY, 0.0..=*number(upper)?.end()]))
            }
            _ => None,
        })
    }

    /// `slack` is a share of each number, beyond the rounding.
    pub fn fits(&self, figure: ShownFigure, slack: f64) -> bool {
        let fits = |(range, part): (&RangeInclusive<f64>, f64)| {
            (part - part.clamp(*range.start(), *range.end())).abs() <= slack * part.abs() + 1e-9
        };
        self.0.iter().zip(figure.parts()).all(fits)
    }
}

fn rounded_to(word: &str, unit: ShownUnit) -> Option<RangeInclusive<f64>> {
    let digits = word.trim_matches(['(', ')', '%', ',', '.']);
    let scale = if unit == ShownUnit::Percent {
        0.01
    } else {
        1.0
    };
    if let Some(limit) = digits.strip_prefix('<') {
        return Some(0.0..=limit.parse::<f64>().ok()? * scale);
    }
    let number: f64 = digits.parse().ok()?;
    let decimals = digits.split_once('.').map_or("", |(_, decimals)| decimals);
    // Only zero is shown as a bare 0.
    let half_digit = match digits {
        "0" => 0.0,
        _ => decimals.chars().fold(0.5, |half, _| half / 10.0),
    };
    Some((number - half_digit) * scale..=(number + half_digit) * scale)
}

/// Returns a page's text, with a line for each heading and each row of a table.
pub fn lines_of(html: &str) -> String {
    let mut text = String::new();
    for (tag, after) in html.split('<').filter_map(|it| it.split_once('>')) {
        match tag.split(' ').next() {
            Some("h1" | "h2" | "h3" | "tr") => text.push('\n'),
            Some("wbr") => {}
            _ => text.push(' '),
        }
        text += &after.replace('\n', " ").replace("&#60;", "<");
    }
    text
}

#[test]
fn a_shown_figure_fits_only_what_rounds_to_it() {
    let figure = ShownFigure {
        value: 0.0434,
        lower: 0.0301,
        upper: 0.0549,
    };
    for (html, fits) in [
        ("<td>0.5 (0.1 to 0.9)</td><td>4.3% (3.0 to 5.5).</td>", true),
        ("<p>3.0% to 5.5%</p>", true),
        ("<p>4.4% (3.0 to 5.5)</p>", false),
        ("<p>4.3% (3.0 to 5.6)</p>", false),
        ("<p>0% to 5.5%</p>", false),
        ("<p>&#60;5.4%</p>", false),
    ] {
        let shown = Shown::first_in(&lines_of(html), ShownUnit::Percent).unwrap();
        assert_eq!(shown.fits(figure, 0.0), fits, "{html}");
    }
}
