//! Tunes the sampler's clock on each CPU. A busy CPU keeps a steady rate, and an idle one gets
//! less.

use std::collections::BTreeMap;

use mitax_model::stats::Seconds;
use tracing::warn;

use crate::sources::clocks::{monotonic_seconds, seconds};
use crate::sources::instruments::Instruments;
use crate::sources::probes::{PerfEvent, jittered_nanoseconds};

/// A CPU is idle while less than this share of its last few seconds was work.
const IDLE_SHARE: f64 = 0.02;
const LOAD_TIME_CONSTANT: Seconds = Seconds(5.0);
const IDLE_SLOWDOWN: f64 = 6.0;
/// Setting a clock interrupts its CPU, so a period stays until it is this many times off.
const PERIOD_TOLERANCE: f64 = 1.25;
/// A period is drawn again after this many ticks, since any one period may alias with a loop.
const TICKS_PER_PERIOD: u32 = 500;
/// A CPU that goes offline loses its clock for good. That is assumed once this many ticks are
/// missed.
const SILENT_TICKS: f64 = 10.0;
/// The clocks start at this period, and are set before they first tick.
const FIRST_PERIOD_NS: u64 = 1_000_000_000;

#[derive(Default)]
pub struct Sampler {
    clocks: BTreeMap<u32, Clock>,
}

struct Clock {
    event: PerfEvent,
    /// The period that was asked for, and the jittered one that was set.
    wanted: Seconds,
    period: Seconds,
    ticks: u32,
    heard_at: Seconds,
    load: f64,
}

impl Sampler {
    /// Gives a clock to each watched CPU that has none. Call [`Self::tune`] next.
    pub fn cover(&mut self, instruments: &mut Instruments) {
        let now = monotonic_seconds();
        let mut cpus = instruments.cpus.watched().unwrap_or_default();
        self.clocks.retain(|cpu, clock| {
            let is_silent = now - clock.heard_at > clock.period * SILENT_TICKS;
            if is_silent && cpus.contains(cpu) {
                warn!(
                    cpu,
                    "a CPU went unsampled, as after hotplug: sampling it anew"
                );
            }
            !is_silent && cpus.contains(cpu)
        });
        cpus.retain(|cpu| !self.clocks.contains_key(cpu));
        let probes = instruments.probes.as_mut().filter(|_| !cpus.is_empty());
        let events = probes.and_then(|it| it.sample_cpus(&cpus, FIRST_PERIOD_NS));
        let clock = |event| Clock {
            event,
            wanted: Seconds::ZERO,
            period: seconds(FIRST_PERIOD_NS),
            ticks: 0,
            heard_at: now,
            load: 2.0 * IDLE_SHARE,
        };
        let clocks = events.into_iter().flatten().map(clock);
        self.clocks.extend(cpus.into_iter().zip(clocks));
    }

    /// Sets each clock's period. Collect the samples first, since each is weighted by the present
    /// period. `period_for` is told how many busy CPUs would give as many samples as all of them.
    pub fn tune(&mut self, period_for: impl Fn(f64) -> Seconds) {
        let rates = self.clocks.values().map(|clock| clock.slowdown().recip());
        let period = period_for(rates.sum::<f64>().max(1.0));
        for clock in self.clocks.values_mut() {
            let wanted = period * clock.slowdown();
            let is_near = (wanted / clock.wanted).ln().abs() < PERIOD_TOLERANCE.ln();
            let nanoseconds = jittered_nanoseconds(wanted);
            if (!is_near || clock.ticks > TICKS_PER_PERIOD)
                && clock.event.set_period(nanoseconds).is_ok()
            {
                (clock.wanted, clock.period, clock.ticks) = (wanted, seconds(nanoseconds), 0);
                clock.heard_at = monotonic_seconds();
            }
        }
    }

    /// Notes one tick of a CPU's clock, and returns the time that it stands for.
    pub fn weigh(&mut self, cpu: u32, is_work: bool, now: Seconds) -> Seconds {
        let Some(clock) = self.clocks.get_mut(&cpu) else {
            return Seconds::ZERO;
        };
        (clock.ticks, clock.heard_at) = (clock.ticks + 1, now);
        clock.load +=
            (f64::from(is_work) - clock.load) * (clock.period / LOAD_TIME_CONSTANT).min(1.0);
        // The next change of period will cut off half of one, on average.
        clock.period * if clock.ticks == 1 { 1.5 } else { 1.0 }
    }

    /// Returns the share of all the samples that the busiest CPU gets.
    pub fn busiest_share(&self) -> f64 {
        let rates = || self.clocks.values().map(|clock| clock.period.0.recip());
        rates().fold(0.0, f64::max) / rates().sum::<f64>().max(f64::EPSILON)
    }
}

impl Clock {
    fn slowdown(&self) -> f64 {
        if self.load < IDLE_SHARE {
            IDLE_SLOWDOWN
        } else {
            1.0
        }
    }
}
