//! Draws conclusions about this host from throwaway guests on its own CPU.
//!
//! A guest is not the host: it has nested paging, and none of the host's firewall or cgroups. So
//! only the difference between two guests is carried over, and the bounds widen by how far the one
//! that is booted like the host lies from it.

mod forecast;
mod outcome;
mod reference;
mod stand_in;

pub use self::outcome::{FORMAT, KIND, Trial, TrialMethod};
pub use self::reference::reference;
use crate::cost::median_basket;
use crate::counting::{Basket, Measurements};
use crate::host::Host;
use crate::stats::Seconds;

/// What was timed on one boot, of the host or of a guest. The boots took turns.
#[derive(Clone, Debug, Default)]
pub struct Boot {
    pub host: Host,
    pub turns: Vec<Measurements>,
    /// The CPU time of each run of the user's command.
    pub runs: Vec<Seconds>,
}

impl Boot {
    /// Returns each turn's basket, scaled to one CPU speed.
    fn baskets_at(&self, pace: f64) -> Vec<Basket> {
        let timed = self.turns.iter().filter_map(Measurements::timed_basket);
        timed.map(|basket| basket.at_pace(pace)).collect()
    }

    fn usual_basket_at(&self, pace: f64) -> Basket {
        median_basket(&self.baskets_at(pace))
    }
}
