//! Shows a progress bar on standard error, if that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const STEPS_A_RUN: u32 = 1000;

/// The bar has no thread of its own, so it draws nothing while a command runs.
pub struct Progress {
    bar: ProgressBar,
    warmup: u32,
    runs: u32,
}

impl Progress {
    pub fn new(warmup: u32, runs: u32, is_timed: bool) -> Self {
        // How long one command will take is not known.
        let bar = if is_timed || warmup + runs > 1 {
            ProgressBar::new(((warmup + runs) * STEPS_A_RUN).into())
        } else {
            ProgressBar::hidden()
        };
        let style = ProgressStyle::with_template("{msg} {bar:30} {percent}% in {elapsed}");
        bar.set_style(style.expect("the template is valid"));
        Self {
            bar: bar.with_finish(ProgressFinish::AndClear),
            warmup,
            runs,
        }
    }

    /// Shows that a run has begun. The index counts the warm-up runs too.
    pub fn begin_run(&self, index: u32) {
        self.advance(index, 0.0);
        self.bar.set_message(match index.checked_sub(self.warmup) {
            Some(done) => format!("Run {} of {}", done + 1, self.runs),
            None => format!("Warm-up {} of {}", index + 1, self.warmup),
        });
    }

    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "it is a small, positive number of steps"
    )]
    pub fn advance(&self, index: u32, share: f64) {
        let steps = (f64::from(index) + share) * f64::from(STEPS_A_RUN);
        self.bar.set_position(steps as u64);
    }
}
