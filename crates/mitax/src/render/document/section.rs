//! A titled table or plot, with its notes.

use std::fmt::Display;

use super::Colour;
use super::plot::Plot;

#[derive(Clone, Debug, Default)]
pub struct Section {
    pub title: String,
    pub subtitle: String,
    pub columns: Vec<String>,
    /// The first cell of each row names it.
    pub rows: Vec<Vec<Cell>>,
    pub plot: Option<Plot>,
    pub notes: Vec<String>,
    pub fold: Fold,
}

/// This says how much of a section a browser shows until the reader opens it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fold {
    #[default]
    Open,
    Closed,
    /// The section shows this many one-line rows, and keeps their room even if it has fewer.
    After(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Cell {
    pub text: String,
    /// These lines continue the text within its column.
    pub lines: Vec<String>,
    /// These are sentences, which plain text puts below the whole row.
    pub remarks: Vec<String>,
    pub is_number: bool,
    pub tag: Option<Colour>,
    pub link: Option<String>,
    pub bar: Option<Bar>,
}

/// The bars of one table share a scale.
#[derive(Clone, Copy, Debug)]
pub struct Bar {
    pub value: f64,
    pub bounds: [f64; 2],
    pub colour: Colour,
}

impl Section {
    /// A column that is blank in every row is left out.
    pub fn table<const COLUMNS: usize>(
        columns: [&str; COLUMNS],
        rows: impl IntoIterator<Item = [Cell; COLUMNS]>,
    ) -> Self {
        let mut table = Self {
            columns: columns.map(String::from).into(),
            rows: rows.into_iter().map(Vec::from).collect(),
            ..Self::default()
        };
        for column in (1..COLUMNS).rev() {
            let is_blank = |row: &Vec<Cell>| row[column].text.is_empty();
            if !table.rows.is_empty() && table.rows.iter().all(is_blank) {
                table.remove_column(column);
            }
        }
        table
    }

    pub fn titled(mut self, title: impl Display, subtitle: impl Display) -> Self {
        (self.title, self.subtitle) = (title.to_string(), subtitle.to_string());
        self
    }

    pub fn with_notes(mut self, notes: impl IntoIterator<Item = impl Display>) -> Self {
        (self.notes).extend(notes.into_iter().map(|it| it.to_string()));
        self
    }

    pub fn folded(self, fold: Fold) -> Self {
        Self { fold, ..self }
    }

    pub fn remove_column(&mut self, column: usize) {
        self.columns.remove(column);
        for row in &mut self.rows {
            row.remove(column);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.plot.is_none() && self.notes.is_empty()
    }
}

impl From<Plot> for Section {
    fn from(plot: Plot) -> Self {
        Self {
            plot: Some(plot),
            ..Self::default()
        }
    }
}

impl Cell {
    pub fn text(text: impl Display) -> Self {
        Self {
            text: text.to_string(),
            ..Self::default()
        }
    }

    pub fn number(text: impl Display) -> Self {
        Self {
            is_number: true,
            ..Self::text(text)
        }
    }

    pub fn tag(text: impl Display, colour: Colour) -> Self {
        Self {
            tag: Some(colour),
            ..Self::text(text)
        }
    }

    pub fn list(lines: impl IntoIterator<Item = impl Display>) -> Self {
        let mut lines = lines.into_iter();
        lines.next().map(Self::text).unwrap_or_default().and(lines)
    }

    pub fn and(mut self, lines: impl IntoIterator<Item = impl Display>) -> Self {
        (self.lines).extend(lines.into_iter().map(|it| it.to_string()));
        self
    }

    pub fn remarks(mut self, remarks: impl IntoIterator<Item = impl Display>) -> Self {
        (self.remarks).extend(remarks.into_iter().map(|it| it.to_string()));
        self
    }

    /// `figures` are the lower bound, the value and the upper bound.
    pub fn bar(mut self, figures: Option<[f64; 3]>, colour: Colour) -> Self {
        self.bar = figures.map(|[lower, value, upper]| Bar {
            value,
            bounds: [lower, upper],
            colour,
        });
        self
    }
}
