//! Keeps the baskets that were timed on one machine.
//!
//! A busy hyperthread on the same core slows the kernel's operations by up to half, and each by
//! another amount. The yardsticks show this contention, so the baskets that had a core to
//! themselves are kept longest, and compared where there are enough.

use super::significance::mean;
use crate::assumptions::UNCONTENDED_TOLERANCE;
use crate::counting::{Basket, Round, TimedBasket};
use crate::mechanism::Operation;
use crate::stats::{Count, Estimate, Seconds, median};

const MAX_BASKETS: usize = 16;
/// More uncontended baskets than this would hardly narrow a comparison.
pub const ENOUGH_UNCONTENDED: usize = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Baskets(pub Vec<TimedBasket>);

impl Baskets {
    /// Adds a basket, and returns whether it was new.
    pub(crate) fn add(&mut self, basket: &TimedBasket) -> bool {
        let mut basket = basket.clone();
        // The spread between baskets says more than that within one.
        for round in basket.rounds.values_mut() {
            round.seconds = Estimate::exact(round.seconds.value);
        }
        if basket.contention().is_none() || self.0.contains(&basket) {
            return false;
        }
        // Baskets with and without a seccomp filter cannot be compared.
        self.0.retain(|kept| kept.filtered == basket.filtered);
        if self.0.len() >= MAX_BASKETS {
            let least = min_contention(&self.0);
            let was_shared = |kept: &TimedBasket| {
                !was_uncontended(kept, least) && kept.contention() > Some(least)
            };
            let shared = self.0.iter().position(was_shared);
            self.0.remove(shared.unwrap_or(0));
        }
        self.0.push(basket);
        true
    }

    pub fn are_enough(&self) -> bool {
        self.uncontended(min_contention(&self.0)).len() >= ENOUGH_UNCONTENDED
    }

    /// Returns the mean time of the yardsticks, which says how fast the CPU ran, contended or not.
    pub(crate) fn pace(&self) -> f64 {
        let each: Vec<_> = self.0.iter().filter_map(TimedBasket::pace).collect();
        mean(&each)
    }

    /// Whether the baskets were timed under a seccomp filter, or `None` if there are none.
    pub(crate) fn are_filtered(&self) -> Option<bool> {
        Some(self.0.last()?.filtered)
    }

    pub(crate) fn uncontended(&self, min_contention: f64) -> Vec<&TimedBasket> {
        self.0
            .iter()
            .filter(|it| was_uncontended(it, min_contention))
            .collect()
    }

    /// Returns the median of the baskets that had their core to themselves.
    pub fn typical(&self) -> Basket {
        let uncontended = self.uncontended(min_contention(&self.0));
        let pace = uncontended
            .last()
            .and_then(|last| last.pace())
            .unwrap_or(1.0);
        let scaled: Vec<_> = uncontended.iter().map(|it| it.at_pace(pace)).collect();
        median_basket(&scaled)
    }
}

/// Returns the lowest contention that two baskets agree on, if any do, so that one outlier cannot
/// set it.
pub fn min_contention<'a>(baskets: impl IntoIterator<Item = &'a TimedBasket>) -> f64 {
    let mut all = baskets
        .into_iter()
        .filter_map(TimedBasket::contention)
        .collect::<Vec<_>>();
    all.sort_by(f64::total_cmp);
    let agreeing = all.windows(2).find(|pair| is_near(pair[1], pair[0]));
    agreeing
        .unwrap_or(&all)
        .first()
        .copied()
        .unwrap_or(f64::INFINITY)
}

fn was_uncontended(basket: &TimedBasket, min_contention: f64) -> bool {
    basket
        .contention()
        .is_some_and(|it| is_near(it, min_contention))
}

fn is_near(contention: f64, least: f64) -> bool {
    (least..=least * (1.0 + UNCONTENDED_TOLERANCE.0)).contains(&contention)
}

/// Returns a basket of each operation's median.
pub fn median_basket(baskets: &[Basket]) -> Basket {
    let round = |operation| {
        let of = |figure: fn(&Round) -> f64| {
            let rounds = baskets.iter().filter_map(|it| it.get(&operation));
            Some(median::<Seconds>(rounds.map(figure).collect())?.value)
        };
        let round = Round {
            seconds: Estimate::exact(of(|it| it.seconds.value)?),
            page_faults: Count(of(|it| it.page_faults.0)?),
        };
        Some((operation, round))
    };
    Operation::all().filter_map(round).collect()
}
