//! Lays out the full screen of `mitax top`.

mod lines;
mod state;
#[cfg(test)]
mod tests;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::style::Stylize;
use ratatui::text::{Line, Text};

use self::state::Page;
pub use self::state::Screen;
use crate::render::document::{Document, Section};
use crate::render::prose::escaped;
use crate::render::view::{page, words};

/// The services keep this many lines, with their header, before another section gets any.
const MIN_SERVICE_LINES: usize = 5;
/// A screen with fewer lines leaves out the details, and gives each note only one line.
const TALL: usize = 30;

pub fn draw(frame: &mut Frame, screen: &mut Screen) {
    let [title, body, keys] = Layout::vertical([Length(1), Fill(1), Length(1)]).areas(frame.area());
    let name = format!("mitax {} ", escaped(&screen.live.hostname)).bold();
    let facts = escaped(&words::facts(&screen.live.host)).dim();
    frame.render_widget(name + facts, title);
    let help = match screen.page {
        Page::Host => "q quit  Enter open  m details  sort by: c tax  s share  b busy  n name",
        _ => "q quit  Esc back  ↑↓ scroll",
    };
    frame.render_widget(Line::from(help).reversed(), keys);

    let (width, height) = (body.width.into(), usize::from(body.height));
    let fault = (screen.fault.iter()).map(|it| format!("These figures are old: {it}"));
    let fault = fault.flat_map(|it| lines::wrapped(&it, width));
    let mut shown: Vec<_> = fault.map(|it| it.red().bold()).collect();
    let mut document = match &screen.page {
        Page::Host => page::summary(&screen.live),
        Page::Service(name) => page::of_service(&screen.live, Some(name)),
        Page::Mitigations => {
            let mut summary = page::summary(&screen.live);
            summary.sections.remove(0);
            summary.sections.extend(page::details(&screen.live));
            summary
        }
    };
    if screen.page == Page::Host && height < TALL {
        document.details.clear();
        for note in &mut document.notes {
            if let [start, _, ..] = &textwrap::wrap(note, width.saturating_sub(15))[..] {
                *note = format!("{start}… (m: details)");
            }
        }
    }
    shown.extend(lines::head(&document, width));
    if screen.page == Page::Host {
        shown.extend(host(
            screen,
            document,
            width,
            height.saturating_sub(shown.len()),
        ));
    } else {
        shown.extend((document.sections.into_iter()).flat_map(|it| lines::section(it, width)));
        screen.scrolled = screen.scrolled.min(shown.len().saturating_sub(height));
        shown.drain(..screen.scrolled);
    }
    frame.render_widget(Text::from(shown), body);
}

/// Returns the services around the cursor, and as many whole sections as fit below them.
fn host(screen: &mut Screen, summary: Document, width: usize, height: usize) -> Vec<Line<'static>> {
    let [plot, mechanisms, ..] = page::details(&screen.live);
    let mut sections = summary.sections.into_iter();
    let mut services = sections.next().unwrap_or_default();
    let terms = Section::default().with_notes(&services.notes);
    let sections = sections.chain([terms, mechanisms, plot]);
    if let Some(column) = services.columns.get_mut(screen.order as usize) {
        column.push('▼');
    }
    let mut rows = lines::table(services, width);
    let count = screen.live.services.len();
    screen.cursor = screen.cursor.min(count.saturating_sub(1));
    if let Some(chosen) = rows.get_mut(screen.cursor + 1) {
        *chosen = chosen.clone().reversed();
    }
    let mut below = Vec::new();
    for (index, section) in sections.enumerate() {
        let kept = if index == 0 {
            MIN_SERVICE_LINES
        } else {
            height / 2
        };
        let room = height.saturating_sub(1 + rows.len().min(kept) + below.len());
        let drawn = lines::section(section, width);
        if drawn.len() <= room {
            below.extend(drawn);
        }
    }
    let room = height.saturating_sub(2 + below.len());
    if count > room && room > 1 {
        let first = (screen.cursor + 2).saturating_sub(room);
        rows.drain(1..=first);
        rows.truncate(room);
        let place = format!(
            "{} to {} of {count} services; ↑↓ for more",
            first + 1,
            first + room - 1
        );
        rows.push(Line::from(place).dim());
    }
    [vec![Line::default()], rows, below].concat()
}
