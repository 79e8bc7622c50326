//! Turns the manual into the markup that the daemon serves.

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
    let mut table = String::new();
    for name in PAGES {
        let path = format!("../../docs/{name}.md");
        println!("cargo::rerun-if-changed={path}");
        let text = fs::read_to_string(path)?;
        let title = text
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("# ");
        write!(table, "({name:?}, {title:?}, {:?}),", markup(&text))?;
    }
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("manual.rs"),
        format!("[{table}]"),
    )?)
}

/// Pictures, and links to the project's other files, would lead nowhere.
fn markup(text: &str) -> String {
    let mut events = Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter();
    let (mut kept, mut is_in_link) = (Vec::new(), false);
    while let Some((mut event, place)) = events.next() {
        match &mut event {
            Event::Start(Tag::Image { .. }) => {
                events.find(|(it, _)| *it == Event::End(TagEnd::Image));
                continue;
            }
            Event::Start(Tag::Heading { id, .. }) => *id = Some(anchor(&text[place]).into()),
            Event::Start(Tag::Link { dest_url, .. }) => {
                let page = dest_url.split(['#', '.']).next().unwrap_or_default();
                is_in_link = dest_url.starts_with("https:")
                    || dest_url.starts_with('#')
                    || PAGES.contains(&page);
                *dest_url = dest_url.replacen(&format!("{page}.md"), page, 1).into();
            }
            _ => {}
        }
        if is_in_link
            || !matches!(
                event,
                Event::Start(Tag::Link { .. }) | Event::End(TagEnd::Link)
            )
        {
            kept.push(event);
        }
    }
    let mut markup = String::new();
    html::push_html(&mut markup, kept.into_iter());
    markup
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
