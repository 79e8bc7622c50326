//! A bar with a whisker for its bounds, in a cell of a table.

use askama::Template;
use mitax_model::stats::{Estimate, Unit};

/// These name colours of `style.css`.
pub const NEUTRAL: &str = "var(--neutral)";
pub const WORSE: &str = "var(--worse-bar)";
pub const BETTER: &str = "var(--better-bar)";
pub const PLAIN: &str = "var(--plain-bar)";
/// The room that is left for whiskers. One that goes further ends in an arrow.
const ROOM: f64 = 1.5;

/// What the bars of one column share. It always holds zero.
#[derive(Clone, Copy)]
pub struct Scale {
    least: f64,
    most: f64,
}

/// Each place is a percentage of the cell's width.
#[derive(Template)]
#[template(path = "parts/bar.html")]
pub struct Bar {
    zero: f64,
    value: f64,
    bounds: Option<[f64; 2]>,
    is_cut: [bool; 2],
    colour: String,
}

impl Scale {
    /// By the values alone: one wide bound must not shrink every bar.
    pub fn holding(values: impl IntoIterator<Item = f64>) -> Self {
        let widened = |(least, most): (f64, f64), value| (least.min(value), most.max(value));
        let (least, most) = values.into_iter().fold((0.0, f64::EPSILON), widened);
        Self {
            least: least * ROOM,
            most: most * ROOM,
        }
    }

    pub fn bar(self, value: f64, bounds: Option<[f64; 2]>, colour: impl Into<String>) -> Bar {
        let place = |value: f64| {
            (100.0 * (value - self.least) / (self.most - self.least)).clamp(0.0, 100.0)
        };
        Bar {
            zero: place(0.0),
            value: place(value),
            bounds: bounds.map(|bounds| bounds.map(place)),
            is_cut: bounds.map_or([false; 2], |[lower, upper]| {
                [lower < self.least, upper > self.most]
            }),
            colour: colour.into(),
        }
    }

    pub fn estimate<Of: Unit>(self, estimate: Estimate<Of>, colour: impl Into<String>) -> Bar {
        self.bar(
            estimate.value,
            Some([estimate.lower, estimate.upper]),
            colour,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fall_is_drawn_to_the_left_of_zero() {
        let markup = Scale::holding([-1.0, 3.0])
            .bar(-0.75, Some([-1.5, 1.5]), "red")
            .to_string();
        assert!(markup.contains("left:12.5%;width:12.5%"), "{markup}");
        assert!(markup.contains("left:0.0%;width:50.0%"), "{markup}");
        assert!(!markup.contains("cut"), "{markup}");
    }

    #[test]
    fn a_wide_bound_ends_in_an_arrow_and_shrinks_no_bar() {
        let scale = Scale::holding([2.0, 0.0]);
        assert!(
            scale
                .bar(2.0, None, "red")
                .to_string()
                .contains("width:66.7%")
        );
        assert!(
            scale
                .bar(0.0, Some([0.0, 90.0]), "red")
                .to_string()
                .contains("cut-above")
        );
    }
}
