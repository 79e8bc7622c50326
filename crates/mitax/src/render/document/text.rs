//! Draws a document as plain text, which has no plots and no folds.

use std::iter;

use textwrap::core::display_width;

use super::{Cell, Document, Section};
use crate::render::prose::{escaped, lines};

const GAP: usize = 2;
/// A wider cell gets a line to itself, so that one absurd name does not widen every row.
pub const MAX_WIDTH: usize = 80;

impl Document {
    pub fn text(&self) -> String {
        let subjects = self.subjects.iter().map(|(name, facts)| match &facts[..] {
            "" => name.clone(),
            _ => format!("{name} · {facts}"),
        });
        let callouts = (self.callouts.iter()).map(|it| format!("{}: {}", it.label, it.text));
        let head = subjects
            .chain([self.headline.to_string()])
            .chain(self.details.iter().cloned())
            .chain(callouts)
            .chain(self.notes.iter().cloned());
        let tables = self.shown_sections().filter(|it| it.plot.is_none());
        let mut blocks = vec![lines(head.filter(|it| !it.is_empty()))];
        blocks.extend(tables.map(|it| {
            let title = it.heading().into_iter();
            lines(title.chain(it.aligned()).chain(it.notes.iter().cloned()))
        }));
        blocks.retain(|it| !it.is_empty());
        blocks.join("\n")
    }
}

impl Section {
    pub fn heading(&self) -> Option<String> {
        match (&self.title[..], &self.subtitle[..]) {
            ("", _) => None,
            (title, "") => Some(title.to_owned()),
            (title, subtitle) => Some(format!("{title} ({subtitle})")),
        }
    }

    /// Returns the escaped lines of the table, with its header first if it has one.
    pub fn aligned(&self) -> Vec<String> {
        let header: Vec<_> = (self.columns.iter())
            .map(|it| Cell::text(it.to_uppercase()))
            .collect();
        let has_header = !self.rows.is_empty() && header.iter().any(|it| !it.text.is_empty());
        let rows = || has_header.then_some(&header).into_iter().chain(&self.rows);
        let mut starts = vec![0];
        for column in 0..self.columns.len() {
            let texts = rows().flat_map(|row| texts(&row[column]));
            let widths = texts.map(|it| display_width(&it));
            let width = widths.filter(|&it| it <= MAX_WIDTH).max().unwrap_or(0);
            starts.push(starts[column] + width + GAP);
        }
        rows().flat_map(|row| laid_out(row, &starts)).collect()
    }
}

fn texts(cell: &Cell) -> impl Iterator<Item = String> {
    (iter::once(&cell.text).chain(&cell.lines)).map(|it| escaped(it))
}

fn laid_out(row: &[Cell], starts: &[usize]) -> Vec<String> {
    let mut lines = Vec::new();
    for index in 0..=row.iter().map(|it| it.lines.len()).max().unwrap_or(0) {
        let mut line = String::new();
        for (cell, &start) in row.iter().zip(starts) {
            let Some(text) = texts(cell).nth(index).filter(|it| !it.is_empty()) else {
                continue;
            };
            if !line.is_empty() && display_width(&line) + GAP > start {
                lines.push(std::mem::take(&mut line));
            }
            line += &(" ".repeat(start - display_width(&line)) + &text);
        }
        lines.push(line);
    }
    let remarks = row.iter().flat_map(|it| &it.remarks);
    lines.extend(remarks.map(|it| format!("    {}", escaped(it))));
    lines
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;

    #[test]
    fn columns_hold_beside_wide_characters_long_names_and_cells_of_several_lines() {
        let rows = [
            [Cell::text("日本語"), Cell::list([1, 2]), Cell::text("a")],
            [Cell::text("x".repeat(81)), Cell::text(3), Cell::text("b")],
            ["\x1b", "", "c"].map(|it| Cell::text(it).remarks((it == "c").then_some("Why."))),
        ];
        let table = Section::table(["Name", "N", "Last"], rows);
        expect![[r"
            NAME    N  LAST
            日本語  1  a
                    2
            xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
                    3  b
            \u{1b}     c
                Why.
        "]]
        .assert_eq(&Document::from_sections([table]).text());
    }
}
