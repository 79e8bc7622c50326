//! Bills as the stacks of a plot, with one colour for each mechanism.

use std::collections::BTreeSet;

use mitax_model::mechanism::Mechanism;
use mitax_model::tax::Bill;

use super::amounts::{self, figures};
use crate::render::document::{Axis, Colour, Plot, Section, Stack};

/// A palette gives each charged mechanism a colour, in an order that does not move with the load.
pub struct Palette(BTreeSet<Mechanism>);

impl Palette {
    pub fn new<'a>(bills: impl IntoIterator<Item = &'a Bill>) -> Self {
        let lines = bills.into_iter().flat_map(|bill| &bill.mechanism_seconds);
        let charged = lines.filter(|(_, seconds)| seconds.value > 0.0);
        Self(charged.map(|(&name, _)| name).collect())
    }

    pub fn colour(&self, mechanism: Mechanism) -> Colour {
        let index = self.0.iter().position(|&name| name == mechanism);
        index.map_or(Colour::Neutral, Colour::Series)
    }

    /// The bills follow one another, and on an axis of time the last one ends now.
    pub fn plot(&self, bills: &[Bill], axis: Axis) -> Section {
        let mut time = -bills.iter().map(|bill| bill.wall_seconds.0).sum::<f64>();
        let stack = |bill: &Bill| {
            let mut top = 0.0;
            let layers = self.0.iter().filter_map(|&name| {
                let height = 100.0 * bill.share_of(name).filter(|it| it.value > 0.0)?.value;
                top += height;
                Some((self.colour(name), [top - height, top]))
            });
            time += bill.wall_seconds.0;
            Stack {
                place: time - bill.wall_seconds.0..time,
                total: bill.share().map(|it| figures(it * 100.0)),
                layers: layers.collect(),
            }
        };
        let drawn = Self::new(bills).0.into_iter().rev();
        let legend = drawn.map(|it| (self.colour(it), it.to_string())).collect();
        let [first, last] =
            [bills.first(), bills.last()].map(|it| amounts::share(it.and_then(Bill::share)));
        let description =
            format!("A plot whose first figure is {first}, and whose last is {last}.");
        Plot::new(bills.iter().map(stack).collect(), axis, legend, description).into()
    }
}
