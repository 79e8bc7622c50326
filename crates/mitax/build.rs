//! Turns the manual into the markup that the daemon serves.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html};

const PAGES: [&str; 9] = [
    "guide",
    "install",
    "watching",
    "fleet",
    "runbook",
    "metrics",
    "experiments",
    "method",
    "accuracy",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut pages, mut files, mut linked) = (String::new(), String::new(), BTreeSet::new());
    for name in PAGES {
        let path = format!("../../docs/{name}.md");
        println!("cargo::rerun-if-changed={path}");
        let text = fs::read_to_string(path)?;
        let title = text.lines().next().unwrap_or_default();
        let (title, markup) = (title.trim_start_matches("# "), markup(&text, &mut linked));
        write!(pages, "({name:?}, {title:?}, {markup:?}),")?;
    }
    for link in linked {
        let path = Path::new("../../docs")
            .join(&link)
            .canonicalize()
            .ok()
            .filter(|it| it.is_file())
            .ok_or(format!("the manual links to {link}, which is not a file"))?;
        let (name, path) = (served_as(&link), path.to_string_lossy());
        write!(files, "({name:?}, include_bytes!({path:?})),")?;
    }
    let code = format!(
        "const PAGES: &[(&str, &str, &str)] = &[{pages}];
         const FILES: &[(&str, &[u8])] = &[{files}];"
    );
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("manual.rs"),
        code,
    )?)
}

/// Adds each file that `text` links to or shows to `linked`.
///
/// A table's cells get their column's name, so that a phone can show each row as a card.
fn markup(text: &str, linked: &mut BTreeSet<String>) -> String {
    let (mut events, mut columns, mut cells) = (Vec::new(), Vec::new(), None);
    for (mut event, place) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        let source = &text[place];
        match &mut event {
            Event::Start(Tag::Heading { id, .. }) => *id = Some(anchor(source).into()),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                let page = dest_url.split(['#', '.']).next().unwrap_or_default();
                if PAGES
                    .iter()
                    .any(|it| dest_url.starts_with(&format!("{it}.md")))
                {
                    *dest_url = dest_url.replacen(&format!("{page}.md"), page, 1).into();
                } else if !dest_url.starts_with("https:") && !dest_url.starts_with('#') {
                    linked.insert(dest_url.to_string());
                    *dest_url = served_as(dest_url).into();
                }
            }
            Event::Start(Tag::TableHead) => (columns, cells) = (Vec::new(), None),
            Event::Start(Tag::TableRow) => cells = Some(columns.clone().into_iter()),
            Event::Start(Tag::TableCell) => match cells.as_mut().and_then(Iterator::next) {
                Some(label) => {
                    event = Event::Html(format!("<td data-label=\"{label}\"><div>").into());
                }
                None => columns.push(source.trim().replace(['`', '"'], "")),
            },
            Event::End(TagEnd::TableCell) if cells.is_some() => {
                events.push(Event::Html("</div>".into()));
            }
            _ => {}
        }
        events.push(event);
    }
    let mut markup = String::new();
    html::push_html(&mut markup, events.into_iter());
    // A keyboard can then scroll a long line.
    markup.replace("<pre>", "<pre tabindex=\"0\">")
}

fn served_as(link: &str) -> String {
    format!("files/{}", link.trim_start_matches("../"))
}

/// As code hosts make them, since the manual's links are written for those.
fn anchor(heading: &str) -> String {
    let mut words = heading
        .trim_matches(['#', ' ', '\n'])
        .to_lowercase()
        .replace(' ', "-");
    words.retain(|it| it.is_alphanumeric() || "-_".contains(it));
    words
}
