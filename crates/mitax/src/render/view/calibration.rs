//! A profile as people read it.

use std::collections::BTreeSet;

use mitax_model::mechanism::{ActiveMechanism, Event, Mechanism, Policy};
use mitax_model::pricing::{Profile, UnitCost};

use super::{basis, words};
use crate::render::document::{Cell, Document, Section};
use crate::render::figures::duration;

pub fn document(profile: &Profile) -> Document {
    let columns = ["Mechanism", "For each", "Cost", "Bounds", "Method"];
    let prices = Section::table(columns, profile.prices.unit_costs.iter().map(row));
    let as_reference = (profile.check_as_reference(&profile.host).ok()).map(|()| {
        "This profile can be the --reference of hosts with the same CPU and kernel build.".into()
    });
    let notes = words::unpriced(unpriced(profile)).into_iter();
    Document {
        details: vec![format!("Mode: {}", profile.host.mitigations.mode)],
        notes: (notes
            .chain(words::of_profile(&profile.notes))
            .chain(as_reference))
        .collect(),
        ..Document::from_sections([prices, basis::of_profile(profile)])
    }
}

fn row(cost: &UnitCost) -> [Cell; 5] {
    let [lower, value, upper] = super::amounts::figures(cost.seconds).map(duration);
    let event = cost.event.to_string();
    let each = match (cost.event, event.strip_suffix("_second")) {
        (Event::CpuSecond, _) => "second of CPU time".to_owned(),
        (Event::ThunkSecond(_), _) => "second sampled in its thunks".to_owned(),
        (_, Some(place)) => format!("second of {} time", place.replace('_', " ")),
        (_, None) => event.replace('_', " "),
    };
    [
        Cell::text(cost.mechanism),
        Cell::text(each),
        Cell::number(value),
        Cell::number(format!("{lower} to {upper}")),
        Cell::text(cost.method),
    ]
}

/// Returns the active mechanisms that lack a price for an event that they are paid on.
fn unpriced(profile: &Profile) -> BTreeSet<Mechanism> {
    let lacks_a_price = |active: &&ActiveMechanism| {
        let paid_on = profile
            .prices
            .charged_on(**active, profile.host.architecture);
        // Most hosts run no guest, so exits only matter to a mechanism that is for guests.
        let matters = |event| event != Event::VmExit || active.policy == Policy::Guests;
        let is_missing =
            |&event| matters(event) && profile.prices.cost(active.name, event).is_none();
        paid_on.is_empty() || paid_on.iter().any(is_missing)
    };
    let active = profile.host.mitigations.mechanisms.iter();
    active
        .filter(lacks_a_price)
        .map(|active| active.name)
        .collect()
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;
    use crate::example;

    #[test]
    fn the_summary_has_each_price_and_names_what_has_none() {
        expect![[r"
            Mode: buffer_clear+kpti
            Unpriced, so missing from the figure in whole or in part: ssbd.

            MECHANISM     FOR EACH    COST     BOUNDS              METHOD
            buffer_clear  syscall     20.0 ns  10.0 ns to 30.0 ns  replay
            buffer_clear  page fault  20.0 ns  10.0 ns to 30.0 ns  replay
            buffer_clear  interrupt   20.0 ns  10.0 ns to 30.0 ns  replay
            kpti          syscall     150 ns   100 ns to 200 ns    reference
            kpti          page fault  150 ns   100 ns to 200 ns    reference
            kpti          interrupt   150 ns   100 ns to 200 ns    reference

            What the figures rest on
            MECHANISM     BASIS
            buffer_clear  Measured here: the kernel's instructions, run in user space (20.0 ns).
                          Assumed: the bounds of the older mitax that wrote this file.
            kpti          Measured here: an empty syscall (250 ns) and a page fault, here and in the reference.
                          Assumed: that other calls lose as much or a little more, as published on/off pairs do.
        "]]
        .assert_eq(&document(&example::profile()).text());
    }
}
