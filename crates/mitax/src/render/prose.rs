//! Puts names that others chose into sentences.

use mitax_host::printable;

/// Escapes like `printable`, but leaves a service's label, which has been through that, as it is.
pub fn escaped(text: &str) -> String {
    text.split('\\')
        .map(printable)
        .collect::<Vec<_>>()
        .join("\\")
}

pub fn lines(sentences: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let line = |sentence: &str| escaped(sentence) + "\n";
    sentences
        .into_iter()
        .map(|one| line(one.as_ref()))
        .collect()
}

/// Joins the items with commas, or returns `None` if there are none.
pub fn list(items: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    (!items.is_empty()).then(|| items.join(", "))
}
