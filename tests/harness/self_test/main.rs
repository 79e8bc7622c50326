//! The lab is the truth that mitax is judged by, so it is tested first.

mod counts;
mod guests;
mod instructions;
mod wrappers;
