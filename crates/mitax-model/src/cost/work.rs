//! Holds what a command, a service or a host did on one machine.

use crate::mechanism::{Call, Event, Events};
use crate::stats::{Estimate, Seconds};
use crate::tax::Bill;

#[derive(Clone, Debug, Default)]
pub struct Work {
    /// What it took and paid there. For a service of a history, only the CPU time is known.
    pub bill: Bill,
    pub events: Events,
    /// The time in kernel code that a timer can interrupt, which is where other thunks would be.
    pub interruptible_seconds: Option<Estimate<Seconds>>,
    /// What the same host or service has done on the other machine, if it has run there.
    pub later_events: Option<Events>,
}

impl Work {
    pub fn new(bill: Bill, events: Events) -> Self {
        let in_calls = Call::all().filter_map(|call| Event::CallSecond(call).seconds_in(&events));
        let unseen = Estimate::exact(Event::InterruptsOffSecond.value_in(&events));
        Self {
            interruptible_seconds: in_calls.reduce(|a, b| a + b).map(|all| all - unseen),
            bill,
            events,
            later_events: None,
        }
    }

    /// Returns the events in one second of CPU time, or `None` if the calls were not both sampled
    /// and counted.
    pub fn mix(&self) -> Option<Events> {
        let needed = [Event::CallSecond(Call::Other), Event::Syscall];
        let is_known = needed.iter().all(|it| self.events.contains_key(it));
        (is_known && self.bill.cpu_seconds > Seconds::ZERO)
            .then(|| self.per_cpu_second(&self.events))
    }

    /// Returns exact events per second of CPU time. Both machines would share the counts' errors.
    pub(super) fn per_cpu_second(&self, events: &Events) -> Events {
        let each = |amount: f64| Estimate::exact(amount / self.bill.cpu_seconds.0);
        events
            .iter()
            .map(|(&event, it)| (event, each(it.value)))
            .collect()
    }

    /// Returns how much of `event` the later work had for each unit of `basis`.
    pub(super) fn later_share(&self, event: Event, basis: Event) -> Option<f64> {
        let later = self.later_events.as_ref()?;
        let whole = Some(basis.value_in(later)).filter(|&whole| whole > 0.0)?;
        Some(later.get(&event)?.value / whole)
    }
}
