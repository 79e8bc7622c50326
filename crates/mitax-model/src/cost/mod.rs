//! Works out what the same work costs on another machine.
//!
//! Updates, trials, predictions and advice all ask this. [`cost`] prices work on a machine where it
//! has never run, and a [`Setting`] then turns mechanisms off. [`Pair::compare`] says how much more
//! CPU time the work takes there, and which mechanisms account for that.

mod attribution;
mod baskets;
mod carried;
mod compare;
mod lines;
mod machine;
mod price;
mod repricing;
mod setting;
mod sides;
mod significance;
mod speed;
mod user_code;
pub mod verdict;
mod weights;
mod work;
mod workload;

pub use self::baskets::Baskets;
pub(crate) use self::baskets::median_basket;
pub use self::compare::{Change, CpuChange, OperationChange, Pair};
pub(crate) use self::lines::{is_judged, turns_on};
pub use self::machine::Machine;
pub use self::price::{Cost, cost};
pub use self::setting::Setting;
pub use self::sides::Lack;
pub use self::speed::ExtraCpuTime;
pub use self::verdict::{Rise, Verdict};
pub use self::work::Work;
pub use self::workload::Workload;
