//! The manual as the daemon serves it, for a host that can reach no other copy.

use std::sync::OnceLock;

use askama::Template;

/// Each one's name, title and markup, from `build.rs`.
const PAGES: &[(&str, &str, &str)] = &include!(concat!(env!("OUT_DIR"), "/manual.rs"));

#[derive(Template)]
#[template(path = "manual.html")]
struct Page {
    text: &'static str,
}

pub fn page(name: &str) -> Option<&'static str> {
    static RENDERED: [OnceLock<String>; PAGES.len()] = [const { OnceLock::new() }; PAGES.len()];
    let index = PAGES.iter().position(|page| page.0 == name)?;
    Some(RENDERED[index].get_or_init(|| {
        Page {
            text: PAGES[index].2,
        }
        .to_string()
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_link_in_the_manual_leads_to_a_page_and_a_heading_of_it() {
        let mut links = 0;
        for (name, _, text) in PAGES {
            for link in text
                .split("href=\"")
                .skip(1)
                .filter_map(|it| it.split('"').next())
            {
                let (target, heading) = link.split_once('#').unwrap_or((link, ""));
                let target = page(if target.is_empty() { name } else { target });
                let has_heading =
                    |it: &str| heading.is_empty() || it.contains(&format!("id=\"{heading}\""));
                assert!(
                    link.starts_with("https:") || target.is_some_and(has_heading),
                    "{link} in {name}"
                );
                links += 1;
            }
        }
        assert!(links > 50, "{links}");
    }
}
