//! Lays out the full screen of `mitax top`.

mod plot;
mod state;
#[cfg(test)]
mod tests;
mod widgets;

use mitax_model::tax::Why;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Row, Table};

use self::state::Page;
pub use self::state::State;
use self::widgets::{cells, header, sentences, table, widths};
use crate::render::prose::escaped;
use crate::render::view::words::Headline;
use crate::render::view::{Live, Palette, UpdateVerdict, tables, words};

const LEAST_PLOT: (u16, u16) = (24, 5);
/// Narrower than this, the services' last column would crowd out their names.
const WIDE: u16 = 100;

pub fn draw(frame: &mut Frame, state: &mut State) {
    let [title, body, keys] = Layout::vertical([Length(1), Fill(1), Length(1)]).areas(frame.area());
    let name = format!("mitax {} ", escaped(&state.live.hostname)).bold();
    let facts = escaped(&words::facts(&state.live.host)).dim();
    frame.render_widget(name + facts, title);
    let help = match state.page {
        Page::Host => "q quit  Enter open  m mitigations  sort by: c cost  s share  b busy  n name",
        _ => "q quit  Esc back",
    };
    frame.render_widget(Line::from(help).reversed(), keys);

    let fault = (state.fault.as_ref()).map(|fault| format!("These figures are old: {fault}"));
    let fault = fault.map(|fault| Line::from(escaped(&fault)).red().bold());
    let body = sentences(frame, body, fault);
    match state.page.clone() {
        Page::Host => draw_host(frame, body, state),
        Page::Service(name) => draw_service(frame, body, &state.live, &name),
        Page::Mitigations => draw_mitigations(frame, body, state),
    }
}

fn draw_host(frame: &mut Frame, area: Rect, state: &mut State) {
    let live = &state.live;
    let lines = [headline(Headline::of_live(live))]
        .into_iter()
        .chain(words::in_cpus(live).map(Line::from))
        .chain(live.update.as_ref().and_then(last_update))
        .chain(notes(live));
    let area = sentences(frame, area, lines);

    let rows = tables::mechanisms(&live.recent, &live.host);
    // The services keep their half, however small the terminal.
    let height = (cells(rows.len()).max(LEAST_PLOT.1 + 2).max(area.height / 3))
        .min(area.height.saturating_sub(1) / 2);
    let halves = Layout::vertical([Length(height), Fill(1)]).spacing(1);
    let [upper, services] = halves.areas(area);
    let [name, cost, _] = widths(&rows);
    let sides = Layout::horizontal([Length(name + cost + 5), Fill(1)]);
    let [mechanisms, timeline] = sides.areas(upper);
    let palette = Palette::of_live(live);
    let keyed = rows[1..].iter().map(|[name, cost, _]| {
        let colour = palette
            .mechanisms()
            .find(|(other, _)| other.to_string() == *name);
        let key = colour.map_or(Span::from("  "), |(_, colour)| "■ ".fg(colour));
        Row::new([key + Span::from(name), Line::from(cost.as_str())])
    });
    let mut table = Table::new(keyed, [name + 2, cost]).header(header(&rows[0]));
    if cells(rows.len()) > height {
        table = table.footer(Row::new(["  …", "m lists them all"]).dim());
    }
    frame.render_widget(table, mechanisms);
    if timeline.width >= LEAST_PLOT.0 && timeline.height >= LEAST_PLOT.1 {
        plot::draw(frame, timeline, live);
    }
    draw_services(frame, services, state);
}

fn draw_mitigations(frame: &mut Frame, area: Rect, state: &mut State) {
    let rows = tables::mechanisms(&state.live.recent, &state.live.host);
    let halves = Layout::vertical([Length(cells(rows.len())), Fill(1)]).spacing(1);
    let [mechanisms, vulnerabilities] = halves.areas(area);
    frame.render_widget(table(&rows), mechanisms);
    let rows = tables::vulnerabilities(&state.live.host);
    let table = table(&rows).row_highlight_style(Style::new().reversed());
    frame.render_stateful_widget(table, vulnerabilities, &mut state.vulnerabilities);
}

fn draw_services(frame: &mut Frame, area: Rect, state: &mut State) {
    let mut rows = tables::services(&state.live.services);
    rows[0][state.order as usize].push('▼');
    let mut widths = widths(&rows);
    let shown = if area.width < WIDE { 4 } else { 5 };
    let others: u16 = widths[1..shown].iter().map(|width| width + 2).sum();
    widths[0] = widths[0].min(area.width.saturating_sub(others));
    for [name, ..] in &mut rows[1..] {
        // Paths differ at their ends.
        let excess = name.chars().count().saturating_sub(widths[0].into());
        if excess > 0 {
            *name = "…".chars().chain(name.chars().skip(excess + 1)).collect();
        }
    }
    let table = (table(&rows).widths(widths.into_iter().take(shown)))
        .row_highlight_style(Style::new().reversed());
    frame.render_stateful_widget(table, area, &mut state.services);
}

fn draw_service(frame: &mut Frame, area: Rect, live: &Live, name: &str) {
    let span = words::span(live.recent.wall_seconds);
    let Some(service) = live.services.iter().find(|service| service.name == name) else {
        let gone = format!("It has not run in the last {span}.");
        sentences(frame, area, [escaped(name).bold().into(), gone.into()]);
        return;
    };
    let description = escaped(service.description().unwrap_or_default());
    let title = escaped(&service.title()).bold() + " ".into() + description.dim();
    let bill = &service.bill;
    let lines = [title, headline(Headline::of(bill, "its CPU time"))].into_iter();
    let details = words::on_service(service).into_iter().map(Line::from);
    let area = sentences(frame, area, lines.chain(details).chain(notes(live)));
    let Why {
        syscalls,
        processes,
    } = &service.why;
    let rows = tables::mechanisms(bill, &live.host);
    let height = cells(rows.len()).min(if syscalls.is_empty() {
        area.height
    } else {
        area.height / 2
    });
    let [mechanisms, why] = Layout::vertical([Length(height), Fill(1)])
        .spacing(1)
        .areas(area);
    frame.render_widget(table(&rows), mechanisms);
    let sides: [_; 2] = Layout::horizontal([Fill(1); 2]).spacing(2).areas(why);
    for ((subject, parts), side) in [("SYSCALL", syscalls), ("PROCESS", processes)]
        .into_iter()
        .zip(sides)
    {
        if !parts.is_empty() {
            frame.render_widget(table(&tables::parts(subject, parts)), side);
        }
    }
}

fn headline(Headline { lead, answer, rest }: Headline) -> Line<'static> {
    Line::from_iter([lead.into(), answer.cyan().bold(), rest.into()])
}

fn last_update(verdict: &UpdateVerdict) -> Option<Line<'static>> {
    // The whole account would crowd out the tables of a small terminal.
    let text = verdict.sentence()?;
    let end = text.match_indices(". ").nth(1).map(|(end, _)| end);
    let brief = end.map(|end| format!("{}. See `mitax history`.", &text[..end]));
    let line = Line::from(escaped(&brief.unwrap_or(text)));
    Some(if verdict.needs_attention() {
        line.red()
    } else {
        line
    })
}

fn notes(live: &Live) -> impl Iterator<Item = Line<'static>> {
    (live.notes.iter()).map(|note| Line::from(escaped(note)).yellow())
}
