//! Makes up the baskets of an update that adds KPTI to each entry, and slows sockets by half.

use mitax_model::counting::{Round, TimedBasket};
use mitax_model::mechanism::{Call, Event, Operation};
use mitax_model::stats::Estimate;
use mitax_model::tax::snapshot::Snapshot;

const ENTRY_SECONDS: f64 = 1e-7;
const KPTI_SECONDS: f64 = 1.5e-7;
const BODY_SECONDS: f64 = 5e-7;

fn sockets(is_updated: bool) -> f64 {
    if is_updated { 1.5 } else { 1.0 }
}

/// Returns one timing of the basket. Each `round` is at a slightly different CPU speed.
pub fn timed(is_updated: bool, round: u32) -> TimedBasket {
    let entry = ENTRY_SECONDS + KPTI_SECONDS * f64::from(is_updated);
    let seconds = |operation| match operation {
        Operation::NullSyscall | Operation::PageFault => entry,
        Operation::UnixSocket | Operation::TcpLoopback => {
            2.0 * (entry + BODY_SECONDS * sockets(is_updated))
        }
        _ if operation.whole_syscalls() == 0 => BODY_SECONDS,
        _ => operation.syscalls() * (entry + BODY_SECONDS),
    };
    let timed = |operation| {
        let seconds = Estimate::exact(seconds(operation) * (1.0 + f64::from(round) / 1e4));
        (
            operation,
            Round {
                seconds,
                ..Round::default()
            },
        )
    };
    TimedBasket {
        rounds: Operation::all().map(timed).collect(),
        filtered: false,
    }
}

/// Adds syscalls to the snapshot. Nearly all of them are the service's, on sockets.
pub fn add_calls(snapshot: &mut Snapshot, is_updated: bool) {
    let calls = [
        (Event::Call(Call::Socket), 1.8e7),
        (
            Event::CallSecond(Call::Socket),
            1.8e7 * BODY_SECONDS * sockets(is_updated),
        ),
        (Event::CallSecond(Call::Other), 0.0),
    ];
    snapshot.totals.events.extend(calls);
    for service in snapshot.services.values_mut().filter(|it| it.tax.is_some()) {
        for (event, amount) in calls {
            service.events[event] = amount;
        }
    }
}
