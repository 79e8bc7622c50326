//! Watches closely while the work is new or changing, and calmly while its mix holds.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use mitax_model::counting::Samples;
use mitax_model::stats::{Count, Ratio, Seconds};

const AFTER_START_SECONDS: Seconds = Seconds(120.0);
/// About one block of windows.
const AFTER_CHANGE_SECONDS: Seconds = Seconds(30.0);
/// The calm sampler is sized for the load, so this much more of it counts as a change.
const SURGE: f64 = 2.0;
/// A service that takes less is no reason for more windows.
pub const NOTABLE_SHARE_OF_A_CPU: f64 = 0.02;
/// One interval has too few of a light service's samples to show a shift, so they are pooled up to
/// either of these.
const POOLED_SAMPLES: Count = Count(50.0);
const POOLED_SECONDS: Seconds = Seconds(15.0);

/// One service's samples since its mix last changed.
#[derive(Default)]
struct Mix {
    usual: Samples,
    /// Those of each interval that is too recent to be usual, with its length. The newest is first.
    recent: VecDeque<(Samples, Seconds)>,
}

impl Mix {
    /// The shift may have come in any of the recent intervals, and earlier ones would dilute it.
    fn shifts_with(&mut self, lately: &Samples, interval: Seconds) -> bool {
        if self.recent.is_empty() && lately.count() == Count::ZERO {
            return false;
        }
        self.recent.push_front((*lately, interval));
        let (mut pool, mut seconds) = (Samples::default(), Seconds::ZERO);
        for (index, &(samples, length)) in self.recent.iter().enumerate() {
            (pool, seconds) = (pool + samples, seconds + length);
            let is_notable = pool.seconds() >= seconds * NOTABLE_SHARE_OF_A_CPU;
            if is_notable && pool.has_another_mix_than(&self.usual) {
                self.usual = *lately;
                self.recent.clear();
                return true;
            }
            if pool.count() >= POOLED_SAMPLES || seconds >= POOLED_SECONDS {
                for (samples, _) in self.recent.drain(index..) {
                    self.usual = self.usual + samples;
                }
                if pool.count() == Count::ZERO {
                    self.recent = VecDeque::new();
                }
                break;
            }
        }
        false
    }
}

#[derive(Default)]
pub struct Vigilance {
    mixes: BTreeMap<String, Mix>,
    reviewed_at: Seconds,
    /// The lowest since the last change.
    utilisation: Ratio,
    calm_from: Seconds,
    pub is_calm: bool,
    /// The services whose mix has shifted since they were last taken.
    pub shifted: BTreeSet<String>,
}

impl Vigilance {
    pub fn starting_at(now: Seconds) -> Self {
        Self {
            calm_from: now + AFTER_START_SECONDS,
            reviewed_at: now,
            ..Self::default()
        }
    }

    /// Takes one interval's samples.
    pub fn review(&mut self, lately: &BTreeMap<String, Samples>, utilisation: Ratio, now: Seconds) {
        let mut has_changed = utilisation > self.utilisation * SURGE;
        let interval = now - std::mem::replace(&mut self.reviewed_at, now);
        for name in lately.keys() {
            if !self.mixes.contains_key(name) {
                self.mixes.insert(name.clone(), Mix::default());
            }
        }
        for (name, mix) in &mut self.mixes {
            if mix.shifts_with(lately.get(name).unwrap_or(&Samples::default()), interval) {
                has_changed = true;
                self.shifted.insert(name.clone());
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

    /// A service that has only paused keeps its mix, since it may come back with another.
    pub fn keep_only(&mut self, is_live: impl Fn(&str) -> bool) {
        self.mixes.retain(|name, _| is_live(name));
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
                &[("/a".into(), samples)].into(),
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
                &(0..200).map(service).collect(),
                Ratio(0.0),
                Seconds(time.into()),
            );
            assert!(vigilance.is_calm, "after {time} intervals");
        }
    }

    #[test]
    fn calm_lasts_when_a_part_of_the_work_comes_to_be_sampled_less() {
        let mut vigilance = Vigilance::default();
        for time in (5..300).step_by(5) {
            let (mut samples, in_kernel) = (Samples::default(), if time < 100 { 100 } else { 15 });
            samples.record(Region::User, Count(100.0), Seconds(1.0));
            samples.record(Region::Kernel, Count(in_kernel.into()), Seconds(1.0));
            let lately = [("/a".into(), samples)].into();
            vigilance.review(&lately, Ratio(0.0), Seconds(time.into()));
            assert!(vigilance.is_calm, "after {time} s");
        }
    }

    /// When calm ends, for a service that has one sample in two of three seconds and makes other
    /// calls from `change` on.
    fn end_of_calm(change: u32, sample_seconds: f64) -> Option<u32> {
        let mut vigilance = Vigilance::default();
        (1..change + 60).find(|&time| {
            let mut samples = Samples::default();
            let call = if time < change {
                Call::Lookup
            } else {
                Call::Socket
            };
            samples.record_in(Region::Kernel, call, Seconds(sample_seconds));
            let lately = (time % 3 > 0).then(|| ("/a".to_owned(), samples));
            vigilance.review(
                &lately.into_iter().collect(),
                Ratio(0.0),
                Seconds(time.into()),
            );
            !vigilance.is_calm
        })
    }

    #[test]
    fn a_shift_shows_although_no_one_interval_has_the_samples_for_it() {
        for change in 200..215 {
            let delay = end_of_calm(change, 0.15).map(|time| time - change);
            assert!(delay.is_some_and(|it| it <= 10), "{delay:?} after {change}");
        }
    }

    #[test]
    fn a_shift_in_a_service_that_hardly_runs_leaves_it_calm() {
        assert_eq!(end_of_calm(200, 0.01), None);
    }

    fn all_in(call: Call) -> BTreeMap<String, Samples> {
        let mut samples = Samples::default();
        (0..100).for_each(|_| samples.record_in(Region::Kernel, call, Seconds(0.01)));
        [("/a".into(), samples)].into()
    }

    #[test]
    fn a_shift_is_remembered_before_calm_too_and_more_of_the_same_work_is_none() {
        let mut vigilance = Vigilance::starting_at(Seconds::ZERO);
        let work = [
            (Call::Lookup, 0.2),
            (Call::Lookup, 0.9),
            (Call::Socket, 0.9),
            (Call::Socket, 0.9),
        ];
        let review = |((call, utilisation), time): (_, u32)| {
            vigilance.review(&all_in(call), Ratio(utilisation), Seconds(time.into()));
            vigilance.shifted.contains("/a")
        };
        let found: Vec<_> = work.into_iter().zip(1..).map(review).collect();
        assert_eq!(found, [false, false, true, true]);
    }

    #[test]
    fn a_mix_is_remembered_through_a_pause_until_its_service_has_gone() {
        for is_live in [true, false] {
            let mut vigilance = Vigilance::default();
            vigilance.review(&all_in(Call::Lookup), Ratio(0.0), Seconds(5.0));
            for time in (10..=100).step_by(5) {
                vigilance.review(&BTreeMap::new(), Ratio(0.0), Seconds(time.into()));
            }
            vigilance.keep_only(|_| is_live);
            vigilance.review(&all_in(Call::Socket), Ratio(0.0), Seconds(105.0));
            assert_eq!(vigilance.is_calm, !is_live);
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
