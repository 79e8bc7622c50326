//! Times how much opting in to a mitigation slows several kinds of code.

use std::io;

use mitax_model::stats::{Estimate, Seconds, spread};

use super::timing::{self, TimedLoop, repeating};
use super::work;
use crate::calibration::protocol::Effort;
use crate::sources::speculation::Control;

/// Returns the share of a mitigated task's time that the mitigation takes, over every kind of code.
pub fn measure(control: Control) -> io::Result<Estimate<Seconds>> {
    control.set(true)?;
    control.set(false)?;
    let share = |kind: fn()| {
        let arm = |mitigate| -> TimedLoop {
            let mut code = repeating(kind);
            Box::new(move |count| {
                control.set(mitigate).expect("it worked before");
                code(count)
            })
        };
        let extra = timing::extra(&mut arm(true), &mut arm(false), Effort::Brief);
        extra.over(timing::each(&mut arm(true), Effort::Brief))
    };
    let shares = work::KINDS.into_iter().filter_map(share).collect();
    control.set(false)?;
    spread(shares).ok_or_else(|| io::Error::other("the clock is too coarse"))
}
