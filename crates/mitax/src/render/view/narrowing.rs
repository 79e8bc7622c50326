//! The one step that would most narrow a tax that is only a range.

use mitax_model::host::Host;
use mitax_model::mechanism::{Mechanism, Policy};
use mitax_model::pricing::{PriceList, UnitCost};
use mitax_model::tax::Bill;

use super::amounts::is_boundless;

/// This advice names no trial, since only some hosts can run one.
pub const TAKE_A_REFERENCE: &str =
    "give mitax a reference, which `mitax calibrate` takes on a boot with mitigations=off";

/// A range that is narrower than this share of CPU time gets no advice, whatever the ratio of its
/// ends.
const MIN_WIDTH: f64 = 0.005;

pub fn how_to_narrow(bill: &Bill, host: &Host, prices: &[UnitCost]) -> Option<String> {
    let share = bill.share()?;
    if !share.is_a_range() || share.upper - share.lower < MIN_WIDTH {
        return None;
    }
    let width =
        |name: &&Mechanism| bill.mechanism_seconds[name].upper - bill.mechanism_seconds[name].lower;
    let widest = *(bill.mechanism_seconds.keys()).max_by(|a, b| width(a).total_cmp(&width(b)))?;
    let has_basket = bill.mechanism_seconds.contains_key(&Mechanism::Unexplained)
        && !PriceList::brackets_the_entry(prices);
    let is_for_some =
        (host.mitigations.active(widest)).is_some_and(|it| it.policy != Policy::Always);
    let is_noisy = !share.systematic().is_a_range();
    let step = if is_noisy {
        "measure for longer".to_owned()
    } else if Mechanism::optional().any(|(name, _)| name == widest) && is_for_some {
        format!("run the program under `mitax record --with {widest}`, with enough --runs")
    } else if is_for_some {
        format!("compare recordings of this work with and without {widest}")
    } else if has_basket {
        "compare recordings of this work on boots with and without mitigations".to_owned()
    } else {
        TAKE_A_REFERENCE.to_owned()
    };
    let why = match is_boundless(share) {
        true if is_noisy => "The bounds reach 100%, since there are too few samples. ".to_owned(),
        true => format!("The bounds reach 100%, since {widest} has only a rough price. "),
        false => String::new(),
    };
    Some(format!("{why}To narrow this range, {step}."))
}

#[cfg(test)]
mod tests {
    use mitax_model::stats::{Estimate, Seconds};

    use super::*;
    use crate::example;

    fn bill(lines: &[Mechanism], tax: Estimate<Seconds>) -> Bill {
        Bill {
            cpu_seconds: Seconds(100.0),
            tax_seconds: Some(tax),
            mechanism_seconds: lines.iter().map(|&line| (line, tax)).collect(),
            ..Bill::default()
        }
    }

    #[test]
    fn the_step_follows_from_what_makes_the_range_wide() {
        let (host, wide) = (example::profile().host, Estimate::new(1.0, 2.0, 9.0));
        for (line, tax, expected) in [
            (Mechanism::Kpti, wide, Some("a reference")),
            (Mechanism::Kpti, wide.all_random(), Some("for longer")),
            (Mechanism::Kpti, wide * 12.0, Some("100%, since kpti")),
            (Mechanism::Ssbd, wide, Some("--with ssbd")),
            (Mechanism::Unexplained, wide, Some("without mitigations")),
            (Mechanism::Kpti, Estimate::new(3.0, 4.0, 9.0), None),
            (Mechanism::Kpti, wide * 0.01, None),
        ] {
            let step = how_to_narrow(&bill(&[line], tax), &host, &[]);
            assert_eq!(step.is_some(), expected.is_some(), "{line}: {step:?}");
            assert!(
                step.zip(expected)
                    .is_none_or(|(step, words)| step.contains(words)),
                "{line}"
            );
        }
    }
}
