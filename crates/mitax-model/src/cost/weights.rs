//! Finds how much each of the basket's operations matters to some work, by finite differences.

use std::collections::BTreeMap;

use crate::counting::Measurements;
use crate::mechanism::{Events, Operation};
use crate::pricing::BasketPrices;

const STEP: f64 = 1e-3;

/// Returns each operation's weight: the work's slowdown is about the weighted sum of theirs. The
/// null syscall is a part of the others, so its weight can be negative.
pub fn by_operation(measured: &Measurements, mix: &Events) -> BTreeMap<Operation, f64> {
    let mut in_kernel: Vec<_> = measured.basket.keys().copied().collect();
    in_kernel.retain(|it| it.enters_the_kernel());
    let weight = |slowed: &[Operation]| {
        let mut there = measured.basket.clone();
        for (_, round) in there.iter_mut().filter(|(it, _)| slowed.contains(it)) {
            round.seconds = round.seconds * (1.0 + STEP);
        }
        let added = BasketPrices::between_boots(measured, there)?.added_to(mix)?;
        Some(-added.value / STEP)
    };
    let each = in_kernel
        .iter()
        .filter_map(|&it| Some((it, weight(&[it])?)));
    let mut weights: BTreeMap<_, _> = each.collect();
    // Calls with no similar operation follow the median one, which no single operation moves.
    let rest = weight(&in_kernel).unwrap_or(0.0) - weights.values().sum::<f64>();
    for weight in weights.values_mut() {
        *weight += rest / in_kernel.len() as f64;
    }
    weights
}
