//! The manual as the daemon serves it, for a host that can reach no other copy.

use std::borrow::Cow;

use askama::Template;

// `build.rs` lists `PAGES` by name, title and markup, and the `FILES` that they link to.
include!(concat!(env!("OUT_DIR"), "/manual.rs"));

#[derive(Template)]
#[template(path = "manual.html")]
struct Chapter(&'static str);

/// Returns the media type and the content of a page or a file.
pub fn find(name: &str) -> Option<(&'static str, Cow<'static, [u8]>)> {
    if let Some((_, _, markup)) = PAGES.iter().find(|page| page.0 == name) {
        let page = Chapter(markup).to_string().into_bytes();
        return Some(("text/html; charset=utf-8", page.into()));
    }
    let &(_, content) = FILES.iter().find(|file| file.0 == name)?;
    let media_type = match name.rsplit('.').next() {
        Some("png") => "image/png",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    Some((media_type, content.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_link_and_picture_of_the_sources_is_there_and_leads_to_a_heading_or_a_file() {
        for (name, _, markup) in PAGES {
            let values = markup.split(" href=\"").skip(1);
            let values = values.chain(markup.split(" src=\"").skip(1));
            let links: Vec<_> = values.filter_map(|it| it.split('"').next()).collect();
            let source = std::fs::read_to_string(format!("../../docs/{name}.md")).unwrap();
            assert_eq!(links.len(), source.matches("](").count(), "{name}");
            for link in links.into_iter().filter(|it| !it.starts_with("https:")) {
                let (target, heading) = link.split_once('#').unwrap_or((link, ""));
                let (_, found) = find(if target.is_empty() { name } else { target }).expect(link);
                let has_heading =
                    String::from_utf8_lossy(&found).contains(&format!("id=\"{heading}\""));
                assert!(heading.is_empty() || has_heading, "{link} in {name}");
            }
        }
    }
}
