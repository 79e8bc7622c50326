//! The work whose tax is measured.

use clap::ValueEnum;
use mitax_harness::{Guest, GuestProgram, name_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum LabWorkload {
    Getpid,
    Read,
    Stat,
    Signal,
    Pipe,
    Fault,
    Mmap,
    WorkingSet,
    ForkExec,
    Compute,
    Hackbench,
    Redis,
}

impl LabWorkload {
    /// Each takes a few seconds to emulate under KPTI.
    fn operations(self) -> u32 {
        match self {
            Self::Getpid => 250_000,
            Self::Read => 200_000,
            Self::Stat | Self::Fault | Self::Signal => 60_000,
            Self::Pipe | Self::Mmap => 25_000,
            Self::WorkingSet => 100_000,
            Self::ForkExec => 400,
            Self::Compute => 500_000,
            Self::Hackbench => 1_500,
            Self::Redis => 3_000,
        }
    }

    pub fn job(self) -> LabJob {
        self.job_of(self.operations())
    }

    /// Enough for counts, which need no samples.
    pub fn short_job(self) -> LabJob {
        self.job_of(self.operations() / 4)
    }

    fn job_of(self, operations: u32) -> LabJob {
        let name = name_of(&self);
        let (script, program) = match self {
            Self::Hackbench => (
                format!("workload batch hackbench --groups 1 --fds 5 --loops {operations}"),
                Some(GuestProgram::Hackbench),
            ),
            // Polling for the server, or several clients, would make the work vary with the timing.
            Self::Redis => (
                format!(
                    "workload batch redis-server --bind 127.0.0.1 --save '' &
                    sleep 1
                    workload batch redis-benchmark -q -n {operations} -c 1 -t set,get
                    kill $(pidof redis-server)
                    wait"
                ),
                Some(GuestProgram::Redis),
            ),
            _ => (format!("workload {name} {operations}"), None),
        };
        LabJob {
            name,
            script,
            program,
            varies: program.is_some() || self == Self::ForkExec,
        }
    }
}

/// A shell script that does a fixed amount of work.
#[derive(Clone, Debug)]
pub struct LabJob {
    pub name: String,
    pub script: String,
    pub program: Option<GuestProgram>,
    /// Whether it takes a different number of instructions each time.
    pub varies: bool,
}

impl LabJob {
    pub fn plain(name: &str, script: String) -> Self {
        Self {
            name: name.to_owned(),
            script,
            program: None,
            varies: false,
        }
    }

    pub fn repeated(mut self, times: u8) -> Self {
        if times > 1 {
            self.name = format!("{}-x{times}", self.name);
            self.script = vec![self.script; times.into()].join("\n");
        }
        self
    }

    pub fn command(&self) -> String {
        format!("sh -e /jobs/{}", self.name)
    }

    pub fn install(guest: Guest, job: &Self) -> Guest {
        let guest = guest.bytes(job.script.clone(), format!("/jobs/{}", job.name));
        job.program.into_iter().fold(guest, Guest::with)
    }
}
