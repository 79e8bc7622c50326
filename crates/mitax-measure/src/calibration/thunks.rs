//! Measures what a thunk costs for each second sampled in it. That is not one second: the plain
//! branch was not free, and a misprediction's samples land after the thunk.

use std::io::{self, ErrorKind};

use mitax_model::assumptions::UNREPLAYED_JUMP;
use mitax_model::mechanism::{Experiment, Landing};
use mitax_model::stats::{Count, Estimate, Ratio, Seconds, poisson};

use super::protocol::{Context, Effort, Loop, Request, ThunkTiming};
use super::sampling::SampledChild;
use crate::sources::probes::Probes;

pub fn factor(
    child: &mut SampledChild,
    experiment: Experiment,
    landing: Landing,
) -> io::Result<Estimate<Seconds>> {
    let is_jump = !landing.is_mispredicted();
    let reads_code = child
        .instruments
        .probes
        .as_ref()
        .is_some_and(Probes::reads_code);
    if !is_jump && !reads_code {
        return Err(io::Error::other(
            "the sampler may not read the kernel's code, as under lockdown",
        ));
    }
    let [tight, amid_work] =
        [Context::Tight, Context::AmidWork].map(|context| replay(child, experiment, context));
    if is_jump {
        return jump_factor([tight, amid_work]);
    }
    Ok(tight?.spanning(amid_work?))
}

fn replay(
    child: &mut SampledChild,
    experiment: Experiment,
    context: Context,
) -> io::Result<Estimate<Seconds>> {
    let timing: ThunkTiming = child
        .process
        .ask(&Request::TimeThunk(experiment, context))?;
    let (worked, samples) = child.sample_loop(Loop::Thunk(experiment, context), Effort::Full)?;
    let is_inside = |address| {
        timing
            .addresses
            .iter()
            .any(|range| range.contains(&address))
    };
    let inside = samples.iter().filter(|sample| is_inside(sample.address));
    let all = Estimate::<Count>::exact(samples.len() as f64 * worked.0);
    let share: Option<Estimate<Ratio>> = poisson(Count(inside.count() as f64)).over(all);
    share
        .and_then(|share| timing.extra.over(timing.whole * share))
        .ok_or_else(|| {
            io::Error::new(
                ErrorKind::NotFound,
                "no samples land in the thunk on this CPU",
            )
        })
}

/// A jump is predicted, so time sampled in its thunk is about what it costs. A replay that is
/// far from that says nothing: in a hot loop, some CPUs hide the thunk's samples or its cost.
fn jump_factor(replays: [io::Result<Estimate<Seconds>>; 2]) -> io::Result<Estimate<Seconds>> {
    let plain = Estimate::<Seconds>::exact(1.0) * UNREPLAYED_JUMP;
    let mut plausible = Vec::new();
    for replay in replays {
        match replay {
            Ok(factor) if plain.lower <= factor.value && factor.upper <= plain.upper => {
                plausible.push(factor);
            }
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    let measured = plausible.into_iter().reduce(Estimate::spanning);
    Ok(measured.unwrap_or(plain))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replay_that_samples_barely_see_does_not_price_a_jump() {
        let unseen = || Ok(Estimate::new(0.0, 57.0, 290.0));
        let none = || Err(ErrorKind::NotFound.into());
        let seen = Estimate::new(1.1, 1.6, 2.4);
        assert_eq!(jump_factor([unseen(), Ok(seen)]).unwrap(), seen);
        let plain = Estimate::new(0.25, 1.0, 4.0);
        assert_eq!(jump_factor([unseen(), none()]).unwrap(), plain);
        assert_eq!(
            jump_factor([Ok(Estimate::exact(0.0)), none()]).unwrap(),
            plain
        );
        assert!(jump_factor([Ok(seen), Err(io::Error::other("it died"))]).is_err());
    }
}
