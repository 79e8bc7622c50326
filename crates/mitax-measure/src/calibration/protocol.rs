//! Defines what calibration asks of its child, as one line of JSON each way. An answer is a
//! `Result`.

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

/// The code around a replay. A tight loop gives only a lower bound, since it misses the
/// mispredictions that the replay causes in other code.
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
    /// This must be the first request.
    Prepare {
        mechanisms: Vec<ActiveMechanism>,
        cpus: Cpus,
    },
    IsFiltered,
    Time(Experiment, Effort),
    /// The answer has a round or none for each operation, in their order.
    Basket,
    /// The answer is the seconds that each of many single null syscalls took.
    NullSyscalls,
    /// The answer is the `count` longest gaps between clock readings, over `seconds`.
    Gaps {
        seconds: Seconds,
        count: usize,
    },
    TimeThunk(Experiment, Context),
    /// Runs the loop for this long. The answer is the share of the time that was not pauses.
    RunLoop(Loop, Seconds),
}

#[derive(Serialize, Deserialize)]
pub struct ThunkTiming {
    pub whole: Estimate<Seconds>,
    pub extra: Estimate<Seconds>,
    /// Where the thunk's samples land, in the child's own address space.
    pub addresses: Vec<std::ops::Range<u64>>,
}
