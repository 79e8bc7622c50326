//! The program behind `make accept`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

/// Checks in the results of a run. Those of the checks that it left out stay as they are.
#[derive(Parser)]
struct Arguments {
    /// The results.yml that the run left
    results: PathBuf,
}

fn main() -> Result<()> {
    let baseline = mitax_harness::accept(&Arguments::parse().results)?;
    println!("Updated {}", baseline.display());
    Ok(())
}
