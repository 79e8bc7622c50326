//! Times what code pays to refill the TLB after each entry to the kernel.

use std::io;

use mitax_model::stats::{Estimate, Seconds};

use super::kernel_loops::{Pages, enter_kernel};
use super::timing::{self, TimedLoop, repeating, timed};
use super::work;
use crate::calibration::protocol::Effort;

/// A second-level TLB holds about this many pages.
const TLB_PAGES: usize = 1536;

pub fn typical() -> Estimate<Seconds> {
    let microseconds = timing::each(&mut repeating(work::typical), Effort::Brief).value * 1e6;
    after_entry(&work::typical) * microseconds.sqrt().recip()
}

pub fn page_walk() -> io::Result<TimedLoop<'static>> {
    Ok(repeating(walker()?))
}

pub fn full() -> io::Result<Estimate<Seconds>> {
    Ok(after_entry(&walker()?))
}

fn walker() -> io::Result<impl Fn()> {
    let pages = Pages::new(TLB_PAGES)?;
    Ok(move || (0..TLB_PAGES).for_each(|page| pages.touch(page)))
}

/// Returns what `code` takes longer right after an entry. Both arms run the same instructions.
fn after_entry(code: &dyn Fn()) -> Estimate<Seconds> {
    const RUNS: u32 = 8;
    let enter: &dyn Fn() = &enter_kernel;
    let in_order = |steps: Vec<_>| -> TimedLoop {
        Box::new(move |count| {
            let run = |step: &&dyn Fn()| std::hint::black_box(step)();
            timed(|| (0..count).for_each(|_| steps.iter().for_each(run)))
        })
    };
    let alternating = (0..RUNS).flat_map(|_| [enter, code]).collect();
    let grouped = [enter, code]
        .into_iter()
        .flat_map(|step| (0..RUNS).map(move |_| step))
        .collect();
    // The grouped arm has one refill too.
    timing::extra(
        &mut in_order(alternating),
        &mut in_order(grouped),
        Effort::Full,
    ) * f64::from(RUNS - 1).recip()
}
