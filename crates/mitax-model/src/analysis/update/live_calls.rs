//! Cross-checks the basket with what a service's own calls took on the two boots. Traffic moves
//! this too, so it only confirms the basket or casts doubt on it.

use serde::{Deserialize, Serialize};

use crate::assumptions::LIVE_CALL;
use crate::cost::{Pair, Rise, Workload};
use crate::mechanism::{Call, Event, Events};
use crate::stats::{Count, Estimate, Ratio, Seconds, poisson};

/// A kind of call is checked if it took at least this share of the service's CPU time on the
/// baseline.
const MIN_SHARE: f64 = 0.05;
/// The history keeps no count of samples, so the error is that of a sampler as slow as this.
const SAMPLES_PER_SECOND: f64 = 10.0;
const MIN_SAMPLES: f64 = 25.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LiveCall {
    pub name: Call,
    /// The CPU time of one call, without entering and leaving the kernel.
    pub before_seconds: Seconds,
    pub after_seconds: Seconds,
    /// The extra time as a share of the old, at one CPU speed.
    pub ratio: Rise,
    /// The rise that the basket predicts.
    pub expected: Rise,
    pub disagrees: bool,
}

struct ServiceCalls {
    mix: Events,
    cpu_seconds: f64,
    pace: f64,
}

impl ServiceCalls {
    fn new(boot: &Workload, service: &str) -> Option<Self> {
        let work = boot.services.get(service)?;
        Some(Self {
            mix: work.mix()?,
            cpu_seconds: work.bill.cpu_seconds.0,
            pace: boot.machine.baskets.pace(),
        })
    }

    fn each(&self, call: Call) -> Option<Estimate<Seconds>> {
        let (seconds, count) = call.seconds_and_count(&self.mix);
        let samples = seconds * self.cpu_seconds * SAMPLES_PER_SECOND;
        let time = || (poisson(Count(samples)) * (seconds / count / samples)).retyped();
        (samples >= MIN_SAMPLES && count > 0.0).then(time)
    }
}

pub fn compare(service: &str, pair: &Pair, boots: [&Workload; 2]) -> Vec<LiveCall> {
    let [Some(old), Some(new)] = boots.map(|it| ServiceCalls::new(it, service)) else {
        return Vec::new();
    };
    let live_call = |call: Call| {
        let (seconds, _) = call.seconds_and_count(&old.mix);
        let (before, after) = (old.each(call)?, new.each(call)?);
        let times: Estimate<Ratio> = (after * (old.pace / new.pace)).over(before)?;
        let ratio = (times * LIVE_CALL).change_from(Estimate::exact(1.0));
        let expected = call.parts().map(|part| {
            let weight = Event::CallSecond(part).value_in(&old.mix) / seconds;
            Some(pair.rise_in(part, &old.mix)? * weight)
        });
        let expected = expected.sum::<Option<Rise>>()?;
        (seconds >= MIN_SHARE).then_some(LiveCall {
            name: call,
            before_seconds: Seconds(before.value),
            after_seconds: Seconds(after.value),
            ratio,
            expected,
            disagrees: ratio.lower > expected.upper || ratio.upper < expected.lower,
        })
    };
    // `Call::Other` has the kernel's own threads in its time, and they make no calls.
    let calls = Call::counted().filter(|&call| call != Call::Other);
    calls.filter_map(live_call).collect()
}
