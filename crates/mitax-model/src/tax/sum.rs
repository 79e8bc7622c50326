//! Propagates errors through a sum of counts times prices. Errors from one source add linearly, and
//! independent ones add in quadrature.

use std::collections::BTreeMap;

use crate::mechanism::{Event, Mechanism};
use crate::pricing::{Method, UnitCost};
use crate::stats::{Count, Estimate, Margins, Seconds};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ErrorSource {
    Windows,
    Samples(Event),
    Price(Mechanism, Method),
}

/// Sums the charges. A price's whole error is systematic, since watching longer does not change it.
pub fn count_times_price<'a>(
    charges: impl Iterator<Item = (Estimate<Count>, &'a UnitCost)>,
) -> Estimate<Seconds> {
    let (mut value, mut ranges) = (0.0, Margins::NONE);
    let [mut systematic, mut random] = [const { BTreeMap::<ErrorSource, Margins>::new() }; 2];
    let mut ceilings = Vec::new();
    for (amount, cost) in charges {
        let mut price = cost.seconds;
        // Mechanisms with one published ceiling cause the same slowdown, so it counts once.
        if cost.method == Method::Published && !cost.event.is_occurrence() {
            if ceilings.contains(&(cost.event, price.upper)) {
                ranges.above -= amount.value * price.value;
                price = price.upper_at_most(0.0);
            } else {
                ceilings.push((cost.event, price.upper));
            }
        }
        // That an unseen task opted in, and also has the highest price, is far outside 95%.
        if cost.method == Method::Prctl && amount.value == 0.0 {
            price = Estimate::exact(price.value);
        }
        let counted_by = if cost.event.is_occurrence() {
            ErrorSource::Windows
        } else {
            ErrorSource::Samples(cost.event)
        };
        let priced = |margins: Margins| margins.times(price.lower, price.upper);
        let of_price = price.margins() * amount.value;
        let of_amount = priced(amount.systematic().margins());
        value += amount.value * price.value;
        *random.entry(counted_by).or_default() += priced(amount.random());
        if cost.method.gives_a_range() || price.value == 0.0 {
            ranges += of_price + of_amount;
        } else {
            *systematic
                .entry(ErrorSource::Price(cost.mechanism, cost.method))
                .or_default() += of_price;
            *systematic.entry(counted_by).or_default() += of_amount;
        }
    }
    let independent =
        |errors: BTreeMap<_, _>| errors.into_values().fold(Margins::NONE, Margins::hypot);
    Estimate::around(value, independent(systematic) + ranges).with_random(independent(random))
}
