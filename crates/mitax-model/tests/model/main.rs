//! The model from outside: events and a profile go in, and the tax, counters and files come out.

mod activity;
mod basket;
mod comparison;
mod files;
mod fixtures;
mod history;
mod ledger;
mod machine;
mod prediction;
mod published_pairs;
mod slowdown;
mod split;
mod tax;
mod trial;
mod update;
