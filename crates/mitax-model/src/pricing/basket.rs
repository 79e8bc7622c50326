//! What live work takes longer here than where another basket was timed, whatever the cause.
//!
//! Time that the sampler sees inside calls is charged the share that their kin in the basket lost.
//! Entries and switches are charged by their count, less what their sampled time is charged.

use std::collections::BTreeMap;

use crate::assumptions::{ANY_PART, BEYOND_TIMED_ENTRIES, KIN, ONCE_A_CALL};
use crate::counting::{Basket, Measurements, Region};
use crate::mechanism::{Call, Event, Events, Experiment, Operation};
use crate::stats::{Count, Estimate, Margins, Seconds, Signed, median, reaching};

type Change = Estimate<Signed<Seconds>>;

#[derive(Clone, Debug, PartialEq)]
pub struct BasketPrices {
    /// All else here follows from it and from this host's measurements.
    pub(crate) there: Basket,
    by_count: Vec<(Event, Change)>,
    bodies: BTreeMap<Operation, Body>,
    /// The median of their shares, with bounds that reach the rest.
    typical: Change,
    /// How far a call that is longer than its kin is taken to lose only as much time, and not as
    /// large a share of it.
    weight_of_count: f64,
}

/// The part of an operation that is not entering and leaving the kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Body {
    seconds_per_call: f64,
    /// How much of each second of it was added.
    share: Change,
}

/// A round's time here, and how much of that was added.
#[derive(Clone, Copy)]
struct Timed {
    seconds: f64,
    added: Change,
}

impl Timed {
    /// The part's own error is left out: it is in the price of that part.
    fn less(self, part: Self, times: f64) -> Self {
        Self {
            seconds: self.seconds - part.seconds * times,
            added: self.added - Estimate::exact(part.added.value * times),
        }
    }
}

impl BasketPrices {
    /// Against a reference. `None` if either side lacks the null syscall or the fault.
    pub(crate) fn between(here: &Measurements, there: Basket) -> Option<Self> {
        Self::new(here, there, distrust_the_network)
    }

    /// Against another boot of the same host, which has the same firewall.
    pub(crate) fn between_boots(here: &Measurements, there: Basket) -> Option<Self> {
        Some(Self {
            weight_of_count: ONCE_A_CALL.0,
            ..Self::new(here, there, |_| ())?
        })
    }

    fn new(
        here: &Measurements,
        there: Basket,
        adjust: fn(&mut BTreeMap<Operation, Body>),
    ) -> Option<Self> {
        let timed = |operation| {
            let (on, off) = (here.operation(operation)?, there.get(&operation)?.seconds);
            let added = on.retyped::<Signed<Seconds>>();
            Some(Timed {
                seconds: on.value,
                added: added.plus_independent(Estimate::exact(0.0) - off.retyped()),
            })
        };
        let (null, fault) = (timed(Operation::NullSyscall)?, timed(Operation::PageFault)?);
        let sampled = |experiment, is_wanted: fn(Region) -> bool| {
            here.breakdowns.get(&experiment)?.share_where(is_wanted)
        };
        let body = |operation: Operation| {
            let (whole, faults) = (timed(operation)?, here.basket[&operation].page_faults.0);
            let mut rest = whole.less(null, operation.syscalls()).less(fault, faults);
            if operation == Operation::PageAllocation {
                let clearing = sampled(Experiment::PageAllocation, |it| it == Region::Copy);
                rest.seconds -= whole.seconds * clearing.map_or(0.0, |share| share.value);
            }
            let body = Body {
                seconds_per_call: whole.seconds / operation.syscalls().max(1.0),
                share: rest.added * rest.seconds.recip(),
            };
            (rest.seconds > 0.0).then_some((operation, body))
        };
        let kin = Call::all().flat_map(Call::kin).copied();
        let mut bodies: BTreeMap<_, _> = kin.filter_map(body).collect();
        adjust(&mut bodies);
        let middle = median::<Signed<Seconds>>(bodies.values().map(|it| it.share.value).collect())?;
        let typical = reaching(middle.value, bodies.values().map(|it| it.share));
        // A switch costs what the rest of a call does, but for its price by count.
        (bodies.entry(Operation::ThreadSwitch))
            .and_modify(|it| it.share = Estimate::exact(middle.value));

        let in_faults = bodies
            .get(&Operation::PageAllocation)
            .map_or(middle.value, |it| it.share.value);
        let entry = |of: Timed, experiment, share: f64| {
            let in_call = sampled(experiment, |region| region.is_part_of(Call::Other));
            let in_call = in_call.unwrap_or(ANY_PART);
            of.added.plus_independent(charge(
                in_call.retyped(),
                Estimate::exact(-share * of.seconds),
            ))
        };
        let exception = entry(fault, Experiment::PageFault, in_faults);
        let mut by_count = vec![
            (
                Event::Syscall,
                entry(null, Experiment::NullSyscall, middle.value),
            ),
            (Event::PageFault, exception),
            (Event::Interrupt, exception),
        ];
        let switch = |whole, part, times| {
            let rest = timed(whole)?.less(timed(part)?, times);
            Some((rest.added - Estimate::exact(rest.seconds * middle.value)) * 0.5)
        };
        let switches = [
            (
                Event::ContextSwitch,
                switch(Operation::ThreadSwitch, Operation::Pipe, 2.0),
            ),
            (
                Event::ProcessSwitch,
                switch(Operation::ProcessSwitch, Operation::ThreadSwitch, 1.0),
            ),
        ];
        by_count.extend(
            switches
                .into_iter()
                .filter_map(|(event, each)| Some((event, each?))),
        );
        Some(Self {
            there,
            by_count,
            bodies,
            typical,
            weight_of_count: 0.0,
        })
    }

    /// `None` without the sampler's mix, or without a count of syscalls.
    pub fn added_to(&self, events: &Events) -> Option<Change> {
        events.get(&Event::CallSecond(Call::Other))?;
        events.get(&Event::Syscall)?;
        let by_count = self.by_count.iter().filter_map(|&(event, each)| {
            let beyond = outward(BEYOND_TIMED_ENTRIES.margins(), each.value);
            let each = Estimate::around(each.value, each.margins().hypot(beyond));
            Some(charge(*events.get(&event)?, each))
        });
        let by_time = Call::all().filter_map(|call| {
            let time = *events.get(&Event::CallSecond(call))?;
            Some(charge(time, self.share_of(call, events)))
        });
        Some(by_count.sum::<Change>().plus_independent(by_time.sum()))
    }

    /// How much of the time in these events' calls of one kind was added.
    /// It is the share that was added to the kin whose calls take about as long.
    pub(crate) fn share_of(&self, call: Call, events: &Events) -> Change {
        let (seconds, count) = call.seconds_and_count(events);
        let per_call = seconds / count;
        let kin: Vec<_> = (call.kin().iter().filter_map(|it| self.bodies.get(it))).collect();
        let distance = |body: &Body| (per_call.min(1.0) / body.seconds_per_call).ln().abs();
        let nearest = kin
            .iter()
            .min_by(|a, b| distance(a).total_cmp(&distance(b)));
        let (share, longest) = match nearest {
            Some(nearest) => (
                reaching(nearest.share.value, kin.iter().map(|it| it.share)),
                longest(kin.into_iter()),
            ),
            None => (self.typical, longest(self.bodies.values())),
        };
        // A longer call may be more of the same code, or the same code waiting for memory. Then it
        // pays only what the basket's call does.
        let of_its_time = (longest / per_call).min(1.0);
        let by_count = Estimate::exact(0.0_f64.clamp(share.lower, share.upper) * of_its_time);
        let value = share.value * (1.0 - self.weight_of_count * (1.0 - of_its_time));
        let margins = reaching(value, [share, by_count]).margins();
        Estimate::around(value, margins.hypot(outward(KIN.margins(), value)))
    }
}

/// A host's firewall rules are in its loopback too, and a reference's host may have had none.
fn distrust_the_network(bodies: &mut BTreeMap<Operation, Body>) {
    let others = bodies
        .iter()
        .filter(|(it, _)| **it != Operation::TcpLoopback);
    let shares: Vec<f64> = others.map(|(_, body)| body.share.value).collect();
    let (Some(least), Some(most)) = (
        shares.iter().copied().reduce(f64::min),
        shares.iter().copied().reduce(f64::max),
    ) else {
        return;
    };
    (bodies.entry(Operation::TcpLoopback))
        .and_modify(|it| it.share = it.share.map(|share| share.clamp(least, most)));
}

fn longest<'a>(bodies: impl Iterator<Item = &'a Body>) -> f64 {
    bodies.map(|body| body.seconds_per_call).fold(0.0, f64::max)
}

/// Unlike a product of estimates, this takes a price of either sign.
fn charge(amount: Estimate<Count>, each: Change) -> Change {
    let priced = |margins| outward(margins, each.value);
    let systematic = (each.margins() * amount.value).hypot(priced(amount.systematic().margins()));
    Estimate::around(amount.value * each.value, systematic).with_random(priced(amount.random()))
}

/// The margins of a product, from those of a factor that is never negative.
fn outward(margins: Margins, times: f64) -> Margins {
    if times < 0.0 {
        Margins::new(margins.above, margins.below) * -times
    } else {
        margins * times
    }
}
