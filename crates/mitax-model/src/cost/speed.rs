//! Computes the CPU time that work takes on a machine whose CPU may be faster or slower.

use super::user_code::USER_LOOPS;
use super::{Lack, Machine, Pair, Work};
use crate::assumptions::USER_CODE_ON_OTHER_CPU;
use crate::mechanism::{Event, Operation};
use crate::stats::{Estimate, Margins, Ratio, Seconds, Signed, reaching};

const YARDSTICKS: [Operation; 2] = [Operation::Yardstick, Operation::WideYardstick];

/// Extra CPU time. The values of the two parts add up to that of the whole.
#[derive(Clone, Copy, Debug, Default)]
pub struct ExtraCpuTime {
    pub whole: Estimate<Signed<Seconds>>,
    pub kernel: Estimate<Signed<Seconds>>,
    pub user: Estimate<Signed<Seconds>>,
}

/// Returns how many times as long user code takes on `after`, going by the yardsticks. Two CPUs of
/// one model are taken to be alike, since their neighbours explain more of a difference than they do.
pub fn time_ratio(before: &Machine, after: &Machine) -> Estimate<Ratio> {
    let [old, new] = [before, after].map(|it| it.baskets.typical());
    let ratio = |it: &Operation| {
        let ratio = new.get(it)?.seconds.value / old.get(it)?.seconds.value;
        ratio.is_normal().then(|| Estimate::<Ratio>::exact(ratio))
    };
    let yardsticks: Vec<_> = YARDSTICKS.iter().filter_map(ratio).collect();
    match yardsticks[..] {
        [clock, core] if is_other_cpu(before, after) => {
            let pace = (clock.value * core.value).sqrt();
            let loops = USER_LOOPS.iter().filter_map(ratio);
            let assumed = USER_CODE_ON_OTHER_CPU * pace;
            reaching(pace, loops.chain([clock, core, assumed]))
        }
        _ => reaching(1.0, yardsticks),
    }
}

pub fn extra_cpu_time(
    work: &Work,
    [before, after]: [&Machine; 2],
    time_ratio: Estimate<Ratio>,
) -> Result<ExtraCpuTime, Lack> {
    let at_one_speed = Pair::new(before, after).cpu_change(work)?;
    let cpu = work.bill.cpu_seconds.0;
    let in_kernel = (Event::KernelSecond.value_in(&work.events) / cpu).min(1.0);
    let extra = |share: f64, rise: Estimate<Signed<Ratio>>, doubt: Margins| {
        let there = (share + rise.value).max(0.0);
        let margins = (rise.margins() * time_ratio.value).hypot(doubt * there);
        Estimate::<Signed<Seconds>>::around(there * time_ratio.value - share, margins)
            .at_least(-share)
            * cpu
    };
    // The basket times the kernel's operations themselves, so the yardsticks' error cancels there.
    let doubt = if is_other_cpu(before, after) {
        Margins::NONE
    } else {
        time_ratio.margins()
    };
    let kernel = extra(in_kernel, at_one_speed.kernel, doubt);
    let user = extra(1.0 - in_kernel, at_one_speed.user(), time_ratio.margins());
    Ok(ExtraCpuTime {
        whole: kernel + user,
        kernel,
        user,
    })
}

fn is_other_cpu(before: &Machine, after: &Machine) -> bool {
    (&before.host.cpu_model, &before.host.cpu_id) != (&after.host.cpu_model, &after.host.cpu_id)
}
