//! The bounds of a sum of counts times prices. Errors from one source add up, and independent ones
//! do not all go the same way.

use std::collections::BTreeMap;

use crate::estimate::{Count, Estimate, Seconds};
use crate::event::Event;
use crate::mechanism::Mechanism;
use crate::price::{Method, UnitCost};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Windows,
    Samples(Event),
    Price(Mechanism, Method),
    /// A range rather than an error: the truth may well be at its end.
    Bracket,
}

#[derive(Default)]
pub struct Margins {
    value: f64,
    below_and_above: BTreeMap<Source, [f64; 2]>,
}

impl Margins {
    pub fn add(&mut self, amount: Estimate<Count>, cost: &UnitCost) {
        let (price, product) = (cost.seconds, amount * cost.seconds);
        self.value += product.value;
        let (price_source, amount_source) = match cost.method {
            Method::BoundaryBracket
            | Method::SwitchBracket
            | Method::ForeignReference
            | Method::Refill => (Source::Bracket, Source::Bracket),
            method if cost.event.is_occurrence() => {
                (Source::Price(cost.mechanism, method), Source::Windows)
            }
            method => (
                Source::Price(cost.mechanism, method),
                Source::Samples(cost.event),
            ),
        };
        let priced = price * amount.value;
        for (source, more) in [
            (
                price_source,
                [priced.value - priced.lower, priced.upper - priced.value],
            ),
            (
                amount_source,
                [priced.lower - product.lower, product.upper - priced.upper],
            ),
        ] {
            let [below, above] = self.below_and_above.entry(source).or_default();
            *below += more[0];
            *above += more[1];
        }
    }

    pub fn total(mut self) -> Estimate<Seconds> {
        let bracket = self
            .below_and_above
            .remove(&Source::Bracket)
            .unwrap_or_default();
        let margin = |side: usize| {
            let errors = self.below_and_above.values().map(|margins| margins[side]);
            errors.fold(0.0, f64::hypot) + bracket[side]
        };
        Estimate::new(self.value - margin(0), self.value, self.value + margin(1))
    }
}
