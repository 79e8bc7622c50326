//! What every page and report must hold to, in a real browser.

use std::env;

use mitax_harness::Browser;
use serde_json::json;

use crate::render::view::example::HOSTILE_AS_TEXT;

/// Whatever reaches past the screen's edge, or past that of a box that would scroll it.
const CUT_OFF: &str = "[...document.querySelectorAll('html, section, .rows, td.number > div')]
    .filter(it => it.scrollWidth > it.clientWidth + 1).map(it => it.innerText.slice(0, 60))";

#[track_caller]
pub fn assert_shows(browser: &mut Browser, parts: &[&str]) {
    let text = browser.text().unwrap();
    for part in parts {
        assert!(text.contains(part), "no {part:?} in {text}");
    }
}

/// With `MITAX_PICTURES`, it leaves a picture of each screen in that directory, and a printout.
pub fn assert_sound(browser: &mut Browser, name: &str) {
    let mut act = |action: &str, argument: &str| browser.act(action, argument).unwrap();
    let pictures = env::var("MITAX_PICTURES").ok();
    for (width, scheme) in [("390", "light"), ("768", "dark"), ("1280", "light")] {
        act("width", width);
        act("scheme", scheme);
        if let Some(directory) = &pictures {
            act("picture", &format!("{directory}/{name}-{width}.png"));
            act("print", &format!("{directory}/{name}.pdf"));
        }
        assert_eq!(act("evaluate", CUT_OFF), json!([]), "{name} at {width}");
        assert_eq!(act("obstacles", ""), json!([]), "{name} at {width}");
    }
    let active =
        "document.querySelectorAll('body script, iframe, :not(.manual p) > img, [onerror]').length";
    assert_eq!(act("evaluate", active), 0);
    let text = browser.text().unwrap();
    assert!(!text.contains(['\x1b', '\u{202e}']), "{text}");
}

pub fn assert_escaped(browser: &mut Browser) {
    assert_shows(browser, &[HOSTILE_AS_TEXT]);
}
