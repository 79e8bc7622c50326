//! Which counts carry over to another mode, and what takes the place of those that do not.

use crate::estimate::{Count, Estimate, Ratio, Seconds};
use crate::event::{Event, Events};
use crate::measurements::Experiment;
use crate::mechanism::Mechanism;
use crate::profile::Profile;
use crate::recording::{RecordedTax, Recording, Run};
use crate::region::Region;
use crate::statistics::poisson;
use crate::tax::Tax;

const THUNKS: [(Mechanism, Event, Region); 4] = [
    (
        Mechanism::Retpoline,
        Event::RetpolineSecond,
        Region::Retpoline,
    ),
    (
        Mechanism::ReturnThunk,
        Event::ReturnThunkSecond,
        Region::ReturnThunk,
    ),
    (Mechanism::ItsThunk, Event::ItsThunkSecond, Region::ItsThunk),
    (
        Mechanism::CallDepth,
        Event::CallDepthSecond,
        Region::CallDepth,
    ),
];
/// A task's choices show only where the kernel offers them. One `prctl` chooses IBPB and STIBP.
const CHOICES: [(Mechanism, &[Mechanism], &[Event]); 3] = [
    (
        Mechanism::Ibpb,
        &[Mechanism::Ibpb, Mechanism::Stibp],
        &[Event::OptedInSwitch],
    ),
    (
        Mechanism::Stibp,
        &[Mechanism::Ibpb, Mechanism::Stibp],
        &[Event::OptedInSecond],
    ),
    (
        Mechanism::Ssbd,
        &[Mechanism::Ssbd],
        &[Event::SsbdSecond, Event::SsbdToggle],
    ),
];
/// How far the work's kernel code may be from calibration's in its density of thunks. All code
/// returns about as often, but indirect calls crowd into some subsystems.
const RETURN_DENSITY_ERROR: f64 = 1.6;
const CALL_DENSITY_ERROR: f64 = 4.0;
/// The TLB's refills and the CPU time depend on each other, and these rounds settle both.
const SETTLING_ROUNDS: usize = 40;

/// The mean run of a recording.
pub struct Work<'a> {
    source: &'a Profile,
    pub counts: Events,
    pub wall_seconds: f64,
    untaxed: Estimate<Seconds>,
    /// The part of that in kernel code that a timer can interrupt.
    untaxed_in_kernel: Option<Estimate<Count>>,
}

pub fn cpu_seconds(counts: &Events) -> f64 {
    counts.get(&Event::CpuSecond).map_or(0.0, |cpu| cpu.value)
}

impl<'a> Work<'a> {
    pub fn of(recording: &'a Recording) -> Self {
        let (runs, source) = (recording.sound_runs(), &recording.profile);
        let events = runs.iter().take(1).flat_map(|run| run.counts.keys());
        let mean_count =
            |&event| Some((event, mean(&runs, |run| run.counts.get(&event).copied())?));
        let counts: Events = events.filter_map(mean_count).collect();
        let in_thunks = thunk_tax(source, |event, _| {
            counts.get(&event).map_or(0.0, |time| time.value)
        });
        let in_kernel =
            mean(&runs, |run| run.kernel_seconds).map(|all| all - Estimate::exact(in_thunks));
        let tax = RecordedTax::of(&counts, source).total().unwrap_or_default();
        Self {
            source,
            wall_seconds: runs.iter().map(|run| run.wall_seconds).sum::<f64>() / runs.len() as f64,
            untaxed: Estimate::exact(cpu_seconds(&counts)) - tax,
            untaxed_in_kernel: in_kernel
                .map(|time| Estimate::new(time.lower, time.value, time.upper)),
            counts,
        }
    }

    /// The counts that a recording under `target` would have. What cannot be known is absent.
    pub fn under(&self, target: &Profile) -> Events {
        let mut counts = self.counts.clone();
        let policy = |profile: &Profile, name| Some(profile.host.mitigations.active(name)?.policy);
        for (mechanism, shown_by, events) in CHOICES {
            let wanted = policy(target, mechanism);
            if !(shown_by.iter()).any(|&shown| policy(self.source, shown) == wanted) {
                counts.retain(|event, _| !events.contains(event));
            }
        }
        for (mechanism, event, region) in THUNKS {
            counts.remove(&event);
            let sampled = self.time_in_thunk(target, mechanism, event, region);
            counts.extend(sampled.map(|time| (event, time)));
        }
        let mut cpu = self.untaxed.value;
        for _ in 0..SETTLING_ROUNDS {
            // Under a dearer mode the work takes longer, so the recorded time is no limit.
            counts.insert(Event::CpuSecond, Estimate::new(0.0, cpu, f64::INFINITY));
            let tax = Tax::of(&counts, &target.prices, &target.host);
            cpu = self.untaxed.value + tax.map_or(0.0, |tax| tax.total.value);
        }
        counts
    }

    /// Of the CPU time that the work would take with that tax.
    pub fn share_of(&self, tax: Estimate<Seconds>) -> Option<Estimate<Ratio>> {
        let share = |tax: f64, rest: f64| if tax > 0.0 { tax / (tax + rest) } else { 0.0 };
        let rest = self.untaxed;
        (tax.value + rest.value > 0.0).then(|| {
            Estimate::new(
                share(tax.lower, rest.upper),
                share(tax.value, rest.value),
                share(tax.upper, rest.lower),
            )
        })
    }

    /// The work's own samples if it ran with this thunk, and else calibration's density of them.
    fn time_in_thunk(
        &self,
        target: &Profile,
        mechanism: Mechanism,
        event: Event,
        region: Region,
    ) -> Option<Estimate<Count>> {
        let (here, there) = (&self.source.host, &target.host);
        let wanted = there.mitigations.active(mechanism)?;
        let is_same_thunk = here.mitigations.active(mechanism) == Some(wanted);
        let sampled = self.counts.get(&event).filter(|_| is_same_thunk).copied();
        if here.cpu_id == there.cpu_id && sampled.is_some() {
            return sampled;
        }
        let there = density(target, region)?;
        let scaled = || Some(sampled? * there.over::<_, Ratio>(density(self.source, region)?)?);
        let model_error = if mechanism == Mechanism::Retpoline {
            CALL_DENSITY_ERROR
        } else {
            RETURN_DENSITY_ERROR
        };
        scaled().or_else(|| Some(self.untaxed_in_kernel? * there.widened(model_error)))
    }
}

fn mean<Unit: Copy>(
    runs: &[&Run],
    read: impl Fn(&Run) -> Option<Estimate<Unit>>,
) -> Option<Estimate<Unit>> {
    let sum: Option<Estimate<Unit>> = runs.iter().map(|run| read(run)).sum();
    Some(sum? * (runs.len() as f64).recip())
}

/// The part of what was sampled in thunks that plain branches would not have taken.
fn thunk_tax(profile: &Profile, sampled: impl Fn(Event, Region) -> f64) -> f64 {
    let tax = |(_, event, region)| sampled(event, region) * profile.prices.total(event).value;
    THUNKS.map(tax).iter().sum()
}

/// The time in `region` for each second of untaxed kernel code, in calibration's everyday syscalls.
fn density(profile: &Profile, region: Region) -> Option<Estimate<Ratio>> {
    let mix = (profile.measurements.breakdowns).get(&Experiment::SyscallMix)?;
    let in_thunks = thunk_tax(profile, |_, region| mix.count(&[region]));
    let untaxed = Estimate::<Count>::exact(mix.count(Region::INTERRUPTIBLE_KERNEL) - in_thunks);
    poisson(mix.count(&[region])).over(untaxed)
}
