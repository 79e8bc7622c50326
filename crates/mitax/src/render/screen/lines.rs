//! Draws the parts of a document as coloured lines that fit a terminal.

use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};
use textwrap::core::display_width;

use crate::render::document::text::MAX_WIDTH;
use crate::render::document::{Colour, Document, Plot, Section};
use crate::render::prose::escaped;

const SERIES: [Color; 6] = [
    Color::Yellow,
    Color::Green,
    Color::Magenta,
    Color::Cyan,
    Color::Blue,
    Color::Red,
];
const PLOT_HEIGHT: u32 = 6;
/// The labels of a plot's heights take this many cells.
const PLOT_MARGIN: usize = 6;

pub fn wrapped(text: &str, width: usize) -> Vec<Line<'static>> {
    let text = escaped(text);
    let lines = textwrap::wrap(&text, width).into_iter();
    lines.map(|it| Line::from(it.into_owned())).collect()
}

/// Draws all that is above the sections, but for the first subject, which is the screen's title.
pub fn head(document: &Document, width: usize) -> Vec<Line<'static>> {
    let subjects = document.subjects.iter().skip(1);
    let subjects = subjects.map(|(name, facts)| (format!("{name} {facts}"), Color::Reset));
    let callouts = (document.callouts.iter())
        .map(|it| (format!("{}: {}", it.label, it.text), paint(it.colour)));
    let sentences = subjects
        .chain([(document.headline.to_string(), Color::Cyan)])
        .chain(document.details.iter().map(|it| (it.clone(), Color::Reset)))
        .chain(callouts)
        .chain(document.notes.iter().map(|it| (it.clone(), Color::Yellow)));
    (sentences.filter(|(text, _)| !text.is_empty()))
        .flat_map(|(text, colour)| {
            wrapped(&text, width)
                .into_iter()
                .map(move |it| it.fg(colour))
        })
        .collect()
}

/// Draws a section, with a blank line above it.
pub fn section(section: Section, width: usize) -> Vec<Line<'static>> {
    if section.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![Line::default()];
    if let Some(plot) = &section.plot {
        lines.extend(section.heading().map(|it| Line::from(it).bold()));
        lines.extend(self::plot(plot, width));
    }
    let notes: Vec<_> = section
        .notes
        .iter()
        .flat_map(|it| wrapped(it, width))
        .collect();
    lines.extend(table(section, width));
    lines.extend(notes.into_iter().map(Stylize::dim));
    lines
}

/// Long names lose their start, where paths are alike, and columns that do not fit are left out.
pub fn table(mut table: Section, width: usize) -> Vec<Line<'static>> {
    let longest = (width / 3).clamp(2, MAX_WIDTH);
    let mut remarks = Vec::new();
    for row in &mut table.rows {
        let mut name = escaped(&row[0].text);
        if row[0].link.is_some() && display_width(&name) > longest {
            while display_width(&name) >= longest {
                name.remove(0);
            }
            row[0].text = format!("…{name}");
        }
        remarks.push(std::mem::take(&mut row[0].remarks));
    }
    let overflows = |table: &Section| table.aligned().iter().any(|it| display_width(it) > width);
    while table.columns.len() > 3 && overflows(&table) {
        table.remove_column(table.columns.len() - 1);
    }
    for (row, remarks) in table.rows.iter_mut().zip(remarks) {
        let pieces = remarks
            .iter()
            .flat_map(|it| textwrap::wrap(it, width.saturating_sub(4)));
        row[0].remarks = pieces.map(String::from).collect();
    }
    let mut lines = table.aligned().into_iter().map(Line::from);
    lines
        .next()
        .map(Stylize::bold)
        .into_iter()
        .chain(lines)
        .collect()
}

fn plot(plot: &Plot, width: usize) -> Vec<Line<'static>> {
    let (cells, step) = (
        width.saturating_sub(PLOT_MARGIN),
        100.0 / f64::from(PLOT_HEIGHT),
    );
    let cell = |column: usize, height: f64| {
        let across = 100.0 * (column as f64 + 0.5) / cells as f64;
        let stack = plot.stacks.iter().find(|it| it.place.contains(&across))?;
        let [_, _, upper] = stack.total?;
        let layer = stack.layers.iter().find(|(_, [_, top])| height < *top);
        let bound = (height < upper).then(|| "░".dark_gray());
        layer.map(|(colour, _)| "█".fg(paint(*colour))).or(bound)
    };
    let rows = (0..PLOT_HEIGHT).rev().map(|row| {
        let height = (f64::from(row) + 0.5) * step;
        let tick = plot
            .ticks
            .iter()
            .find(|it| (it.0 - height).abs() <= step / 2.0);
        let label = format!("{:>5} ", tick.map_or("", |it| &it.1)).dim();
        let blocks = (0..cells).map(|column| cell(column, height).unwrap_or(" ".into()));
        [label].into_iter().chain(blocks).collect()
    });
    let mut axis = String::new();
    for (at, label) in plot.labels.iter().rev() {
        let end = (0..=cells).find(|&it| 100.0 * it as f64 >= at * cells as f64);
        let room = (PLOT_MARGIN + end.unwrap_or(cells)).saturating_sub(axis.len());
        axis.extend([format!("{label:>room$}")]);
    }
    let keys = plot
        .legend
        .iter()
        .flat_map(|(colour, name)| ["■ ".fg(paint(*colour)), Span::from(format!("{name}  "))]);
    let legend = keys.chain(["░ ".dark_gray(), "upper bound".into()]);
    rows.chain([Line::from(axis).dim(), legend.collect()])
        .collect()
}

fn paint(colour: Colour) -> Color {
    match colour {
        Colour::Neutral | Colour::Accent => Color::Reset,
        Colour::Good => Color::Green,
        Colour::Bad => Color::Red,
        Colour::Doubt => Color::Yellow,
        Colour::Series(index) => SERIES[index % SERIES.len()],
    }
}
