//! Drives Linux built as a program. `tests/guest-programs/linux/driver_user.c` is the other end.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

pub struct UserModeLinux {
    process: Child,
    answers: Lines<BufReader<ChildStdout>>,
    _state: TempDir,
}

/// One kind of work, and how much of the caches is evicted before each of its rounds.
#[derive(Clone, Copy)]
pub struct KernelJob {
    pub work: &'static str,
    pub evicted_lines: u32,
}

/// The mitigations that the work runs under.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Arm {
    pub retpolines: bool,
    pub safe_returns: bool,
    /// It runs before each round.
    pub sequence: Option<&'static str>,
}

impl UserModeLinux {
    /// It runs on the last CPU alone.
    pub fn boot(directory: &Path) -> Result<Self> {
        let cpu = std::thread::available_parallelism()?.get() - 1;
        let state = tempfile::tempdir()?;
        let mut process = Command::new("taskset")
            .args(["--cpu-list", &cpu.to_string()])
            .arg(directory.join("linux"))
            .args([
                "mem=256M",
                "quiet",
                "con=none",
                "stderr=1",
                "console=stderr",
            ])
            .arg(format!("uml_dir={}", state.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start Linux as a program")?;
        let answers = BufReader::new(process.stdout.take().context("it has no output")?).lines();
        Ok(Self {
            process,
            answers,
            _state: state,
        })
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// Runs rounds of the job for so long, and returns the mean seconds of one.
    pub fn run(&mut self, job: KernelJob, arm: Arm, milliseconds: u32) -> Result<f64> {
        let [retpolines, safe_returns] = [arm.retpolines, arm.safe_returns].map(u8::from);
        let (work, evicted, sequence) =
            (job.work, job.evicted_lines, arm.sequence.unwrap_or("none"));
        let request =
            format!("{work} {retpolines} {safe_returns} {sequence} {evicted} {milliseconds}\n");
        let input = self.process.stdin.as_mut().context("it has no input")?;
        input.write_all(request.as_bytes())?;
        for line in &mut self.answers {
            if let Some(picoseconds) = line?.strip_prefix("round_ps ") {
                return Ok(picoseconds.parse::<f64>()? * 1e-12);
            }
        }
        bail!("Linux ended during {work}")
    }
}

impl Drop for UserModeLinux {
    fn drop(&mut self) {
        // It exits at the end of its input, which waiting closes.
        drop(self.process.wait());
    }
}
