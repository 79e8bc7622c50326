//! Watches closely while the work is new or changing, and calmly while its mix holds.

use std::collections::BTreeMap;

use mitax_model::counting::Samples;
use mitax_model::stats::{Ratio, Seconds};

const AFTER_START_SECONDS: Seconds = Seconds(120.0);
/// About one block of windows.
const AFTER_CHANGE_SECONDS: Seconds = Seconds(30.0);
/// The calm sampler is sized for the load, so this much more of it counts as a change.
const SURGE: f64 = 2.0;

#[derive(Default)]
pub struct Vigilance {
    /// Each service's, since its mix last changed. One that pauses for an interval starts afresh.
    usual: BTreeMap<String, Samples>,
    /// The lowest since the last change.
    utilisation: Ratio,
    calm_from: Seconds,
    pub is_calm: bool,
}

impl Vigilance {
    pub fn starting_at(now: Seconds) -> Self {
        Self {
            calm_from: now + AFTER_START_SECONDS,
            ..Self::default()
        }
    }

    /// Takes one interval's samples.
    pub fn review(&mut self, lately: BTreeMap<String, Samples>, utilisation: Ratio, now: Seconds) {
        let mut has_changed = utilisation > self.utilisation * SURGE;
        let mut earlier = std::mem::replace(&mut self.usual, lately);
        for (name, samples) in &mut self.usual {
            match earlier.remove(name) {
                Some(usual) if samples.has_another_mix_than(&usual) => has_changed = true,
                Some(usual) => *samples = *samples + usual,
                None => {}
            }
        }
        if has_changed {
            self.calm_from = self.calm_from.max(now + AFTER_CHANGE_SECONDS);
        }
        self.utilisation = if has_changed {
            utilisation
        } else {
            utilisation.min(self.utilisation)
        };
        self.is_calm = now >= self.calm_from;
    }
}

#[cfg(test)]
mod tests {
    use mitax_model::counting::Region;
    use mitax_model::mechanism::Call;

    use super::*;

    /// Ten minutes in intervals of 5 s. Gives the times at which calm began or ended.
    fn switches(work: impl Fn(u32) -> (Call, f64, f64)) -> Vec<u32> {
        let (mut vigilance, mut random) = (
            Vigilance::starting_at(Seconds::ZERO),
            fastrand::Rng::with_seed(1),
        );
        let review = |&time: &u32| {
            let ((call, kernel_share, utilisation), mut samples) = (work(time), Samples::default());
            for _ in 0..200 {
                let region = if random.f64() < kernel_share {
                    Region::Kernel
                } else {
                    Region::User
                };
                samples.record_in(region, call, Seconds(0.025));
            }
            let was_calm = vigilance.is_calm;
            vigilance.review(
                [("/a".into(), samples)].into(),
                Ratio(utilisation),
                Seconds(time.into()),
            );
            was_calm != vigilance.is_calm
        };
        (5..600).step_by(5).filter(review).collect()
    }

    #[test]
    fn calm_lasts_through_chance_and_less_load() {
        assert_eq!(
            switches(|time| (Call::Socket, 0.5, if time < 300 { 1.0 } else { 0.2 })),
            [120]
        );
    }

    #[test]
    fn calm_lasts_among_200_services_with_a_few_samples_each() {
        let (mut vigilance, mut random) = (Vigilance::default(), fastrand::Rng::with_seed(2));
        let calls: Vec<_> = Call::all().collect();
        for time in 0..120 {
            let service = |number: u32| {
                let mut samples = Samples::default();
                for _ in 0..random.u8(3..10) {
                    let region = if random.u8(..3) == 0 {
                        Region::Kernel
                    } else {
                        Region::User
                    };
                    samples.record_in(region, calls[random.usize(..calls.len())], Seconds(0.025));
                }
                (number.to_string(), samples)
            };
            vigilance.review(
                (0..200).map(service).collect(),
                Ratio(0.0),
                Seconds(time.into()),
            );
            assert!(vigilance.is_calm, "after {time} intervals");
        }
    }

    #[test]
    fn other_calls_more_kernel_time_or_a_surge_end_it_at_once_for_a_while() {
        for changed in [
            (Call::Lookup, 0.3, 0.3),
            (Call::Socket, 0.6, 0.3),
            (Call::Socket, 0.3, 0.9),
        ] {
            let work = |time| {
                if time < 300 {
                    (Call::Socket, 0.3, 0.3)
                } else {
                    changed
                }
            };
            assert_eq!(switches(work), [120, 300, 330], "{changed:?}");
        }
    }
}
