//! Prints in a way that survives a closed pipe, where `println!` would panic.

use std::io::{self, ErrorKind, Write};

use anyhow::Context;
use serde::Serialize;

use crate::render::prose;
use crate::storage::json;

pub fn print(text: &str) -> anyhow::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        // As under `| head`: the reader has what it wanted.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Prints `value` as JSON under `--json`, and otherwise `text`.
pub fn print_result(as_json: bool, value: &impl Serialize, text: &str) -> anyhow::Result<()> {
    if as_json {
        print(&json::render(value)?)
    } else {
        print(text)
    }
}

/// Writes to standard error, whose failure has nowhere to be reported.
pub fn remark(text: &str) {
    drop(io::stderr().write_all(text.as_bytes()));
}

pub fn report(error: &anyhow::Error) {
    // The alternate form is the chain of causes, without a backtrace.
    let text = format!("mitax: {error:#}");
    // A library's message may quote the input.
    remark(&prose::lines(text.lines()));
}
