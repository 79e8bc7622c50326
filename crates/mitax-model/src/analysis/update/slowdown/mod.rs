//! How much more CPU time the baseline's work needs on the new boot, whatever the cause.

mod causes;
mod mix;
mod sides;
mod user_code;
mod weights;
mod witness;

use serde::{Deserialize, Serialize};
use strum::Display;

pub use self::causes::Causes;
use self::mix::mix_of;
use self::sides::{Measured, Sides};
pub use self::weights::operation_weights;
pub use self::witness::LiveCall;
use super::amounts::main_services;
use super::repricing::Repricing;
use super::{Effect, MINIMUM_EFFECT, Rise};
use crate::analysis::history::{Entry, Workload};
use crate::mechanism::Operation;
use crate::stats::{Count, Estimate, Seconds, Signed};

/// A boot that has run so long gets a verdict on the baskets that it has.
const LONGEST_MEASURING: Seconds = Seconds(210.0);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Speed {
    #[default]
    Measuring,
    Unchanged,
    Slower,
    Faster,
}

/// Why two boots' speeds cannot be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lack {
    BaselineBasket,
    /// The sampled time in each kind of call, or the count of syscalls.
    BaselineMix,
    Basket,
    /// Only one side timed its baskets under a seccomp filter.
    SameSandbox,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Slowdown {
    pub state: Speed,
    /// The extra CPU time over the old. This and the rest wait for the end of measuring.
    pub ratio: Option<Rise>,
    /// The same in CPUs, at the baseline's load.
    pub cpus: Option<Estimate<Signed<Count>>>,
    pub causes: Option<Causes>,
    /// Those that have moved. The first matters most to this host's work.
    pub operations: Vec<OperationChange>,
    /// The main ones. The first pays most.
    pub services: Vec<ServiceSlowdown>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OperationChange {
    pub name: Operation,
    /// Its extra time over the old.
    pub ratio: Rise,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServiceSlowdown {
    pub name: String,
    pub state: Speed,
    pub ratio: Rise,
    /// Its main kinds of call, where it has made enough of them on both boots.
    pub calls: Vec<LiveCall>,
}

impl Slowdown {
    /// `effect` is between the same two entries.
    pub(crate) fn between(
        before: &Entry,
        after: &Entry,
        effect: Option<&Effect>,
    ) -> Result<Self, Lack> {
        before.baskets.0.first().ok_or(Lack::BaselineBasket)?;
        let total = before.total();
        let old = before.workload();
        let mix = mix_of(before, &old).ok_or(Lack::BaselineMix)?;
        let is_young = after.seconds_since_start < LONGEST_MEASURING;
        if is_young && !(after.baskets.are_enough() && after.is_measured()) {
            return Ok(Self::default());
        }
        let sides = Sides::of(before, after)?;
        let beyond = Repricing::new(before, after).beyond_the_basket();
        let today = after.total().workload();
        let measure = |old: &Workload, today: &Workload| {
            let mix = mix_of(before, old)?;
            let in_kernel = sides.in_kernel(&mix)?;
            let (in_user_code, beyond) = (
                user_code::rises(&sides, &mix, today),
                beyond.of(old, Some(today)).rise(),
            );
            let parts = in_user_code.iter().map(|it| it.1).chain([beyond]);
            let whole = Measured {
                rise: parts.fold(in_kernel.rise, Rise::plus_independent),
                chance: in_kernel.chance + beyond.margins().below.min(beyond.value.abs()),
            };
            Some((whole, in_user_code))
        };
        let (host, in_user_code) = measure(&old, &today).ok_or(Lack::BaselineMix)?;

        let service = |(name, old): (&String, &Workload)| {
            // A container comes back under a new name, so the host's shares stand in for its own.
            let since = after.services.get(name);
            let (whole, _) = measure(old, since.unwrap_or(&today))?;
            let slowdown = ServiceSlowdown {
                name: name.clone(),
                state: whole.speed(),
                ratio: whole.rise,
                calls: witness::of(&sides, [(before, Some(old)), (after, since)]),
            };
            Some((whole.rise.value * old.cpu_seconds.0, slowdown))
        };
        let weights = weights::of(&sides.old, &mix);
        let operation = |(name, ratio): (Operation, Rise)| {
            let weight = weights.get(&name).map_or(0.0, |weight| weight.max(0.0));
            let toward = weight * ratio.value * host.rise.value.signum();
            (toward, OperationChange { name, ratio })
        };
        Ok(Self {
            state: host.speed(),
            ratio: Some(host.rise),
            cpus: Some((host.rise * total.bill.busy_cpus()).retyped()),
            causes: effect.map(|it| Causes::of(host.rise, &in_user_code, it, [before, after])),
            operations: ranked(sides.moved_operations().map(operation)),
            services: ranked(main_services(before).filter_map(service)),
        })
    }

    /// The services that are significantly slower. The first pays most.
    pub fn payers(&self) -> impl Iterator<Item = &ServiceSlowdown> {
        self.services.iter().filter(|it| it.state == Speed::Slower)
    }
}

impl Measured {
    fn speed(self) -> Speed {
        Speed::of(self.rise, self.chance)
    }
}

impl Speed {
    /// `chance` is what noise alone would hardly ever give.
    pub(crate) fn of(rise: Rise, chance: f64) -> Self {
        let least = chance.max(MINIMUM_EFFECT.0);
        match rise.value {
            value if value >= least => Self::Slower,
            value if value <= -least => Self::Faster,
            _ => Self::Unchanged,
        }
    }
}

/// The highest score first.
fn ranked<Item>(scored: impl Iterator<Item = (f64, Item)>) -> Vec<Item> {
    let mut scored: Vec<_> = scored.collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, item)| item).collect()
}
