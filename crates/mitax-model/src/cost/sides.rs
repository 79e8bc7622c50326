//! Compares the baskets of two machines at one CPU speed. Each basket is one sample of its machine.

use serde::{Deserialize, Serialize};

use super::baskets::{median_basket, min_contention};
use super::significance::{margin, mean};
use super::user_code::{USER_LOOPS, distance_between_modes, forced_by_seccomp};
use super::{Baskets, Machine, Rise};
use crate::assumptions::{
    BASKET_SPREAD, MIN_OPERATION_CHANGE, MIN_UNCONTENDED_BASKETS, ON_A_SHARED_CORE, ONE_BOOT,
    OTHER_SCHEDULER, SIGNIFICANCE_LEVEL,
};
use crate::counting::{Basket, Measurements};
use crate::mechanism::{Call, Event, Events, Operation};
use crate::pricing::BasketPrices;
use crate::stats::{Estimate, Margins};

/// The reason why two machines' speeds cannot be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lack {
    BaselineBasket,
    /// The baseline lacks the sampled time in each kind of call, or the count of syscalls.
    BaselineMix,
    Basket,
    /// Only one side timed its baskets under a seccomp filter.
    SameSandbox,
}

pub struct Sides {
    /// The baseline's median basket, with what the sampler saw of it.
    pub old: Measurements,
    /// The new boot's median basket, priced against the baseline's.
    pub prices: BasketPrices,
    baskets: [Vec<Basket>; 2],
    each_priced: [Vec<BasketPrices>; 2],
    /// The share by which the two sides' operations may differ with no real change.
    bias: f64,
    scheduler_error: f64,
    user_loops_are_alike: bool,
}

impl Sides {
    pub fn new(before: &Machine, after: &Machine) -> Result<Self, Lack> {
        let filtered = before.baskets.are_filtered().ok_or(Lack::BaselineBasket)?
            | after.baskets.are_filtered().ok_or(Lack::Basket)?;
        let old = &in_sandbox(before, filtered)?;
        let new = &in_sandbox(after, filtered)?;
        let mut least = [old, new].map(|side| min_contention(&side.0));
        if before.host.cpu_id == after.host.cpu_id {
            least = [min_contention(old.0.iter().chain(&new.0)); 2];
        }
        let uncontended = [old.uncontended(least[0]), new.uncontended(least[1])];
        let are_enough = uncontended.iter().all(|side| !side.is_empty())
            && uncontended[0].len() + uncontended[1].len() >= MIN_UNCONTENDED_BASKETS;
        let (chosen, bias) = if are_enough {
            (uncontended, ONE_BOOT.0)
        } else {
            let all = [old, new].map(|side| side.0.iter().collect());
            (all, ON_A_SHARED_CORE.margins().above)
        };

        // The old work ran at the mean CPU speed of all its baskets, contended or not.
        let pace = old.pace();
        let baskets: [Vec<_>; 2] =
            chosen.map(|side| side.iter().map(|it| it.at_pace(pace)).collect());
        let middles = baskets.each_ref().map(|side| median_basket(side));
        let old = before.measurements_with(middles[0].clone());
        let priced = |basket: &Basket| BasketPrices::between_boots(&old, basket.clone());
        let each_priced: [Vec<_>; 2] = [0, 1].map(|side| {
            // Other load can keep an operation out of a basket.
            let filled = |basket: &Basket| {
                let mut filled = middles[side].clone();
                filled.extend(basket.clone());
                priced(&filled)
            };
            baskets[side].iter().filter_map(filled).collect()
        });
        each_priced[0].first().ok_or(Lack::BaselineBasket)?;
        each_priced[1].first().ok_or(Lack::Basket)?;
        Ok(Self {
            prices: priced(&middles[1]).ok_or(Lack::Basket)?,
            old,
            baskets,
            each_priced,
            bias,
            scheduler_error: if before.host.kernel_series() == after.host.kernel_series() {
                0.0
            } else {
                OTHER_SCHEDULER.0
            },
            user_loops_are_alike: !filtered
                || forced_by_seccomp(before) == forced_by_seccomp(after),
        })
    }

    /// Returns the rise in kernel time, for the `mix` of events in one second of CPU time.
    pub fn in_kernel(&self, mix: &Events) -> Option<Rise> {
        let extra = |prices: &BasketPrices| Some(-prices.added_to(mix)?.value);
        let samples = self
            .each_priced
            .each_ref()
            .map(|side| side.iter().filter_map(extra).collect::<Vec<_>>());
        let in_calls: f64 = Call::all()
            .map(|it| Event::CallSecond(it).value_in(mix))
            .sum();
        let exposed = Event::KernelSecond.value_in(mix).max(in_calls);
        let timed = self.difference(&samples.map(|side| undisturbed(side, exposed)), exposed);
        // The model's error grows with the change, so a disturbed basket would overstate it.
        let distance = |it: &Estimate<_>| (it.value - timed.value).abs();
        let each = self.each_priced[1].iter().filter_map(|it| it.added_to(mix));
        let modelled = each
            .map(|it| Estimate::exact(0.0) - it)
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
        let scheduling = Event::InterruptsOffSecond.value_in(mix) * self.scheduler_error;
        let of_model = Rise::around(0.0, modelled.margins().hypot(Margins::both(scheduling)));
        Some(timed.plus_independent(of_model))
    }

    pub fn moved_operations(&self) -> impl Iterator<Item = (Operation, Rise)> {
        let operations = Operation::all().filter(|it| !it.is_a_yardstick());
        operations.filter_map(|it| Some((it, self.moved(it)?)))
    }

    pub fn moved(&self, operation: Operation) -> Option<Rise> {
        (self.user_loops_are_alike || !USER_LOOPS.contains(&operation)).then_some(())?;
        let usual = self.old.operation(operation).filter(|it| it.value > 0.0)?;
        let relative =
            |basket: &Basket| Some(basket.get(&operation)?.seconds.value / usual.value - 1.0);
        let samples = self
            .baskets
            .each_ref()
            .map(|side| side.iter().filter_map(relative).collect::<Vec<_>>());
        let samples = samples.map(|side| {
            if operation.sleeps() {
                undisturbed(side, 1.0)
            } else {
                side
            }
        });
        samples[1].first()?;
        let rise = self.difference(&samples, 1.0);
        let least = if operation.enters_the_kernel() {
            MIN_OPERATION_CHANGE
        } else {
            samples
                .iter()
                .map(|side| distance_between_modes(side))
                .fold(MIN_OPERATION_CHANGE, f64::max)
        };
        (rise.value.abs() >= rise.margins().above.max(least)).then_some(rise)
    }

    /// Returns the difference of the samples' means, which are changes in `whole`. Every reboot is
    /// judged by its bounds, so they are set at a very low significance level.
    fn difference(&self, [old, new]: &[Vec<f64>; 2], whole: f64) -> Rise {
        let noise = margin([old, new], [BASKET_SPREAD.0 * whole; 2], SIGNIFICANCE_LEVEL);
        Rise::around(
            mean(new) - mean(old),
            Margins::both(noise.hypot(self.bias * whole)),
        )
    }
}

/// Returns the machine's baskets as they would be with a seccomp filter, or with none.
fn in_sandbox(machine: &Machine, filtered: bool) -> Result<Baskets, Lack> {
    let mut baskets = machine.baskets.clone();
    for basket in baskets.0.iter_mut().filter(|it| it.filtered != filtered) {
        let each = machine
            .filter_seconds
            .filter(|_| filtered)
            .ok_or(Lack::SameSandbox)?;
        for (operation, round) in &mut basket.rounds {
            round.seconds += Estimate::from(each * operation.syscalls());
        }
    }
    Ok(baskets)
}

/// Drops the samples that lie far above the lower quartile. Other load only ever adds time, and an
/// operation that sleeps cannot tell when it has.
fn undisturbed(mut samples: Vec<f64>, whole: f64) -> Vec<f64> {
    samples.sort_by(f64::total_cmp);
    let usual = samples.get(samples.len() / 4).copied().unwrap_or(0.0);
    samples.retain(|it| it - usual <= BASKET_SPREAD.0 * (whole + usual).abs());
    samples
}
