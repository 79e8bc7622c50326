//! One boot that several tests read.

use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use mitax_harness::{Cpu, Guest, Kernel, Run};

pub struct SharedBoot(LazyLock<Result<Run>>);

/// What `attempt NAME COMMAND...` left.
#[derive(Debug)]
pub struct Attempt<'a> {
    pub status: u8,
    pub stdout: &'a str,
    pub stderr: &'a str,
}

/// The guest's clock follows its instructions, so a busy host cannot make it miss a deadline.
pub fn guest() -> Guest {
    Guest::new(Cpu::Amd, Kernel::V6_12)
        .icount_shift(3)
        .bytes(include_str!("shared_boot.sh"), "/shared_boot.sh")
}

impl SharedBoot {
    pub const fn new(boot: fn() -> Result<Run>) -> Self {
        Self(LazyLock::new(boot))
    }

    pub fn run(&self) -> Result<&Run> {
        self.0.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    pub fn text(&self, name: &str) -> Result<&str> {
        self.run()?.text(name)
    }

    pub fn attempt(&self, name: &str) -> Result<Attempt<'_>> {
        Ok(Attempt {
            status: self.run()?.json(&format!("{name}.status"))?,
            stdout: self.text(&format!("{name}.stdout"))?,
            stderr: self.text(&format!("{name}.stderr"))?,
        })
    }
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
