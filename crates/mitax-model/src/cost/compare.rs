//! Finds how much more CPU time the same work takes on one machine than on another, at one CPU
//! speed.

use serde::{Deserialize, Serialize};

use super::repricing::{Repriced, Repricing};
use super::sides::{Lack, Sides};
use super::{Machine, Rise, Work, user_code, weights};
use crate::mechanism::{Call, Event, Events, Operation};

/// Two machines, prepared for comparing any amount of work.
pub struct Pair<'a> {
    pub(crate) repricing: Repricing<'a>,
    beyond_the_basket: Repricing<'a>,
    sides: Result<Sides, Lack>,
}

pub struct Change {
    /// The mitigations' part, by their prices.
    pub tax: Repriced,
    /// The whole change, by the baskets, whatever its cause.
    pub cpu: Result<CpuChange, Lack>,
}

#[derive(Clone, Copy)]
pub struct CpuChange {
    pub kernel: Rise,
    /// The rises in user code, each with the kind of time that it applies to.
    pub in_user_code: [(Event, Rise); 3],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OperationChange {
    pub name: Operation,
    /// The operation's extra time, as a share of the old.
    pub ratio: Rise,
}

impl CpuChange {
    pub fn user(self) -> Rise {
        Rise::independent_sum(self.in_user_code.map(|(_, rise)| rise))
    }

    pub fn whole(self) -> Rise {
        self.kernel.plus_independent(self.user())
    }
}

impl<'a> Pair<'a> {
    pub fn new(before: &'a Machine, after: &'a Machine) -> Self {
        let repricing = Repricing::new(before, after);
        Self {
            beyond_the_basket: repricing.clone().beyond_the_basket(),
            repricing,
            sides: Sides::new(before, after),
        }
    }

    /// Compares the two machines on `work`, which ran on the first.
    pub fn compare(&self, work: &Work) -> Change {
        Change {
            tax: self.repricing.reprice(work),
            cpu: self.cpu_change(work),
        }
    }

    /// Returns the operations that have moved. The first explains most of `rise` in this work.
    pub fn moved_operations(&self, work: &Work, rise: Rise) -> Vec<OperationChange> {
        let (Ok(sides), Some(mix)) = (&self.sides, work.mix()) else {
            return Vec::new();
        };
        let weights = weights::by_operation(&sides.old, &mix);
        let score = |it: &OperationChange| {
            let weight = weights.get(&it.name).map_or(0.0, |weight| weight.max(0.0));
            weight * it.ratio.value * rise.value.signum()
        };
        let mut moved: Vec<_> = sides
            .moved_operations()
            .map(|(name, ratio)| OperationChange { name, ratio })
            .collect();
        moved.sort_by(|a, b| score(b).total_cmp(&score(a)));
        moved
    }

    /// Returns what the baskets give for the extra time in one kind of call.
    pub(crate) fn rise_in(&self, call: Call, mix: &Events) -> Option<Rise> {
        let added_before = self.sides.as_ref().ok()?.prices.share_of(call, mix);
        Some(Rise::exact(0.0) - added_before.retyped())
    }

    pub(super) fn cpu_change(&self, work: &Work) -> Result<CpuChange, Lack> {
        let (sides, mix) = match (&self.sides, work.mix()) {
            (Ok(sides), Some(mix)) => (sides, mix),
            (Err(lack @ Lack::BaselineBasket), _) | (Err(lack), Some(_)) => return Err(*lack),
            (_, None) => return Err(Lack::BaselineMix),
        };
        let in_basket = sides.in_kernel(&mix).ok_or(Lack::BaselineMix)?;
        let stand_in_error = self.repricing.after.stand_in_error;
        let doubted = |rise: Rise| rise.with_doubt(stand_in_error * rise.value.abs());
        let beyond_the_basket = self.beyond_the_basket.reprice(work).rise();
        let in_user_code = user_code::rises(|it| sides.moved(it).unwrap_or_default(), &mix, work);
        Ok(CpuChange {
            kernel: doubted(in_basket.plus_independent(beyond_the_basket)),
            in_user_code: in_user_code.map(|(time, it)| (time, doubted(it))),
        })
    }
}
