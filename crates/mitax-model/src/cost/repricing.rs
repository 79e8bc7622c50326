//! Prices one piece of work on two boots, line by line. Noise between calibrations is not a change.

use std::collections::{BTreeMap, BTreeSet};

use super::lines::{comparable, is_judged, line_of, members};
use super::significance::Costs;
use super::{Machine, Rise, Work, carried};
use crate::assumptions::OTHER_WORK_ERROR;
use crate::mechanism::{ActiveMechanism, Event, Events, Mechanism};
use crate::pricing::{Method, PriceList, UnitCost};
use crate::tax::refills;

/// A line's costs by method. The prices of one method come from one experiment, and share its
/// noise.
type CostsByMethod = BTreeMap<Method, Costs>;

#[derive(Clone)]
pub struct Repricing<'a> {
    pub(super) before: &'a Machine,
    pub(super) after: &'a Machine,
    prices: [Vec<PriceList>; 2],
}

#[derive(Default)]
pub struct Repriced {
    /// Each line's rise, as a share of the workload's CPU time. A line that has not changed is
    /// absent.
    pub rises: BTreeMap<Mechanism, Rise>,
    /// The lines that are new or no longer priced, and whose change is not known in full.
    pub unpriced: BTreeSet<Mechanism>,
}

impl Repriced {
    pub fn rise(&self) -> Rise {
        Rise::independent_sum(self.rises.values().copied())
    }
}

impl<'a> Repricing<'a> {
    pub fn new(before: &'a Machine, after: &'a Machine) -> Self {
        Self {
            before,
            after,
            prices: comparable(before, after),
        }
    }

    /// Keeps only the costs that the basket's operations do not include.
    pub fn beyond_the_basket(mut self) -> Self {
        for prices in self.prices.iter_mut().flatten() {
            prices
                .unit_costs
                .retain(|cost| !cost.event.is_in_basket() && cost.method != Method::Basket);
        }
        self
    }

    pub fn reprice(&self, work: &Work) -> Repriced {
        let lines: BTreeSet<Mechanism> = [self.before, self.after]
            .iter()
            .flat_map(|machine| &machine.host.mitigations.mechanisms)
            .filter(|active| is_judged(active.name))
            .map(|&active| line_of(active))
            .chain([Mechanism::Boundary])
            .collect();
        let (amounts, carried) = (work.per_cpu_second(&work.events), self.carried(work));
        let mut repriced = Repriced::default();
        for line in lines {
            let [old, new] = self.causes_of(line);
            let (mut rise, mut is_known) = if old.is_empty() && new.is_empty() {
                continue;
            } else if old == new {
                let [was, is] = [(0, 1), (1, 0)].map(|(side, other)| {
                    let shared = on_the_events_of(&self.prices[other], &self.prices[side], line);
                    parts(&shared, line, &amounts)
                });
                steady(&was, &is)
            } else {
                let was = parts(&self.prices[0], line, &amounts);
                self.switched(line, &was, &parts(&self.prices[1], line, &carried))
            };
            // Its mechanisms have lines of their own, so this one has only what surely went beyond them.
            if self.is_unexplained(line) {
                (rise, is_known) = (rise.filter(|it| it.excludes_zero()), true);
            }
            repriced.rises.extend(rise.map(|rise| (line, rise)));
            if !is_known {
                repriced.unpriced.insert(line);
            }
        }
        repriced
    }

    /// Returns the events on the second machine, for each second of CPU time on the first.
    pub(super) fn carried(&self, work: &Work) -> Events {
        work.per_cpu_second(&carried::events(work, self.before, self.after))
    }

    /// With no privileged mechanism on either side, the boundary's line is what the others leave over.
    pub(super) fn is_unexplained(&self, line: Mechanism) -> bool {
        let is_empty = |machine| members(machine, line).is_empty();
        line == Mechanism::Boundary && is_empty(self.before) && is_empty(self.after)
    }

    /// Returns the mechanisms behind a line, before and after.
    pub(super) fn causes_of(&self, line: Mechanism) -> [Vec<ActiveMechanism>; 2] {
        let both = [self.before, self.after];
        if self.is_unexplained(line) {
            both.map(|machine| machine.host.paid_on_entry())
        } else {
            both.map(|machine| members(machine, line))
        }
    }

    /// Returns the rise of a line that was turned on or off, and whether it is fully known. Such a
    /// line needs no test of significance, only a size.
    fn switched(
        &self,
        line: Mechanism,
        was: &CostsByMethod,
        is: &CostsByMethod,
    ) -> (Option<Rise>, bool) {
        let [old, new] = self.causes_of(line);
        let is_missing = |machine: &Machine, parts: &CostsByMethod| {
            let members = members(machine, line);
            members
                .iter()
                .any(|active| parts.is_empty() || machine.unpriced.contains(&active.name))
        };
        let (was_missing, is_missing) = (is_missing(self.before, was), is_missing(self.after, is));
        if only_one_timed_a_null_syscall(was, is) || (was_missing && !new.is_empty()) {
            return (None, new.is_empty());
        }

        let none = Costs::default();
        let mut rise = Rise::default();
        for method in was.keys().chain(is.keys()).collect::<BTreeSet<_>>() {
            let [from, to] = [was, is].map(|parts| parts.get(method).unwrap_or(&none));
            rise = rise.plus_independent(from.rise_to(to));
            if matches!(
                method,
                Method::SampledReplay | Method::Overlap | Method::Prctl
            ) {
                rise = rise.with_doubt(OTHER_WORK_ERROR.0 * to.mean().value);
            }
        }
        if is_missing || old.iter().all(|active| new.contains(active)) {
            rise = rise.at_least(0.0);
        } else if new.iter().all(|active| old.contains(active)) {
            rise = rise.at_most(0.0);
        }
        let is_priced = !was.is_empty() || !is.is_empty();
        let says_nothing = is_missing && rise.value == 0.0;
        ((is_priced && !says_nothing).then_some(rise), !is_missing)
    }
}

/// Returns the rise of a line that runs as before, and whether it is fully known. Only what is
/// priced the same way on both sides is compared, so a lost price is never a fall.
fn steady(was: &CostsByMethod, is: &CostsByMethod) -> (Option<Rise>, bool) {
    let rise = was
        .iter()
        .filter_map(|(method, from)| Some((from, is.get(method)?)))
        .filter(|(from, to)| from.has_moved_to(to))
        .map(|(from, to)| from.rise_to(to))
        .reduce(Rise::plus_independent);
    let is_lost = |(method, from): (&Method, &Costs)| {
        // These depend on a reference or a basket, and another stands in for each.
        let has_stand_in = matches!(
            method,
            Method::Reference | Method::Handler | Method::Overlap
        );
        from.mean().value > 0.0 && !is.contains_key(method) && (!has_stand_in || is.is_empty())
    };
    (
        rise,
        !was.iter().any(is_lost) && !only_one_timed_a_null_syscall(was, is),
    )
}

/// Keeps the events that both sides price. A later mitax may price one more, which is not a rise.
fn on_the_events_of(others: &[PriceList], ours: &[PriceList], line: Mechanism) -> Vec<PriceList> {
    let mut events = BTreeMap::<Method, BTreeSet<Event>>::new();
    for cost in others.iter().flat_map(|it| it.costs_of(line)) {
        events.entry(cost.method).or_default().insert(cost.event);
    }
    let is_kept = |cost: &&UnitCost| {
        let theirs = events.get(&cost.method);
        theirs.is_none_or(|it| it.contains(&cost.event))
    };
    let kept = |prices: &PriceList| PriceList {
        unit_costs: prices.costs_of(line).filter(is_kept).cloned().collect(),
        ..PriceList::default()
    };
    ours.iter().map(kept).collect()
}

/// One side's timing says nothing without the other's.
fn only_one_timed_a_null_syscall(was: &CostsByMethod, is: &CostsByMethod) -> bool {
    was.contains_key(&Method::BoundaryBracket) != is.contains_key(&Method::BoundaryBracket)
}

fn parts(calibrations: &[PriceList], line: Mechanism, amounts: &Events) -> CostsByMethod {
    let mut parts = CostsByMethod::new();
    for prices in calibrations {
        let mut costs = BTreeMap::new();
        for cost in prices.costs_of(line) {
            let amount = match cost.event {
                // The prices hold what cancels between the sides, which is not tax.
                Event::TlbRefill => refills(amounts, &PriceList::default()),
                event => amounts.get(&event).copied(),
            };
            if let Some(amount) = amount {
                *costs.entry(cost.method).or_default() += cost.seconds * amount.value;
            }
        }
        for (method, cost) in costs {
            parts.entry(method).or_default().0.push(cost);
        }
    }
    parts
}
