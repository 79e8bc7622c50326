//! Holds one boot option, in the form that is safe to show.

use std::borrow::Borrow;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// This stands in for a value, or for a whole word, that may be a secret.
const HIDDEN: &str = "[hidden]";
const HARMLESS: &str = include_str!("harmless.txt");

/// The text of a harmless option, or else `name=[hidden]` or `[hidden]`. Every way to make one
/// hides the rest, so files that older releases wrote are cleaned as they are read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct BootFlag(String);

impl BootFlag {
    pub(super) fn nameless() -> Self {
        Self(HIDDEN.to_owned())
    }

    pub(super) fn is_nameless(&self) -> bool {
        self.0 == HIDDEN
    }

    pub fn is_hidden(&self) -> bool {
        self.0.ends_with(HIDDEN)
    }
}

impl From<String> for BootFlag {
    fn from(word: String) -> Self {
        let (name, value) = word.split_once('=').unwrap_or((&word, ""));
        // An unclosed quote or a missing space puts the next options into this one's value.
        let is_setting = is_made_of(value, ",._-:+*^@$!#/");
        if is_setting && harmless_names().any(|it| it == name) {
            return Self(word);
        }
        // A word with no value may itself be a secret, and so may base64 with its padding.
        if value.trim_matches('=').is_empty() || name.is_empty() || !is_made_of(name, "._") {
            return Self::nameless();
        }
        Self(format!("{name}={HIDDEN}"))
    }
}

impl Deref for BootFlag {
    type Target = String;

    fn deref(&self) -> &String {
        &self.0
    }
}

impl Borrow<str> for BootFlag {
    fn borrow(&self) -> &str {
        &self.0
    }
}

pub(super) fn harmless_names() -> impl Iterator<Item = &'static str> {
    let lines = HARMLESS.lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(str::split_ascii_whitespace)
}

fn is_made_of(text: &str, punctuation: &str) -> bool {
    text.chars()
        .all(|it| it.is_ascii_alphanumeric() || punctuation.contains(it))
}
