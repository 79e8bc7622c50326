//! Which counts carry over to another mode, and what takes the place of those that do not.

use enum_map::EnumMap;

use crate::counting::Region;
use crate::mechanism::{Call, Event, Events, Experiment, Mechanism, Sampled, Thunk};
use crate::pricing::Profile;
use crate::stats::{Count, Estimate, Ratio, poisson};
use crate::tax::{Accounts, Bill, Recording};

/// The TLB's refills and the CPU time depend on each other, and these rounds settle both.
const SETTLING_ROUNDS: usize = 40;

/// The mean run of a recording.
pub struct Work {
    /// [Settled](Self::settle) for this work.
    pub source: Profile,
    pub counts: Events,
    /// Priced as a prediction is, so that the two differ only where their profiles do.
    pub bill: Bill,
    /// The untaxed time in kernel code that a timer can interrupt.
    untaxed_in_kernel: Option<Estimate<Count>>,
    /// The part of the recorded time in each kind of call that was tax.
    taxed_in_calls: EnumMap<Call, f64>,
}

impl Work {
    pub fn of(recording: &Recording) -> Self {
        let (counts, source) = (recording.counts(), &recording.profile);
        let in_thunks = thunk_tax(source, |thunk| Event::ThunkSecond(thunk).value_in(&counts));
        let in_kernel = recording.mean(|run| run.kernel_seconds);
        let in_calls: f64 = (Call::all().map(|it| Event::CallSecond(it).value_in(&counts))).sum();
        let taxed_in_calls = EnumMap::from_fn(|call| match &source.prices.basket {
            Some(basket) => basket.share_of(call, &counts).value,
            None => in_thunks / in_calls.max(f64::EPSILON),
        });
        let source = settled(source, &counts);
        Self {
            bill: Bill::of_run(&counts, &source, recording.bill().wall_seconds),
            source,
            untaxed_in_kernel: in_kernel.map(|all| all.retyped() - Estimate::exact(in_thunks)),
            taxed_in_calls,
            counts,
        }
    }

    /// `target` with unit costs that by themselves give the total that its basket gives this work,
    /// so that they can be compared and removed one by one.
    pub fn settle(&self, target: &Profile) -> Profile {
        settled(target, &self.under(target))
    }

    /// The counts that a recording under `target` would have. What cannot be known is absent.
    pub fn under(&self, target: &Profile) -> Events {
        let mut counts = self.counts.clone();
        let policy = |profile: &Profile, name| Some(profile.host.mitigations.active(name)?.policy);
        for (mechanism, opt_in) in Mechanism::optional() {
            // A task's choice shows only where the kernel offers it, for this mechanism or another.
            let mut chosen_alike =
                Mechanism::optional().filter(|(_, other)| other.exposure == opt_in.exposure);
            if !chosen_alike
                .any(|(other, _)| policy(&self.source, other) == policy(target, mechanism))
            {
                counts.retain(|event, _| opt_in.timed.iter().all(|(timed, ..)| timed != event));
            }
        }
        for (mechanism, sampled) in Mechanism::sampled() {
            let event = Event::ThunkSecond(sampled.thunk);
            counts.remove(&event);
            counts.extend(
                self.time_in_thunk(target, mechanism, sampled)
                    .map(|time| (event, time)),
            );
        }
        // A basket's shares are of the time that calls take on its own host.
        if let Some(basket) = &target.prices.basket {
            for (call, taxed) in self.taxed_in_calls {
                let untaxed_there = 1.0 - basket.share_of(call, &self.counts).value;
                let stretch = (1.0 - taxed).max(0.0) / untaxed_there.max(f64::EPSILON);
                (counts.entry(Event::CallSecond(call))).and_modify(|time| *time = *time * stretch);
            }
        }
        let tax = |bill: &Bill| bill.tax_seconds.unwrap_or_default().value;
        let untaxed = (self.bill.cpu_seconds.0 - tax(&self.bill)).max(0.0);
        let mut cpu = untaxed;
        for _ in 0..SETTLING_ROUNDS {
            // Under a dearer mode the work takes longer, so the recorded time is no limit.
            counts.insert(Event::CpuSecond, Estimate::new(0.0, cpu, f64::INFINITY));
            cpu = untaxed + tax(&Bill::of(&counts, &target.prices, &target.host));
        }
        counts
    }

    /// The work's own samples if it ran with this thunk, and else calibration's density of them.
    fn time_in_thunk(
        &self,
        target: &Profile,
        mechanism: Mechanism,
        sampled: Sampled,
    ) -> Option<Estimate<Count>> {
        let (here, there, thunk) = (&self.source.host, &target.host, sampled.thunk);
        let wanted = there.mitigations.active(mechanism)?;
        let is_same_thunk = here.mitigations.active(mechanism) == Some(wanted);
        let own = self
            .counts
            .get(&Event::ThunkSecond(thunk))
            .filter(|_| is_same_thunk)
            .copied();
        if here.cpu_id == there.cpu_id && own.is_some() {
            return own;
        }
        let there = density(target, thunk)?;
        let scaled = || Some(own? * there.over::<_, Ratio>(density(&self.source, thunk)?)?);
        scaled().or_else(|| Some(self.untaxed_in_kernel? * (there * sampled.density)))
    }
}

fn settled(profile: &Profile, counts: &Events) -> Profile {
    let reconciled = Accounts::default().reconcile(counts, &profile.prices);
    Profile {
        prices: reconciled.map_or_else(|| profile.prices.clone(), |it| it.prices),
        ..profile.clone()
    }
}

/// The part of what was sampled in thunks that plain branches would not have taken.
fn thunk_tax(profile: &Profile, sampled: impl Fn(Thunk) -> f64) -> f64 {
    let tax = |thunk| sampled(thunk) * profile.prices.total(Event::ThunkSecond(thunk)).value;
    Mechanism::sampled().map(|(_, row)| tax(row.thunk)).sum()
}

/// The time in `thunk` for each second of untaxed kernel code, in calibration's everyday syscalls.
fn density(profile: &Profile, thunk: Thunk) -> Option<Estimate<Ratio>> {
    let mix = (profile.measurements.breakdowns).get(&Experiment::SyscallMix)?;
    let in_thunks = thunk_tax(profile, |thunk| mix.count(Region::Thunk(thunk)).0);
    let untaxed = Estimate::<Count>::exact(mix.in_interruptible_kernel().0 - in_thunks);
    poisson(mix.count(Region::Thunk(thunk))).over(untaxed)
}
