//! Prices how much longer live work takes here than where another basket was timed, whatever the
//! cause.
//!
//! Sampled time inside calls is charged the share that similar operations in the basket lost.
//! Entries and switches are charged by their count, less what their sampled time is charged.

use std::collections::BTreeMap;

use crate::assumptions::{ANY_PART, BEYOND_TIMED_ENTRIES, ONCE_A_CALL, SIMILAR_OPERATION};
use crate::counting::{Basket, Measurements, Region};
use crate::mechanism::{Call, Event, Events, Experiment, Operation};
use crate::stats::{Count, Estimate, Margins, Seconds, Signed, median, reaching};

type AddedTime = Estimate<Signed<Seconds>>;

#[derive(Clone, Debug, PartialEq)]
pub struct BasketPrices {
    /// The other side's basket. The other fields follow from it and from this host's measurements.
    pub(crate) there: Basket,
    by_count: Vec<(Event, AddedTime)>,
    bodies: BTreeMap<Operation, Body>,
    /// The median of the bodies' shares, with bounds that cover them all.
    typical: AddedTime,
    /// How a call that is longer than the basket's is charged, from 0 (it loses the same share of
    /// its time) to 1 (it loses only the same time).
    weight_of_count: f64,
}

/// The part of an operation that is not entering and leaving the kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Body {
    /// This includes the entry and the exit.
    seconds_per_call: f64,
    /// This is the body alone, which is what the samples of a live call see.
    own_seconds_per_call: f64,
    /// The share of the body's time that was added.
    share: AddedTime,
}

/// A round's time here, and how much of that was added.
#[derive(Clone, Copy)]
struct TimedRound {
    seconds: f64,
    added: AddedTime,
}

impl TimedRound {
    /// Subtracts `part` this many times. Its error is left out, since the price of that part has it.
    fn less(self, part: Self, times: f64) -> Self {
        Self {
            seconds: self.seconds - part.seconds * times,
            added: self.added - Estimate::exact(part.added.value * times),
        }
    }
}

impl BasketPrices {
    /// Prices against a reference. Returns `None` if either side lacks the null syscall or the
    /// fault.
    pub(crate) fn between(here: &Measurements, there: Basket) -> Option<Self> {
        Self::new(here, there, clamp_loopback_share)
    }

    /// Prices against another boot of the same host, which has the same firewall.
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
            Some(TimedRound {
                seconds: on.value,
                added: added.plus_independent(Estimate::exact(0.0) - off.retyped()),
            })
        };
        let (null, fault) = (timed(Operation::NullSyscall)?, timed(Operation::PageFault)?);
        let sampled = |experiment, is_wanted: fn(Region) -> bool| {
            here.breakdowns.get(&experiment)?.share_where(is_wanted)
        };
        let body = |operation: Operation| {
            let (mut whole, faults) = (timed(operation)?, here.basket[&operation].page_faults.0);
            let mut syscalls = operation.syscalls();
            if operation == Operation::SmallFile {
                // The basket's file has no name. A real one's is looked up to make and to remove it.
                whole = whole.less(timed(Operation::Stat)?, -2.0);
                syscalls += 2.0;
            }
            let mut rest = whole.less(null, syscalls).less(fault, faults);
            if operation == Operation::PageAllocation {
                let clearing = sampled(Experiment::PageAllocation, |it| it == Region::Copy);
                rest.seconds -= whole.seconds * clearing.map_or(0.0, |share| share.value);
            }
            let body = Body {
                seconds_per_call: whole.seconds / syscalls.max(1.0),
                own_seconds_per_call: rest.seconds / syscalls.max(1.0),
                share: rest.added * rest.seconds.recip(),
            };
            (rest.seconds > 0.0).then_some((operation, body))
        };
        let similar = Call::all().flat_map(Call::similar_operations).copied();
        let mut bodies: BTreeMap<_, _> = similar.filter_map(body).collect();
        adjust(&mut bodies);
        let middle = median::<Signed<Seconds>>(bodies.values().map(|it| it.share.value).collect())?;
        let typical = reaching(middle.value, bodies.values().map(|it| it.share));
        // A switch costs what the rest of a call does, but for its price by count.
        bodies
            .entry(Operation::ThreadSwitch)
            .and_modify(|it| it.share = Estimate::exact(middle.value));

        let in_faults = bodies
            .get(&Operation::PageAllocation)
            .map_or(middle.value, |it| it.share.value);
        let entry = |of: TimedRound, experiment, share: f64| {
            let in_call = sampled(experiment, |region| region.is_part_of(Call::Other));
            let in_call = in_call.unwrap_or(ANY_PART);
            of.added.plus_independent(charge(
                in_call.retyped(),
                Estimate::exact(-share * of.seconds),
            ))
        };
        let syscall = entry(null, Experiment::NullSyscall, middle.value);
        let exception = entry(fault, Experiment::PageFault, in_faults);
        let mut by_count = vec![
            (Event::Syscall, syscall),
            (Event::PageFault, exception),
            (Event::Interrupt, exception),
        ];
        let switch = |event: Event, whole, part, times| {
            let rest = timed(whole)?.less(timed(part)?, times);
            let round_trip = rest.added - Estimate::exact(rest.seconds * middle.value);
            Some((event, round_trip * 0.5))
        };
        let (threads, processes) = (Operation::ThreadSwitch, Operation::ProcessSwitch);
        by_count.extend(switch(Event::ContextSwitch, threads, Operation::Pipe, 2.0));
        by_count.extend(switch(Event::ProcessSwitch, processes, threads, 1.0));
        Some(Self {
            there,
            by_count,
            bodies,
            typical,
            weight_of_count: 0.0,
        })
    }

    /// Returns the time added to `events`, or `None` if they lack sampled call times or a syscall
    /// count.
    pub fn added_to(&self, events: &Events) -> Option<AddedTime> {
        events.get(&Event::CallSecond(Call::Other))?;
        events.get(&Event::Syscall)?;
        let by_count = self.by_count.iter().filter_map(|&(event, each)| {
            let each = each.with_relative_error(BEYOND_TIMED_ENTRIES.margins());
            Some(charge(*events.get(&event)?, each))
        });
        let by_time = Call::all().filter_map(|call| {
            let time = *events.get(&Event::CallSecond(call))?;
            Some(charge(time, self.share_of(call, events)))
        });
        Some(by_count.sum::<AddedTime>().plus_independent(by_time.sum()))
    }

    /// Returns the share of one kind of call's time that was added. It is the share of the similar
    /// operation whose calls are nearest in duration.
    pub(crate) fn share_of(&self, call: Call, events: &Events) -> AddedTime {
        let (seconds, count) = call.seconds_and_count(events);
        let per_call = seconds / count;
        let similar: Vec<_> = call
            .similar_operations()
            .iter()
            .filter_map(|it| self.bodies.get(it))
            .collect();
        let distance = |body: &Body| (per_call.min(1.0) / body.seconds_per_call).ln().abs();
        let nearest = similar
            .iter()
            .min_by(|a, b| distance(a).total_cmp(&distance(b)));
        let (share, longest) = match nearest {
            Some(nearest) => (
                reaching(nearest.share.value, similar.iter().map(|it| it.share)),
                longest(similar.into_iter()),
            ),
            None => (self.typical, longest(self.bodies.values())),
        };
        // A longer call may be more of the same code, or the same code waiting for memory. Then it
        // pays only what the basket's call does.
        let of_its_time = (longest / per_call).min(1.0);
        let by_count = Estimate::exact(0.0_f64.clamp(share.lower, share.upper) * of_its_time);
        let value = share.value * (1.0 - self.weight_of_count * (1.0 - of_its_time));
        // Either may be true, so the bounds do not move with the weight.
        let either = reaching(share.value, [share, by_count]);
        reaching(
            value,
            [either.with_relative_error(SIMILAR_OPERATION.margins())],
        )
    }
}

/// Clamps the loopback's share to the range of the others. A host's firewall rules slow its
/// loopback too, and a reference's host may have had none.
fn clamp_loopback_share(bodies: &mut BTreeMap<Operation, Body>) {
    let Some(mut loopback) = bodies.remove(&Operation::TcpLoopback) else {
        return;
    };
    let others = || bodies.values().map(|body| body.share.value);
    if let Some((min, max)) = others().reduce(f64::min).zip(others().reduce(f64::max)) {
        loopback.share = loopback.share.map(|share| share.clamp(min, max));
    }
    bodies.insert(Operation::TcpLoopback, loopback);
}

fn longest<'a>(bodies: impl Iterator<Item = &'a Body>) -> f64 {
    bodies
        .map(|body| body.own_seconds_per_call)
        .fold(0.0, f64::max)
}

/// Multiplies an amount by a price. Unlike a product of estimates, it takes a price of either sign.
fn charge(amount: Estimate<Count>, each: AddedTime) -> AddedTime {
    let priced = |margins| scale_margins(margins, each.value);
    let systematic = (each.margins() * amount.value).hypot(priced(amount.systematic().margins()));
    Estimate::around(amount.value * each.value, systematic).with_random(priced(amount.random()))
}

/// Scales the margins of a non-negative factor, and swaps them if `times` is negative.
fn scale_margins(margins: Margins, times: f64) -> Margins {
    if times < 0.0 {
        margins.mirrored() * -times
    } else {
        margins * times
    }
}
