//! The commands that end by themselves.

mod advise;
mod doctor;
mod record;
mod references;
mod shell;
mod why;
