//! A profile as people read it.

use std::collections::BTreeSet;

use mitax_model::mechanism::{ActiveMechanism, Event, Mechanism, Policy};
use mitax_model::pricing::{Profile, UnitCost};

use super::caveats::{bases, caveats};
use crate::render::figures::duration;
use crate::render::table::{self, cell};
use crate::render::view::Basis;

pub fn summary(profile: &Profile) -> String {
    let mut text = format!("Mode: {}\n", profile.host.mitigations.mode);
    if !profile.prices.unit_costs.is_empty() {
        let mut rows = vec![["MECHANISM", "FOR EACH", "COST", "BOUNDS", "METHOD"].map(cell)];
        rows.extend(profile.prices.unit_costs.iter().map(row));
        text += &(table::render(&rows) + &bases(Basis::of_profile(profile)));
    }
    if profile.check_as_reference(&profile.host).is_ok() {
        text +=
            "This profile can be the --reference of hosts with the same CPU and kernel build.\n";
    }
    text + &caveats(&unpriced(profile), profile)
}

fn row(cost: &UnitCost) -> table::Row<5> {
    let (lower, upper) = (duration(cost.seconds.lower), duration(cost.seconds.upper));
    [
        cell(cost.mechanism),
        cell(cost.event),
        cell(duration(cost.seconds.value)),
        cell(format!("{lower} to {upper}")),
        cell(cost.method),
    ]
}

/// The active mechanisms that lack a price for something that they are paid on.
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
            MECHANISM     FOR EACH    COST     BOUNDS              METHOD
            buffer_clear  syscall     20.0 ns  10.0 ns to 30.0 ns  replay
            buffer_clear  page_fault  20.0 ns  10.0 ns to 30.0 ns  replay
            buffer_clear  interrupt   20.0 ns  10.0 ns to 30.0 ns  replay
            kpti          syscall     150 ns   100 ns to 200 ns    reference
            kpti          page_fault  150 ns   100 ns to 200 ns    reference
            kpti          interrupt   150 ns   100 ns to 200 ns    reference
            What the figures rest on:
              buffer_clear  Measured here: the kernel's instructions, run in user space (20.0 ns).
                            Assumed: the bounds of the older mitax that wrote this file.
              kpti          Measured here: an empty syscall (250 ns) and a page fault, here and in the reference.
                            Assumed: that other calls lose as much or a little more, as published on/off pairs do.
            Unpriced: ssbd
            This is a virtual machine: what its host pays for it is invisible here.
        "]]
        .assert_eq(&summary(&example::profile()));
    }
}
