//! The events of each owner, and of all of them, as the evidence gives them.

mod anchors;
mod balance;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use enum_map::EnumMap;

use self::balance::Balance;
use crate::estimate::Estimate;
use crate::event::{Event, Events};
use crate::evidence::{Counted, Evidence, Owner, Sighting};
use crate::extrapolation::{Extrapolated, Rates, Unseen, with_kernel_shares};
use crate::probe_cost::ProbeCosts;
use crate::region::Region;

/// The edge of a real syscall is longer or shorter than a null syscall's, by at most this factor.
const EDGE_MODEL_ERROR: f64 = 2.0;

#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub total: Events,
    pub owners: BTreeMap<String, Events>,
}

impl Usage {
    pub fn of(evidence: &Evidence, counted: &Counted, costs: &ProbeCosts) -> Self {
        let everyone = evidence.owners.values().flat_map(sightings);
        let estimator = Estimator {
            evidence,
            counted,
            costs,
            pooled: Rates::new(everyone, costs),
            balance: Balance::of(evidence, counted),
        };
        let mut total = BTreeMap::<Event, Extrapolated>::new();
        let mut owners = BTreeMap::new();
        for (name, owner) in &evidence.owners {
            let events = estimator.events(owner);
            for (&event, &part) in &events {
                total
                    .entry(event)
                    .and_modify(|sum| *sum = sum.plus(part))
                    .or_insert(part);
            }
            owners.insert(name.clone(), settle(events));
        }
        let mut usage = Self {
            total: settle(total),
            owners,
        };
        anchors::apply(&mut usage, counted);
        let on_idle = evidence
            .owners
            .iter()
            .find(|(_, owner)| owner.on_idle.count() > 0.0);
        if let Some(events) = on_idle.and_then(|(name, _)| usage.owners.get_mut(name)) {
            for events in [events, &mut usage.total] {
                *events.entry(Event::CpuSecond).or_default() +=
                    Estimate::exact(estimator.balance.unowned_seconds);
            }
        }
        usage
    }
}

fn settle(events: BTreeMap<Event, Extrapolated>) -> Events {
    events
        .into_iter()
        .map(|(event, amount)| (event, amount.estimate()))
        .collect()
}

fn kernel_share(owner: &Owner) -> f64 {
    let samples = if owner.outside_windows.count() > 0.0 {
        owner.outside_windows
    } else {
        owner.inside_windows
    };
    // With no sample at all, any share serves: it cancels in the ratio.
    if samples.count() > 0.0 {
        samples.kernel_seconds() / samples.seconds()
    } else {
        0.5
    }
}

fn sightings(owner: &Owner) -> impl Iterator<Item = (&Sighting, f64)> {
    with_kernel_shares(&owner.sightings, kernel_share(owner))
}

fn seen_seconds(owner: &Owner) -> f64 {
    owner
        .sightings
        .iter()
        .map(|sighting| sighting.cpu_seconds)
        .sum()
}

struct Estimator<'a> {
    evidence: &'a Evidence,
    counted: &'a Counted,
    costs: &'a ProbeCosts,
    pooled: Option<Rates<'a>>,
    balance: Balance,
}

impl Estimator<'_> {
    fn events(&self, owner: &Owner) -> BTreeMap<Event, Extrapolated> {
        let sum = |part: fn(&Sighting) -> &EnumMap<Event, f64>| {
            EnumMap::from_fn(|event| owner.sightings.iter().map(|one| part(one)[event]).sum())
        };
        let (seen, probe_load) = (sum(|one| &one.counts), sum(|one| &one.probe_load));
        let unseen = self.unseen(owner);
        let mut events = self.windowed(owner, &seen, &unseen);

        let seen_seconds = seen_seconds(owner);
        let own_seen_seconds = seen_seconds - self.costs.within(&probe_load, seen_seconds).value;
        let cpu_seconds = unseen.cpu_seconds + own_seen_seconds;
        events.insert(Event::CpuSecond, Extrapolated::exact(cpu_seconds));
        // An interrupt that falls due in a syscall's exit code arrives in user mode.
        let user_seconds = cpu_seconds * (1.0 - unseen.kernel_share);
        let kernel_seconds = Extrapolated::exact(cpu_seconds - user_seconds);
        events.insert(Event::KernelSecond, kernel_seconds);
        let rate = self.counted.interrupt_rate;
        let interrupts = Estimate::new(
            rate.lower * user_seconds,
            rate.value * user_seconds,
            rate.upper * cpu_seconds,
        );
        events.insert(Event::Interrupt, interrupts.into());

        if self.evidence.symbols {
            self.add_sampled(owner, &probe_load, &mut events);
        }
        events
    }

    fn unseen(&self, owner: &Owner) -> Unseen {
        let gross = owner.outside_windows.seconds() * self.balance.stretch;
        let probes = self.costs.within(&owner.probed_outside, gross).value;
        let cpu_seconds = gross - probes;
        let share = kernel_share(owner);
        let kernel_share = if cpu_seconds > 0.0 {
            ((gross * share - probes) / cpu_seconds).max(0.0)
        } else {
            share
        };
        Unseen {
            cpu_seconds,
            kernel_share,
            samples: owner.outside_windows.count(),
        }
    }

    fn windowed(
        &self,
        owner: &Owner,
        seen: &EnumMap<Event, f64>,
        unseen: &Unseen,
    ) -> BTreeMap<Event, Extrapolated> {
        let own = Rates::new(sightings(owner), self.costs);
        let Some(rates) = own.as_ref().or(self.pooled.as_ref()) else {
            return self.unmet(unseen);
        };
        let estimate = |&event: &Event| {
            let mut between = rates.extrapolate(event, unseen);
            if own.is_none() {
                // No window met this owner. It may be nothing like the others, and what it opted in
                // to is certainly not to be guessed from them.
                let guess = between.systematic.value;
                let is_choice = !event.is_occurrence()
                    || matches!(event, Event::OptedInSwitch | Event::SsbdToggle);
                between = Extrapolated::random(Estimate::new(
                    0.0,
                    if is_choice { 0.0 } else { guess },
                    between.estimate().upper + guess,
                ));
            }
            (event, between.plus(Extrapolated::exact(seen[event])))
        };
        self.evidence.probed.iter().map(estimate).collect()
    }

    /// Windows that met nobody still say that no more than everything was opted in.
    fn unmet(&self, unseen: &Unseen) -> BTreeMap<Event, Extrapolated> {
        let bounded = |&event: &Event| match event {
            Event::SsbdSecond | Event::OptedInSecond => {
                Some((event, Estimate::new(0.0, 0.0, unseen.cpu_seconds).into()))
            }
            // The kernel's count of switches bounds these later.
            _ => Event::SWITCHES
                .contains(&event)
                .then_some((event, Extrapolated::default())),
        };
        let is_bounded = self.counted.context_switches.is_some();
        self.evidence
            .probed
            .iter()
            .filter(|_| is_bounded)
            .filter_map(bounded)
            .collect()
    }

    fn add_sampled(
        &self,
        owner: &Owner,
        probe_load: &EnumMap<Event, f64>,
        events: &mut BTreeMap<Event, Extrapolated>,
    ) {
        let samples = owner.inside_windows
            + owner.outside_windows
            + owner.on_idle.scaled(self.balance.idle_work_share);
        let probed = EnumMap::from_fn(|event| probe_load[event] + owner.probed_outside[event]);
        for (event, regions) in Region::SAMPLED_EVENTS {
            let (all, ours) = (samples.time_in(regions), self.costs.sampled(event, &probed));
            let own = Estimate::new(
                all.value - ours.value - (all.value - all.lower).hypot(ours.upper - ours.value),
                all.value - ours.value,
                (all.value - ours.value).max(0.0)
                    + (all.upper - all.value).hypot(ours.value - ours.lower),
            );
            events.insert(event, Extrapolated::random(own));
        }
        // The pile of samples at the syscalls' edge is a rough count of them: a stand-in where there
        // is no window, and a warning where the windows have missed a burst.
        if let Some(each) = self.costs.edge_per_syscall
            && let Some(by_edge) = owner
                .outside_windows
                .time_in(&[Region::SyscallEdge])
                .over(each)
        {
            let by_edge = by_edge.widened(EDGE_MODEL_ERROR);
            let syscalls = events.entry(Event::Syscall).or_insert(by_edge.into());
            if syscalls.estimate().upper * EDGE_MODEL_ERROR < by_edge.lower {
                syscalls.systematic.upper = by_edge.upper;
            }
        }
    }
}
