//! Holds the work that advice is given on.

use crate::counting::Basket;
use crate::host::Host;
use crate::mechanism::Events;
use crate::pricing::PriceList;
use crate::stats::Seconds;
use crate::tax::Bill;

/// The work to advise on, with the host that ran it and that host's prices.
pub struct Case<'a> {
    pub host: &'a Host,
    pub bill: &'a Bill,
    pub kernel_seconds: Option<Seconds>,
    pub prices: &'a PriceList,
    pub basket: &'a Basket,
    pub programs: Vec<Program>,
}

/// The events of one service, or of a whole recording.
pub struct Program {
    pub service: Option<String>,
    pub counts: Events,
}
