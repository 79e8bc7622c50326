//! What a view has to say, and how that is drawn as text or HTML. Nothing here knows the model.
//!
//! A document holds plain text, which may come from a stranger. Whatever draws it escapes it.

#[cfg(test)]
pub mod browser;
pub mod html;
mod plot;
mod section;
pub mod text;

use std::fmt::{self, Display};

pub use self::plot::{Axis, Plot, Stack};
pub use self::section::{Cell, Fold, Section};

/// The parts are drawn in this order, and an empty one is left out.
#[derive(Default)]
pub struct Document {
    /// Each names something that the document is about, and gives facts on it.
    pub subjects: Vec<(String, String)>,
    pub headline: Headline,
    pub details: Vec<String>,
    pub callouts: Vec<Callout>,
    /// These are the caveats on the headline.
    pub notes: Vec<String>,
    pub sections: Vec<Section>,
}

/// A sentence in three parts, so that its answer can stand out.
#[derive(Default)]
pub struct Headline {
    pub lead: String,
    pub answer: String,
    pub rest: String,
}

/// A short, labelled sentence below the headline.
pub struct Callout {
    pub label: String,
    pub colour: Colour,
    pub text: String,
}

/// A document asks for a colour by its meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Colour {
    #[default]
    Neutral,
    Accent,
    Good,
    Bad,
    Doubt,
    /// The series of a plot are told apart by their index.
    Series(usize),
}

impl Document {
    pub fn from_sections(sections: impl IntoIterator<Item = Section>) -> Self {
        Self {
            sections: Vec::from_iter(sections),
            ..Self::default()
        }
    }

    fn shown_sections(&self) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(|it| !it.is_empty())
    }
}

impl Headline {
    pub fn new(lead: impl Display, answer: impl Display, rest: impl Display) -> Self {
        Self {
            lead: lead.to_string(),
            answer: answer.to_string(),
            rest: rest.to_string(),
        }
    }
}

impl Display for Headline {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}{}", self.lead, self.answer, self.rest)
    }
}
