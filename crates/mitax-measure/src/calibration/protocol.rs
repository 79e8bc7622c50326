//! What calibration asks of its child, as one line of JSON each way. An answer is a `Result`.

use mitax_model::mechanism::{ActiveMechanism, Experiment};
use mitax_model::stats::{Estimate, Seconds};
use serde::{Deserialize, Serialize};

use crate::sources::cpus::Cpus;

pub const WORKER_COMMAND: &str = "calibration-worker";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Effort {
    Full,
    Brief,
}

/// A replay alone gives a floor, since it misses the mispredictions that it causes in other code.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Context {
    Tight,
    AmidWork,
}

/// A loop that the child can run while it is sampled.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Loop {
    Kernel(Experiment),
    Thunk(Experiment, Context),
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Comes first.
    Prepare {
        mechanisms: Vec<ActiveMechanism>,
        cpus: Cpus,
    },
    IsFiltered,
    Time(Experiment, Effort),
    /// The answer has a round or none for each operation, in their order.
    Basket,
    /// Single round trips, in seconds.
    NullSyscalls,
    /// The `count` longest gaps in `seconds` of reading the clock.
    Gaps {
        seconds: Seconds,
        count: usize,
    },
    TimeThunk(Experiment, Context),
    /// For so many seconds. The answer is the share of them that was not pauses.
    RunLoop(Loop, Seconds),
}

#[derive(Serialize, Deserialize)]
pub struct ThunkTiming {
    pub whole: Estimate<Seconds>,
    pub extra: Estimate<Seconds>,
    /// In the child's own address space.
    pub addresses: Vec<std::ops::Range<u64>>,
}
