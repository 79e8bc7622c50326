//! Measures what mitax's own probes add to the events that they count.

use std::io;
use std::time::{Duration, Instant};

use mitax_model::counting::{Measurements, Probed};
use mitax_model::mechanism::Experiment;
use mitax_model::stats::{Estimate, Seconds};
use tracing::warn;

use super::child::{Child, logged};
use super::protocol::{Effort, Request};
use super::sampling::SampledChild;

/// It needs under a tenth of a second of CPU time, which a limit of 10 millicores grants in this long.
const LONGEST_WINDOW: Duration = Duration::from_secs(10);

/// In one window, and briefly, since it slows the whole host.
pub fn measure(child: &mut SampledChild, has_thunks: bool, measured: &mut Measurements) {
    let before = time_operations(&mut child.process);
    let opened_at = Instant::now();
    let Some(open) = child.instruments.open_window(LONGEST_WINDOW) else {
        return;
    };
    for Probed {
        operation, with, ..
    } in Probed::ALL
    {
        if has_thunks && measured.breakdowns.contains_key(&operation) {
            let outcome = child.breakdown(operation, Effort::Brief);
            measured.breakdowns.extend(logged(with, outcome));
        }
    }
    // Last, so that the speed check and the second plain timings are of the same moment.
    let during = time_operations(&mut child.process);
    let has_expired = opened_at.elapsed() > LONGEST_WINDOW;
    let window = child.instruments.close_window(open);
    if has_expired {
        (measured.breakdowns).retain(|it, _| Probed::ALL.iter().all(|probed| probed.with != *it));
        warn!("calibration had too little CPU time to price mitax's own probes");
        return;
    }
    let after = time_operations(&mut child.process);

    for (probed, ((before, during), after)) in Probed::ALL
        .into_iter()
        .zip(before.into_iter().zip(during).zip(after))
    {
        let plain = before.and_then(|before| Ok(before.spanning(after?)));
        measured.timings.extend(logged(probed.with, during));
        measured.timings.extend(logged(probed.without, plain));
    }
    let own = child.process.ask::<u32>(&Request::Cpu).ok();
    let mut cpus = window.iter().flat_map(|window| &window.cpus);
    if let Some(cpu) = cpus.find(|cpu| Some(cpu.id) == own) {
        measured
            .timings
            .insert(Experiment::SpeedCheck, cpu.speed_check_seconds.into());
    }
}

fn time_operations(child: &mut Child) -> [io::Result<Estimate<Seconds>>; 3] {
    Probed::ALL.map(|probed| child.ask(&Request::Time(probed.operation, Effort::Brief)))
}
