//! Times loops on a busy machine, as the median of many short, interleaved batches.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::black_box;
use std::ops::Range;
use std::time::{Duration, Instant};

use mitax_model::stats::{Estimate, Seconds, median, quartiles};

use super::own_time::OwnTime;
use crate::calibration::protocol::Effort;
use crate::sources::clocks::monotonic_seconds;

/// A loop that runs an operation so many times, and returns the seconds that it took.
pub type TimedLoop<'a> = Box<dyn FnMut(u32) -> f64 + 'a>;

/// A batch is long beside a clock read, and short beside a time slice or a tick.
const BATCH_SECONDS: f64 = 100e-6;
const BURST_SECONDS: f64 = 6e-6;
const MIN_ROUNDS: usize = 15;
/// Timing stops once the median's interval is under this share of a batch.
const TARGET_PRECISION: f64 = 0.000_5;
/// A round that takes this many times as long as a quick one has had other tasks' work in it.
const MAX_OVER_QUICK: f64 = 1.5;
/// On a busy CPU, timing may last this many times as long as on an idle one.
pub const MAX_STRETCH: f64 = 8.0;
const SINGLE_TIMINGS: usize = 200;

pub fn timed(run: impl FnOnce()) -> f64 {
    let start = Instant::now();
    run();
    start.elapsed().as_secs_f64()
}

pub fn repeating<'a>(mut operation: impl FnMut() + 'a) -> TimedLoop<'a> {
    Box::new(move |count| timed(|| (0..count).for_each(|_| operation())))
}

/// Builds a loop for an operation that sleeps, and so lets other tasks into nearly every batch on a
/// busy CPU. Each operation is timed by itself, and the fastest stands for the whole batch.
pub fn interruptible<'a>(mut operation: impl FnMut() + 'a) -> TimedLoop<'a> {
    Box::new(move |count| {
        let clock = timed(|| ()).min(timed(|| ()));
        let singles = (0..count).map(|_| timed(&mut operation));
        singles
            .reduce(f64::min)
            .map_or(0.0, |each| (each - clock).max(0.0) * f64::from(count))
    })
}

/// Returns the median and quartiles of the faster half, since other load only ever adds time.
pub fn undisturbed(mut timings: Vec<f64>) -> Option<Estimate<Seconds>> {
    timings.sort_by(f64::total_cmp);
    timings.truncate(timings.len().div_ceil(2));
    quartiles(timings)
}

/// Returns how many operations make a batch.
pub fn usual_batch(work: &mut TimedLoop) -> u32 {
    batch_size(work, BATCH_SECONDS)
}

pub fn each(work: &mut TimedLoop, effort: Effort) -> Estimate<Seconds> {
    let count = usual_batch(work);
    rounds(count, effort, || [work(count), 0.0])
}

/// Returns how much longer one operation of `with` takes than one of `without`.
pub fn extra(with: &mut TimedLoop, without: &mut TimedLoop, effort: Effort) -> Estimate<Seconds> {
    let count = usual_batch(with);
    without(count);
    let mut with_first = false;
    rounds(count, effort, || {
        // Whichever goes second finds the caches as the other left them.
        with_first = !with_first;
        if with_first {
            [with(count), without(count)]
        } else {
            let first = without(count);
            [with(count), first]
        }
    })
}

/// Returns the median difference between the two batches of a round, for one operation.
fn rounds(count: u32, effort: Effort, mut round: impl FnMut() -> [f64; 2]) -> Estimate<Seconds> {
    let allowed = Duration::from_millis(match effort {
        Effort::Full => 20,
        Effort::Brief => 4,
    });
    let (start, mut timings) = (Instant::now(), Vec::new());
    loop {
        timings.extend((0..MIN_ROUNDS).map(|_| round()));
        let differences = uninterrupted_differences(&mut timings);
        let are_enough = differences.len() >= MIN_ROUNDS;
        let batch: Estimate<Seconds> = median(differences).expect("the quick rounds are kept");
        let is_precise = batch.upper - batch.lower < TARGET_PRECISION * BATCH_SECONDS;
        let spent = start.elapsed().div_duration_f64(allowed);
        if (are_enough && (is_precise || spent > 1.0)) || spent > MAX_STRETCH {
            return batch * f64::from(count).recip();
        }
    }
}

/// Leaves out the rounds that other tasks interrupted. The median itself would survive those, but
/// its bounds would reach a whole time slice.
fn uninterrupted_differences(timings: &mut [[f64; 2]]) -> Vec<f64> {
    let length = |[with, without]: &[f64; 2]| with + without;
    timings.sort_by(|a, b| length(a).total_cmp(&length(b)));
    // The very quickest may be a fluke, so this is the first decile.
    let limit = MAX_OVER_QUICK * length(&timings[timings.len() / 10]);
    let kept = timings.iter().take_while(|round| length(round) <= limit);
    kept.map(|[with, without]| with - without).collect()
}

fn batch_size(work: &mut TimedLoop, seconds: f64) -> u32 {
    let mut count = 1;
    // The faster of two, since either may have been preempted or cold.
    while work(count).min(work(count)) < seconds * 0.75 && count < 1 << 24 {
        count *= 2;
    }
    count
}

/// Returns the share of the time that went to the work. The rest is a pause of random length every
/// few microseconds, without which a steady loop keeps step with the sampler.
pub fn run_loop(work: &mut TimedLoop, seconds: f64) -> f64 {
    let mut own = OwnTime::start();
    let count = batch_size(work, BURST_SECONDS);
    let mut worked = own.lap(BATCH_SECONDS).unwrap_or(0.0);
    loop {
        let burst = work(count);
        (0..fastrand::u32(..256)).for_each(|step| _ = black_box(step));
        if own.lap(BATCH_SECONDS).is_some() {
            worked += burst;
        }
        if own.seconds > 0.0 && own.has_run(seconds) {
            return worked / own.seconds;
        }
    }
}

/// Times operations one at a time, less the clock's own time.
pub fn one_at_a_time(work: &mut TimedLoop) -> Vec<f64> {
    let clock = (0..SINGLE_TIMINGS)
        .map(|_| work(0))
        .fold(f64::INFINITY, f64::min);
    (0..SINGLE_TIMINGS)
        .map(|_| (work(1) - clock).max(0.0))
        .collect()
}

/// Returns the longest gaps between clock readings, which are interrupts, on the probes' clock.
pub fn longest_gaps(seconds: f64, count: usize) -> Vec<Range<f64>> {
    let (origin, origin_seconds) = (Instant::now(), monotonic_seconds().0);
    let mut longest = BinaryHeap::from(vec![Reverse((Duration::ZERO, origin)); count]);
    let mut own = OwnTime::start();
    let mut shortest_seconds = 0.0;
    while !own.has_run(seconds) {
        let start = own.lap_start;
        if let Some(gap) = own
            .lap(shortest_seconds)
            .filter(|&gap| gap > shortest_seconds)
        {
            longest.push(Reverse((Duration::from_secs_f64(gap), start)));
            longest.pop();
            shortest_seconds = longest
                .peek()
                .map_or(0.0, |Reverse((gap, _))| gap.as_secs_f64());
        }
    }
    let range = |Reverse((gap, start)): Reverse<(Duration, Instant)>| {
        let start = origin_seconds + (start - origin).as_secs_f64();
        start..start + gap.as_secs_f64()
    };
    longest.into_iter().map(range).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timings_are_undisturbed_though_most_were_delayed() {
        let timing = |turn: u32| {
            if turn % 5 < 3 {
                f64::from(turn + 9)
            } else {
                2.0
            }
        };
        let found = undisturbed((0..40).map(timing).collect());
        assert_eq!(found, Some(Estimate::exact(2.0)));
    }

    #[test]
    fn preempted_batches_move_neither_a_difference_nor_its_bounds() {
        let arm = |each: f64, seed| -> TimedLoop {
            let mut random = fastrand::Rng::with_seed(seed);
            Box::new(move |count| {
                // The time that is allowed must run out after a few rounds, as it really does.
                std::thread::sleep(Duration::from_micros(150));
                f64::from(count) * each + if random.u8(..10) < 4 { 0.004 } else { 0.0 }
            })
        };
        for seed in 0..10 {
            let [mut with, mut without] = [arm(130e-9, seed), arm(100e-9, seed + 100)];
            let found = extra(&mut with, &mut without, Effort::Brief);
            for seconds in [found.lower, found.value, found.upper] {
                assert!((seconds - 30e-9).abs() < 1e-12, "{seed}: {found:?}");
            }
        }
    }
}
