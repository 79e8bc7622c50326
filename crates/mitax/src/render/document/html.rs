//! Draws documents as the live page or as a report. `templates/` has the markup.

use std::fmt::{self, Display, Write};
use std::ops::Range;
use std::time::SystemTime;

use askama::Template;
use askama::filters::{Escaper, Html};

use super::section::Bar;
use super::{Cell, Colour, Document, Fold, Section};
use crate::render::{figures, prose};

pub const SCRIPT: &str = include_str!("../../../templates/live.js");
/// `style.css` has a colour for this many series.
const SERIES: usize = 10;
/// A longer run of a name with no mark in it may be broken anywhere.
const LONGEST_WORD: usize = 24;
/// The scale leaves this room for whiskers. One that goes further ends in an arrow.
const ROOM: f64 = 1.5;

/// The live page keeps itself current.
#[derive(Template)]
#[template(path = "page.html")]
pub struct LivePage {
    /// The first of its subjects heads the page.
    pub document: Document,
    pub is_home: bool,
    /// A reader who already has figures keeps them, until a page comes that has some.
    pub has_figures: bool,
}

#[derive(Template)]
#[template(path = "report.html")]
pub struct ReportFile(pub Vec<Document>);

#[derive(Template)]
#[template(path = "parts/article.html")]
struct Article<'a> {
    document: &'a Document,
    subjects: &'a [(String, String)],
}

/// `askama.toml` has every template escape with this, since a browser obeys direction overrides
/// even where markup is escaped.
#[derive(Clone, Copy)]
pub struct TextEscaper;

impl Escaper for TextEscaper {
    fn write_escaped_str<W: Write>(&self, destination: W, text: &str) -> fmt::Result {
        Html.write_escaped_str(destination, &prose::escaped(text))
    }
}

/// Writes its class in `style.css`.
impl Display for Colour {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Series(index) => write!(formatter, "series-{}", index % SERIES),
            _ => formatter.write_str(&format!("{self:?}").to_lowercase()),
        }
    }
}

impl Document {
    fn article(&self, subjects_skipped: usize) -> Article<'_> {
        Article {
            document: self,
            subjects: &self.subjects[subjects_skipped..],
        }
    }
}

impl Section {
    /// Returns the rows above the fold, and those within it.
    fn halves(&self) -> (&[Vec<Cell>], &[Vec<Cell>]) {
        let shown = self.slots().unwrap_or(usize::MAX);
        self.rows.split_at(shown.min(self.rows.len()))
    }

    fn slots(&self) -> Option<usize> {
        match self.fold {
            Fold::After(rows) => Some(rows),
            _ => None,
        }
    }

    /// The scale holds zero and the values alone, so that one wide bound does not shrink every bar.
    fn scale(&self) -> Range<f64> {
        let values = || (self.rows.iter().flatten()).filter_map(|it| Some(it.bar?.value * ROOM));
        values().fold(0.0, f64::min)..values().fold(f64::EPSILON, f64::max)
    }
}

/// A bar has three boxes, and the method with each one's name returns its style.
impl Bar {
    fn fill(&self, scale: &Range<f64>) -> String {
        between([0.0, self.value], scale)
    }

    fn whisker(&self, scale: &Range<f64>) -> String {
        between(self.bounds, scale)
    }

    /// Returns the classes of a whisker that runs past the scale.
    fn cuts(&self, scale: &Range<f64>) -> String {
        let below = (self.bounds[0] < scale.start).then_some(" cut-below");
        let above = (self.bounds[1] > scale.end).then_some(" cut-above");
        below.into_iter().chain(above).collect()
    }

    fn zero(scale: &Range<f64>) -> String {
        between([0.0; 2], scale)
    }
}

fn between(ends: [f64; 2], Range { start, end }: &Range<f64>) -> String {
    let [a, b] = ends.map(|it| (100.0 * (it - start) / (end - start)).clamp(0.0, 100.0));
    format!("left:{:.1}%;width:{:.1}%", a.min(b), (a - b).abs())
}

fn now() -> String {
    figures::moment(SystemTime::now())
}

/// Splits a path where a line may break.
fn pieces(text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    for mut word in text.split_inclusive(['/', '+', ' ']) {
        while let Some((end, _)) = word.char_indices().nth(LONGEST_WORD) {
            let mark = word[..end].rfind(['.', '-', '_']).map_or(end, |at| at + 1);
            pieces.push(&word[..mark]);
            word = &word[mark..];
        }
        pieces.push(word);
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_breaks_after_its_slashes_and_within_a_word_only_if_that_is_very_long() {
        assert_eq!(pieces("/a.slice/b.service"), ["/", "a.slice/", "b.service"]);
        let long = format!("docker-{}", "é".repeat(30));
        assert_eq!(pieces(&long), ["docker-", &"é".repeat(24), &"é".repeat(6)]);
    }

    #[test]
    fn a_fall_is_left_of_zero_and_a_wide_bound_ends_in_an_arrow_and_shrinks_no_bar() {
        let row = |it| [Cell::text("a"), Cell::number(1).bar(Some(it), Colour::Bad)];
        let rows = [[-1.5, -1.0, 1.5], [0.0, 3.0, 90.0]].map(row);
        let html = ReportFile(vec![Document::from_sections([Section::table(
            ["", ""],
            rows,
        )])])
        .to_string();
        for bar in ["left:8.3%;width:16.7%", "left:25.0%;width:50.0%"] {
            assert!(html.contains(bar), "{html}");
        }
        assert_eq!(html.matches("whisker cut-above").count(), 1, "{html}");
    }
}
