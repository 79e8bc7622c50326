//! Prints each figure as it arrives, and keeps the score.

use std::fmt::Display;
use std::process::ExitCode;

#[derive(Default)]
pub struct Report {
    met: u32,
    missed: u32,
    failed: u32,
}

/// A figure that has no target.
pub fn note(name: &str, figure: impl Display) {
    println!("  {:6}  {name}: {figure}", "");
}

pub fn megabytes(kib: f64) -> f64 {
    kib * 1024.0 / 1e6
}

impl Report {
    pub fn target(&mut self, met: bool, target: &str, figure: impl Display) {
        let (verdict, count) = if met {
            ("met", &mut self.met)
        } else {
            ("MISSED", &mut self.missed)
        };
        *count += 1;
        println!("  {verdict:6}  {target}: {figure}");
    }

    pub fn failure(&mut self, error: &anyhow::Error) {
        self.failed += 1;
        println!("  FAILED  {error:#}");
    }

    pub fn finish(self) -> ExitCode {
        let Self {
            met,
            missed,
            failed,
        } = self;
        println!("\n{met} targets met, {missed} missed; {failed} checks could not run");
        ExitCode::from(u8::from(missed + failed > 0))
    }
}
