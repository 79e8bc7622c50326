//! What can be done, as cards.

use askama::Template;
use mitax_model::analysis::advice::{Advice, Remedy};

use crate::render::view::advice::{self, KINDS};

/// A section for each kind that has any.
#[derive(Template)]
#[template(path = "parts/options.html")]
pub struct Options<'a> {
    /// Each with what it saves.
    all: Vec<(&'a Remedy, String)>,
    /// Whether each is the target of links. A report has several lists, and no links.
    has_anchors: bool,
}

impl<'a> Options<'a> {
    pub fn new(all: Vec<(&'a Remedy, String)>) -> Self {
        Self {
            all,
            has_anchors: false,
        }
    }

    pub fn of(options: impl IntoIterator<Item = &'a Advice>) -> Self {
        Self::new(
            options
                .into_iter()
                .map(|it| (&it.remedy, advice::saving(it)))
                .collect(),
        )
    }

    pub fn with_anchors(self) -> Self {
        Self {
            has_anchors: true,
            ..self
        }
    }

    fn kinds(&self) -> Vec<(&'static str, Vec<&(&Remedy, String)>)> {
        let of_kind = |kind| {
            (
                advice::title(kind),
                self.all
                    .iter()
                    .filter(|(it, _)| it.kind == kind)
                    .collect::<Vec<_>>(),
            )
        };
        KINDS
            .into_iter()
            .map(of_kind)
            .filter(|(_, all)| !all.is_empty())
            .collect()
    }
}

pub fn anchor(remedy: &Remedy) -> String {
    advice::summary(remedy).replace(|it: char| !it.is_ascii_alphanumeric(), "-")
}
