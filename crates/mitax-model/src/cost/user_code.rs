//! Estimates the change in user code from the basket's loops, as after new microcode.

use super::baskets::ENOUGH_UNCONTENDED;
use super::{Machine, Rise, Work};
use crate::assumptions::{BEYOND_USER_LOOPS, USER_LOOP_MODES};
use crate::mechanism::{Event, Events, Mechanism, Operation, Policy};
use crate::stats::reaching;

pub const USER_LOOPS: [Operation; 2] = [Operation::Interpreter, Operation::StoreAndLoad];

/// Returns the rise in each kind of user time, given how far each loop has `moved`. So much time
/// rests on the loops that they count only once they have moved significantly.
pub fn rises(moved: impl Fn(Operation) -> Rise, mix: &Events, work: &Work) -> [(Event, Rise); 3] {
    let loops = USER_LOOPS.map(&moved);
    let (middle, size) = (loops[0].value.midpoint(loops[1].value), BEYOND_USER_LOOPS);
    let reach = [size.lower, size.upper].map(|times| Rise::exact(middle * times));
    let user_share = (1.0 - Event::KernelSecond.value_in(mix)).max(0.0);
    let on_instruction = |operation, event| {
        let change = moved(operation);
        // These are sampled only while microcode slows them, which it may not have done before.
        let since = || work.later_share(event, Event::CpuSecond);
        let share = mix
            .get(&event)
            .map(|it| it.value)
            .or_else(|| Some(since()? / (1.0 + change.value)));
        let share = share.filter(|share| share.is_finite()).unwrap_or(0.0);
        (event, change * share)
    };
    let in_any_code = reaching(middle * size.value, reach) * user_share;
    [
        (Event::UserSecond, in_any_code),
        on_instruction(Operation::Gather, Event::GatherSecond),
        on_instruction(Operation::RandomNumber, Event::RandomNumberSecond),
    ]
}

/// Returns the range of a loop's timings. It settles at one of a few speeds, for several baskets.
pub fn distance_between_modes(samples: &[f64]) -> f64 {
    let most = |sign: f64| samples.iter().map(|it| it * sign).fold(f64::MIN, f64::max);
    let seen = most(1.0) + most(-1.0);
    if samples.len() < ENOUGH_UNCONTENDED {
        seen.max(USER_LOOP_MODES.0)
    } else {
        seen
    }
}

/// Returns the mechanisms that mitax's own filter turned on for its loops, but not for other
/// programs.
pub fn forced_by_seccomp(machine: &Machine) -> Vec<Mechanism> {
    let mitigations = &machine.host.mitigations;
    mitigations.names_where(|it| it.policy == Policy::Seccomp)
}
