//! Prints each figure as it arrives.

use std::fmt::Display;

use mitax_harness::{Figure, Scorecard};

/// Memory repeats between runs more closely than times and counts do.
const MEMORY_NOISE: f64 = 0.1;

pub struct BenchReport(pub Scorecard);

/// A figure that has no target.
pub fn note(name: &str, figure: impl Display) {
    println!("  {name}: {figure}");
}

pub fn megabytes(kib: f64) -> f64 {
    kib * 1024.0 / 1e6
}

pub fn memory_at_most(megabytes: f64, limit: f64) -> Figure {
    Figure::at_most(megabytes, limit, format!("{megabytes:.1} MB")).with_noise(MEMORY_NOISE)
}

impl BenchReport {
    pub fn target(&mut self, target: &str, figure: &Figure) {
        let verdict = self.0.judge(target, figure);
        println!("  {target}: {}: {verdict}", figure.text);
    }

    /// See [`Scorecard::begin`] for what the name must include. One check's failure leaves the
    /// others still worth their time.
    pub fn check(&mut self, name: &str, run: impl FnOnce(&mut Self) -> anyhow::Result<()>) {
        println!("\n{name}");
        self.0.begin(name);
        if let Err(error) = run(self) {
            self.0.fail(&error);
        }
    }
}
