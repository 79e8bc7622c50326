//! The live page, the reports and the manual, and the parts that they share. `templates/` has the markup.

mod bar;
#[cfg(test)]
pub mod browser;
pub mod manual;
mod options;
pub mod page;
mod plot;
pub mod report;
mod table;
mod tables;

use std::fmt::{self, Write};
use std::time::SystemTime;

use askama::Template;
use askama::filters::{Escaper, Html};

use crate::render::prose;
use crate::render::view::UpdateVerdict;
use crate::render::view::words::Headline;

/// What `askama.toml` has every template escape with. A browser obeys direction overrides even
/// where markup is escaped.
#[derive(Clone, Copy)]
pub struct TextEscaper;

impl Escaper for TextEscaper {
    fn write_escaped_str<W: Write>(&self, destination: W, text: &str) -> fmt::Result {
        Html.write_escaped_str(destination, &prose::escaped(text))
    }
}

fn moment(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time)
        .to_string()
        .replace('T', " ")
        .replace('Z', " UTC")
}

fn now() -> String {
    moment(SystemTime::now())
}

/// The sentence that comes first, and its small print.
#[derive(Template)]
#[template(path = "parts/answer.html")]
struct Answer {
    /// What it is about: each a name, and facts on it.
    subjects: Vec<(String, String)>,
    headline: Headline,
    details: Vec<String>,
    update: Option<UpdateVerdict>,
    notes: Vec<String>,
}

impl Answer {
    fn of(headline: Headline) -> Self {
        Self {
            subjects: Vec::new(),
            headline,
            details: Vec::new(),
            update: None,
            notes: Vec::new(),
        }
    }
}

/// The markup of some parts, one after another.
fn joined(parts: &[&dyn fmt::Display]) -> String {
    parts.iter().map(ToString::to_string).collect()
}
