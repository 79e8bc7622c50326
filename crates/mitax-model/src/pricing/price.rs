//! Holds what one event costs because of one mechanism, and how that was found.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::BasketPrices;
use crate::mechanism::{ActiveMechanism, Architecture, Event, Mechanism, Pricing};
use crate::stats::{Estimate, Seconds};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Method {
    /// The kernel's instructions were timed in user space.
    Replay,
    /// The time of the same operation on a `mitigations=off` boot was subtracted.
    Reference,
    /// The reference is from another kernel build, so it moves the value but does not narrow the
    /// bounds.
    ForeignReference,
    /// The time of a null syscall on other, unmitigated hosts was subtracted from this host's.
    BoundaryBracket,
    /// The price is between zero and how much longer a process switch takes than a thread switch.
    SwitchBracket,
    /// A child process was timed with and without opting in.
    Prctl,
    /// The price is for each second that samples show in a thunk, from kernel code or from a
    /// replay.
    SampledReplay,
    /// Older files have a part of a thunk's cost in a line of its own.
    Overlap,
    /// Code with interrupts off is taken to be as dense in thunks as code that can be sampled.
    /// Files of the first release may call it `pmu`, for the same price from other samples.
    #[serde(alias = "pmu")]
    Density,
    /// The entry code is taken to pass about as many thunks as a null syscall's handler.
    Handler,
    /// User code was timed with and without a kernel entry before it.
    Refill,
    /// The price is the range that others have measured.
    Published,
    /// The basket's operations were timed against those of a reference.
    Basket,
    /// The recorded command itself ran in turn with and without opting in.
    Interleaved,
}

impl Method {
    /// Whether the price is only a null syscall's range, for want of a reference from the same
    /// kernel.
    pub fn lacks_a_reference(self) -> bool {
        matches!(self, Self::BoundaryBracket | Self::ForeignReference)
    }

    /// Whether the bounds are a range rather than an error, so that the truth may well be at their
    /// end.
    pub(crate) fn gives_a_range(self) -> bool {
        self.lacks_a_reference()
            || matches!(
                self,
                Self::SwitchBracket | Self::Refill | Self::Published | Self::Basket
            )
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct UnitCost {
    pub mechanism: Mechanism,
    pub event: Event,
    pub method: Method,
    pub seconds: Estimate<Seconds>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PriceList {
    pub unit_costs: Vec<UnitCost>,
    /// The active mechanisms whose cost is in the `boundary` line.
    pub in_boundary: Vec<Mechanism>,
    /// With a reference, these give the kernel's part of the total, and the unit costs only split it.
    pub basket: Option<BasketPrices>,
}

impl PriceList {
    pub fn cost(&self, mechanism: Mechanism, event: Event) -> Option<Estimate<Seconds>> {
        let line = if self.in_boundary.contains(&mechanism) {
            Mechanism::Boundary
        } else {
            mechanism
        };
        Some(self.costs_of(line).find(|it| it.event == event)?.seconds)
    }

    /// Returns the prices in one line of the bill.
    pub(crate) fn costs_of(&self, line: Mechanism) -> impl Iterator<Item = &UnitCost> {
        let all = self.unit_costs.iter();
        all.filter(move |cost| cost.mechanism == line)
    }

    pub(crate) fn remove_line(&mut self, line: Mechanism) {
        self.unit_costs.retain(|cost| cost.mechanism != line);
    }

    /// Returns the events that need a price for all of the mechanism's cost to be in the tax.
    pub fn charged_on(
        &self,
        active: ActiveMechanism,
        architecture: Architecture,
    ) -> &'static [Event] {
        let is_unsampled = matches!(active.pricing(), Pricing::Sampled(_))
            && self.cost(active.name, Event::KernelSecond).is_some();
        // Older files have no price for what eIBRS adds to a syscall.
        let is_older =
            active.name == Mechanism::Eibrs && self.cost(active.name, Event::Syscall).is_none();
        if is_unsampled || is_older {
            &[Event::KernelSecond]
        } else {
            active.paid_on(architecture)
        }
    }

    /// Drops the prices that were not measured on this boot, and so say nothing of an update.
    pub(crate) fn measured(mut self) -> Self {
        self.unit_costs
            .retain(|cost| cost.method != Method::Published);
        Self {
            basket: None,
            ..self
        }
    }

    /// Whether the `unexplained` line is only what an entry has beyond its prices, with no
    /// reference of this build behind it. Otherwise it completes a reference's total.
    pub fn brackets_the_entry(costs: &[UnitCost]) -> bool {
        costs
            .iter()
            .any(|it| it.mechanism == Mechanism::Unexplained && it.method.lacks_a_reference())
    }

    /// Whether an older mitax priced the thunks, by a replay alone.
    pub fn has_older_thunks(&self) -> bool {
        self.unit_costs
            .iter()
            .any(|cost| cost.method == Method::Overlap)
    }

    pub(crate) fn lacks_a_reference(&self) -> bool {
        self.unit_costs
            .iter()
            .any(|cost| cost.method.lacks_a_reference())
    }

    pub(crate) fn add(
        &mut self,
        mechanism: Mechanism,
        event: Event,
        method: Method,
        seconds: Estimate<Seconds>,
    ) {
        self.unit_costs.push(UnitCost {
            mechanism,
            event,
            method,
            seconds,
        });
    }

    /// Returns what all of the lines together charge for one event.
    pub(crate) fn total(&self, event: Event) -> Estimate<Seconds> {
        self.unit_costs
            .iter()
            .filter(|cost| cost.event == event)
            .map(|cost| cost.seconds)
            .sum()
    }
}
