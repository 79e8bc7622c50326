//! The one table that every page and report uses. On a narrow screen each row becomes a card.

use std::fmt::Display;

use askama::Template;

use super::bar::Bar;

/// A longer run of a name with no mark in it may be broken anywhere.
const LONGEST_WORD: usize = 24;

/// With no rows it shows nothing.
#[derive(Template)]
#[template(path = "parts/table.html")]
pub struct Table {
    title: String,
    subtitle: String,
    columns: Vec<String>,
    /// The first cell of each names it.
    rows: Vec<Vec<Cell>>,
    pub note: Option<String>,
}

#[derive(Default)]
pub struct Cell {
    /// These name classes of `style.css`.
    style: &'static str,
    tag: Option<String>,
    text: String,
    link: Option<String>,
    /// Each on a line beneath, with where it leads.
    remarks: Vec<(String, Option<String>)>,
    bar: Option<Bar>,
}

impl Table {
    pub fn new<const COLUMNS: usize>(
        (title, subtitle): (&str, &str),
        columns: [&str; COLUMNS],
        rows: impl IntoIterator<Item = [Cell; COLUMNS]>,
    ) -> Self {
        Self {
            title: title.to_owned(),
            subtitle: subtitle.to_owned(),
            columns: columns.map(String::from).into(),
            rows: rows.into_iter().map(Vec::from).collect(),
            note: None,
        }
    }
}

impl Cell {
    fn styled(style: &'static str, text: impl Display) -> Self {
        Self {
            style,
            text: text.to_string(),
            ..Self::default()
        }
    }

    pub fn name(text: impl Display) -> Self {
        Self::styled("name", text)
    }

    pub fn number(text: impl Display) -> Self {
        Self::styled("number", text)
    }

    pub fn text(text: impl Display) -> Self {
        Self::styled("text", text)
    }

    /// Its words also choose its colour.
    pub fn tag(text: impl Display) -> Self {
        let text = text.to_string().replace('_', " ");
        Self {
            tag: Some(text.replace(' ', "_")),
            ..Self::text(text)
        }
    }

    pub fn bar(self, bar: Option<Bar>) -> Self {
        Self { bar, ..self }
    }

    pub fn link(self, link: Option<String>) -> Self {
        Self { link, ..self }
    }

    pub fn remarks(self, remarks: impl IntoIterator<Item = impl Display>) -> Self {
        self.links(remarks.into_iter().map(|it| (it.to_string(), None)))
    }

    pub fn links(mut self, links: impl IntoIterator<Item = (String, Option<String>)>) -> Self {
        self.remarks.extend(links);
        self
    }
}

/// The pieces of a path between which a line may break.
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
        assert_eq!(
            pieces("/system.slice/redis-server.service"),
            ["/", "system.slice/", "redis-server.service"]
        );
        let long = format!("docker-{}", "é".repeat(30));
        assert_eq!(pieces(&long), ["docker-", &"é".repeat(24), &"é".repeat(6)]);
    }
}
