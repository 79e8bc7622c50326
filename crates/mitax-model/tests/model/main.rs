//! The model from outside: events and a profile go in, and the tax, counters and files come out.

mod files;
mod fixtures;
mod ledger;
mod tax;
