//! A made-up machine whose true tax is known: each entry costs more, and so does each call's body.

use mitax_model::counting::{Breakdown, Measurements, Region, Round};
use mitax_model::mechanism::Policy::Always;
use mitax_model::mechanism::{Call, Event, Events, Experiment, Mechanism, Operation};
use mitax_model::pricing::Profile;
use mitax_model::stats::{Estimate, Seconds};
use mitax_model::tax::Bill;

use crate::fixtures::{counts, host, syscalls};

pub const CYCLE: f64 = 0.5e-9;
pub const ENTRY: f64 = 100e-9;
pub const BODY: f64 = 400e-9;
pub const CALLS: f64 = 1e5;

#[derive(Clone, Copy)]
pub struct SimulatedMachine {
    pub added_to_entry: f64,
    pub body_factor: f64,
    pub user_factor: f64,
    /// Replaying the buffer clear takes this long.
    pub replayed: f64,
    pub slowness: f64,
}

pub const UNMITIGATED: SimulatedMachine = SimulatedMachine {
    added_to_entry: 0.0,
    body_factor: 1.0,
    user_factor: 1.0,
    replayed: 0.0,
    slowness: 1.0,
};
pub const MITIGATED: SimulatedMachine = SimulatedMachine {
    added_to_entry: 50e-9,
    body_factor: 1.25,
    replayed: 50e-9,
    ..UNMITIGATED
};

impl SimulatedMachine {
    pub fn seconds(self, operation: Operation) -> Estimate<Seconds> {
        let (entry, body) = (ENTRY + self.added_to_entry, BODY * self.body_factor);
        let seconds = match operation {
            Operation::Yardstick | Operation::WideYardstick => {
                CYCLE * f64::from(Operation::YARDSTICK_CYCLES)
            }
            Operation::NullSyscall | Operation::PageFault => entry,
            Operation::PageAllocation => entry + body,
            _ if operation.syscalls() == 0.0 => BODY * self.user_factor,
            _ => (entry + body) * operation.syscalls(),
        };
        Estimate::exact(seconds * self.slowness)
    }

    pub fn measurements(self) -> Measurements {
        let round = |operation| {
            let mut round = Round {
                seconds: self.seconds(operation),
                ..Round::default()
            };
            round.page_faults.0 = f64::from(operation == Operation::PageAllocation);
            (operation, round)
        };
        let all_in = |region| {
            let mut samples = Breakdown::default();
            samples.0[region] = 1_000_000;
            samples
        };
        let entry = self.seconds(Operation::NullSyscall);
        Measurements {
            basket: Operation::all().map(round).collect(),
            timings: [
                (Experiment::NullSyscall, entry),
                (Experiment::PageFault, entry),
                (Experiment::BufferClear, Estimate::exact(self.replayed)),
            ]
            .into(),
            breakdowns: [
                (Experiment::NullSyscall, all_in(Region::SyscallEdge)),
                (Experiment::PageFault, all_in(Region::FaultEdge)),
            ]
            .into(),
            ..Measurements::default()
        }
    }

    pub fn profile(self, mechanisms: &[Mechanism], reference: Option<&Profile>) -> Profile {
        let active: Vec<_> = mechanisms.iter().map(|&name| (name, Always)).collect();
        Profile::new(host(&active), self.measurements(), reference)
    }

    /// A second of work that looks up files.
    pub fn work(self) -> Events {
        let in_calls = CALLS * BODY * self.body_factor;
        let in_kernel = in_calls + CALLS * (ENTRY + self.added_to_entry);
        let mut events = syscalls(CALLS);
        events.extend(counts(&[
            (Event::Call(Call::Lookup), CALLS),
            (Event::CallSecond(Call::Lookup), in_calls),
            (Event::CallSecond(Call::Other), 0.0),
            (Event::KernelSecond, in_kernel),
            (Event::UserSecond, 1.0 - in_kernel),
        ]));
        events
    }

    pub fn truth(self) -> f64 {
        CALLS * (self.added_to_entry + BODY * (self.body_factor - 1.0))
    }

    pub fn bill(self, mechanisms: &[Mechanism], reference: Option<&Profile>) -> Bill {
        let profile = self.profile(mechanisms, reference);
        Bill::from_events(&self.work(), &profile.prices, &profile.host)
    }
}
