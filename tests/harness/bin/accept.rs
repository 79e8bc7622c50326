//! The program behind `make accept`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

/// Checks in the results of a run, and writes the checked-in results into the manual. Those of the
/// checks that the run left out stay as they are.
#[derive(Parser)]
struct Arguments {
    /// The results.yml that the run left
    results: Option<PathBuf>,
}

fn main() -> Result<()> {
    if let Some(results) = Arguments::parse().results {
        println!("Updated {}", mitax_harness::accept(&results)?.display());
    }
    mitax_harness::update_manual()
}
