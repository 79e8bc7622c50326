//! One colour a mechanism, the same throughout a document or a screen.

use std::collections::BTreeSet;

use mitax_model::mechanism::Mechanism;
use mitax_model::tax::Bill;
use ratatui::style::Color;

use super::Live;

/// Okabe and Ito's, which colour-blind readers can tell apart, and three of Tol's. Beside each is
/// what a terminal shows instead.
const COLOURS: [(&str, Color); 10] = [
    ("#e69f00", Color::Yellow),
    ("#009e73", Color::Green),
    ("#cc79a7", Color::Magenta),
    ("#56b4e9", Color::Cyan),
    ("#0072b2", Color::Blue),
    ("#d55e00", Color::Red),
    ("#f0e442", Color::Yellow),
    ("#882255", Color::Green),
    ("#999933", Color::Magenta),
    ("#332288", Color::Cyan),
];
const UNCHARGED: &str = "#94a0b0";

/// The mechanisms that were charged for, in an order that does not move with the load.
pub struct Palette(BTreeSet<Mechanism>);

impl Palette {
    pub fn of<'a>(bills: impl IntoIterator<Item = &'a Bill>) -> Self {
        let lines = bills.into_iter().flat_map(|bill| &bill.mechanism_seconds);
        let charged = lines.filter(|(_, seconds)| seconds.value > 0.0);
        Self(charged.map(|(&name, _)| name).collect())
    }

    pub fn of_live(live: &Live) -> Self {
        Self::of(live.timeline.iter().chain([&live.recent]))
    }

    /// Each with its colour in a terminal.
    pub fn mechanisms(&self) -> impl DoubleEndedIterator<Item = (Mechanism, Color)> {
        (self.0.iter().enumerate()).map(|(index, &name)| (name, COLOURS[index % COLOURS.len()].1))
    }

    pub fn css(&self, mechanism: Mechanism) -> &'static str {
        let index = self.0.iter().position(|&name| name == mechanism);
        index.map_or(UNCHARGED, |index| COLOURS[index % COLOURS.len()].0)
    }
}
