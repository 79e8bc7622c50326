//! The events of each owner, and of all of them, as the evidence gives them.

use enum_map::EnumMap;

use super::balance::Balance;
use super::extrapolation::{BetweenWindows, Rates, run_per_charged_second, with_kernel_shares};
use super::{Counted, Evidence, Owner, ProbeCosts, Region, Samples, Usage, WindowCounts, anchors};
use crate::assumptions::SYSCALL_EDGE;
use crate::mechanism::{Call, Event, Events};
use crate::stats::{Count, Estimate, Margins, Ratio, Seconds};

/// Fewer samples are not scaled to the kernel's account of the time: the stretches that had none
/// would get no share of it, and the sum would be too low.
const LEAST_SCALED_SAMPLES: Count = Count(10.0);

impl Usage {
    pub fn of(evidence: &Evidence, counted: &Counted, costs: &ProbeCosts) -> Self {
        let everyone = evidence.owners.values().flat_map(windows);
        let estimator = Estimator {
            evidence,
            counted,
            costs,
            pooled: Rates::new(everyone, costs),
            balance: Balance::of(evidence, counted),
        };
        let (mut usage, mut guessed) = (Self::default(), Events::new());
        usage.exactly_timed = counted.owners.keys().cloned().collect();
        // Guesses from the other owners partly cancel between owners, but not over time.
        let lasting = |guess: Estimate<Count>| guess.of_which_random(Margins::NONE);
        for (name, owner) in &evidence.owners {
            let mut events = estimator.events(name, owner);
            for (event, part) in &mut events {
                if owner.windows.is_empty() && evidence.probed.contains(event) {
                    *guessed.entry(*event).or_default() += *part;
                    *part = lasting(*part);
                } else {
                    *usage.total.entry(*event).or_default() += *part;
                }
            }
            usage.owners.insert(name.clone(), events);
        }
        for (event, guess) in guessed {
            let total = usage.total.entry(event).or_default();
            *total = total.plus_independent(lasting(guess));
        }
        anchors::apply(&mut usage, counted);
        let on_idle = (evidence.owners.iter()).find(|(_, owner)| owner.on_idle.count().0 > 0.0);
        if let Some(events) = on_idle.and_then(|(name, _)| usage.owners.get_mut(name)) {
            let unowned = estimator.balance.unowned_seconds.0;
            for events in [events, &mut usage.total] {
                *events.entry(Event::CpuSecond).or_default() += Estimate::exact(unowned);
                // It is the kernel's work, unless it is an error in the kernel's count.
                for event in [Event::KernelSecond, Event::CallSecond(Call::Other)] {
                    (events.entry(event)).and_modify(|time| {
                        *time += Estimate::new(0.0, unowned, unowned);
                    });
                }
            }
        }
        usage
    }
}

/// With no sample at all, any share serves the windows: it cancels in the ratio.
fn kernel_share(owner: &Owner) -> Estimate<Ratio> {
    if owner.outside_windows.count().0 > 0.0 {
        owner.outside_windows.kernel_share()
    } else {
        owner.inside_windows.kernel_share()
    }
}

fn windows(owner: &Owner) -> impl Iterator<Item = (&WindowCounts, f64)> {
    with_kernel_shares(&owner.windows, kernel_share(owner).value)
}

struct Estimator<'a> {
    evidence: &'a Evidence,
    counted: &'a Counted,
    costs: &'a ProbeCosts,
    pooled: Option<Rates<'a>>,
    balance: Balance<'a>,
}

impl Estimator<'_> {
    fn events(&self, name: &str, owner: &Owner) -> Events {
        let sum = |part: fn(&WindowCounts) -> &EnumMap<Event, f64>| {
            EnumMap::from_fn(|event| owner.windows.iter().map(|one| part(one)[event]).sum())
        };
        let (seen, probe_load) = (sum(|one| &one.counts), sum(|one| &one.probe_load));
        let gross = self.balance.between_windows(name, owner);
        let between = self.between_windows(owner, gross);
        let run_per_second = if self.balance.is_by_scheduler(name) {
            run_per_charged_second(&owner.windows, between.cpu_seconds, self.costs)
        } else {
            Estimate::exact(1.0)
        };
        let mut events = self.windowed(owner, &seen, &between, run_per_second);

        let in_windows = owner.seconds_in_windows();
        let probes = self.costs.within(&probe_load, in_windows).value;
        let cpu_seconds = (between.cpu_seconds + in_windows).0 - probes;
        events.insert(Event::CpuSecond, Estimate::exact(cpu_seconds));
        // An interrupt that falls due in a syscall's exit code arrives in user mode.
        let user_seconds = cpu_seconds * (1.0 - between.kernel_share);
        let doubt = kernel_share(owner).margins() * cpu_seconds;
        let in_kernel = Estimate::around(cpu_seconds - user_seconds, doubt).all_random();
        events.insert(Event::KernelSecond, in_kernel.at_most(cpu_seconds));
        events.insert(Event::UserSecond, Estimate::exact(cpu_seconds) - in_kernel);
        let rate = self.counted.interrupt_rate;
        let interrupts = Estimate::new(
            rate.lower * user_seconds,
            rate.value * user_seconds,
            rate.upper * cpu_seconds,
        );
        events.insert(Event::Interrupt, interrupts);

        let outside = owner.outside_windows;
        let stretch = if outside.count() >= LEAST_SCALED_SAMPLES {
            gross / outside.seconds()
        } else {
            1.0
        };
        let samples = owner.inside_windows + outside.scaled(stretch);
        let load = EnumMap::from_fn(|event| probe_load[event] + owner.probed_outside[event]);
        self.add_mix(&samples, &load, &mut events);
        if self.evidence.symbols {
            self.add_thunks(owner, &samples, &load, &mut events);
        }
        events
    }

    fn between_windows(&self, owner: &Owner, gross: Seconds) -> BetweenWindows {
        let probes = Seconds(self.costs.within(&owner.probed_outside, gross).value);
        let cpu_seconds = gross - probes;
        let share = kernel_share(owner).value;
        let kernel_share = if cpu_seconds.0 > 0.0 {
            ((gross * share - probes) / cpu_seconds).max(0.0)
        } else {
            share
        };
        BetweenWindows {
            cpu_seconds,
            kernel_share,
            samples: owner.outside_windows.count(),
        }
    }

    fn windowed(
        &self,
        owner: &Owner,
        seen: &EnumMap<Event, f64>,
        between: &BetweenWindows,
        run_per_second: Estimate<Ratio>,
    ) -> Events {
        let own = Rates::new(windows(owner), self.costs);
        let Some(rates) = own.as_ref().or(self.pooled.as_ref()) else {
            return self.with_no_window(between);
        };
        let estimate = |&event: &Event| {
            let mut rest = rates.extrapolate(event, between);
            if event.is_occurrence() {
                // A product of estimates would take the ratio's error to last.
                rest =
                    (rest * run_per_second.value).with_random(run_per_second.random() * rest.value);
            }
            if own.is_none() {
                // No window met this owner. It may be nothing like the others, and what it opted in
                // to is certainly not to be guessed from them.
                let is_choice = !event.is_occurrence()
                    || matches!(event, Event::OptedInSwitch | Event::SsbdToggle);
                let guess = if is_choice { 0.0 } else { rest.value };
                rest = Estimate::new(0.0, guess, rest.upper + rest.value).all_random();
            }
            (event, rest + Estimate::exact(seen[event]))
        };
        // Most work makes only a few kinds of call.
        let is_made = |&&event: &&Event| !matches!(event, Event::Call(_)) || seen[event] > 0.0;
        let probed = self.evidence.probed.iter().filter(is_made);
        probed.map(estimate).collect()
    }

    /// Windows that met nobody still say that no more than everything was opted in.
    fn with_no_window(&self, between: &BetweenWindows) -> Events {
        let bounded = |&event: &Event| match event {
            Event::SsbdSecond | Event::OptedInSecond => {
                Some((event, Estimate::new(0.0, 0.0, between.cpu_seconds.0)))
            }
            // The kernel's count of switches bounds these later.
            _ => (Event::SWITCHES.contains(&event)).then_some((event, Estimate::default())),
        };
        let is_bounded = self.counted.context_switches.is_some();
        let probed = self.evidence.probed.iter().filter(|_| is_bounded);
        probed.filter_map(bounded).collect()
    }

    /// The time for each kind of call, and on the instructions that microcode slows.
    fn add_mix(&self, samples: &Samples, load: &EnumMap<Event, f64>, events: &mut Events) {
        let in_calls: f64 = Call::all()
            .map(|call| samples.time_in_call(call).value)
            .sum();
        // The probes run inside the calls that they count.
        let probes = self.costs.within(load, samples.seconds());
        let unprobed = (probes.over::<Seconds, Ratio>(Estimate::exact(in_calls)))
            .map_or(Estimate::exact(1.0), |share| Estimate::exact(1.0) - share);
        for &event in &self.evidence.sampled {
            let time = match event {
                // One allowance for what no sample met serves all of the kinds.
                Event::CallSecond(call) => Some(samples.time_in_call(call) * unprobed)
                    .filter(|time| time.value > 0.0 || call == Call::Other)
                    .unwrap_or_default(),
                Event::GatherSecond => samples.time_in(Region::Gather),
                Event::RandomNumberSecond => samples.time_in(Region::RandomNumber),
                _ => continue,
            };
            events.insert(event, time.retyped());
        }
    }

    fn add_thunks(
        &self,
        owner: &Owner,
        samples: &Samples,
        load: &EnumMap<Event, f64>,
        events: &mut Events,
    ) {
        let samples = *samples + owner.on_idle.scaled(self.balance.idle_work_share);
        for (event, region) in Region::sampled_events() {
            let own = samples.time_in(region) - self.costs.sampled(event, load);
            events.insert(event, own.retyped());
        }
        // The samples at the syscalls' edge are a rough count of them: a stand-in where there is no
        // window, and a warning where the windows have missed a burst.
        let at_edge = owner.outside_windows.time_in(Region::SyscallEdge);
        if let Some(by_edge) = self
            .costs
            .edge_per_syscall
            .and_then(|each| at_edge.over(each))
        {
            let by_edge: Estimate<Count> = by_edge * SYSCALL_EDGE;
            let syscalls = events.entry(Event::Syscall).or_insert(by_edge);
            if syscalls.upper * SYSCALL_EDGE.upper < by_edge.lower {
                *syscalls = Estimate::new(syscalls.lower, syscalls.value, by_edge.upper);
            }
        }
    }
}
