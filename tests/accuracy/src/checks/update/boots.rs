//! The daemon on one boot after another, with a history that outlives them.

use std::fs;

use anyhow::{Context, Result};
use mitax_harness::Guest;
use mitax_model::analysis::history::Entry;
use mitax_model::analysis::update::{Slowdown, Update};
use mitax_model::stored::HistoryFile;

use crate::lab::Lab;
use crate::lab::boot::{GuestClock, LabBoot};
use crate::lab::workload::{LabJob, LabWorkload};

const WORKLOADS: [LabWorkload; 5] = [
    LabWorkload::Redis,
    LabWorkload::Stat,
    LabWorkload::Pipe,
    LabWorkload::Fault,
    LabWorkload::ForkExec,
];
/// Slow enough that each job lasts for several windows.
pub const SHIFT: u8 = 2;
const REPEAT: u32 = 6;

/// One boot in a host's life.
#[derive(Clone)]
pub struct Stage {
    /// Of the directory that keeps what it leaves.
    pub name: String,
    pub boot: LabBoot,
    /// Each runs as a service of its own name.
    pub jobs: Vec<LabJob>,
    pub repeat: u32,
}

pub struct BootOutcome {
    pub entries: Vec<Entry>,
    /// When the daemon first had a verdict on the slowdown.
    pub uptime_seconds: f64,
}

impl BootOutcome {
    pub fn slowdown(&self) -> Result<Slowdown> {
        let update = Update::latest(&self.entries).context("no history")?;
        (update.slowdown)
            .with_context(|| format!("no slowdown: {:?}", (update.state, update.lacks)))
    }
}

impl Stage {
    pub fn first(lab: &Lab, boot: LabBoot) -> Self {
        Self {
            name: "first".to_owned(),
            boot: boot.clock(GuestClock::Instructions { shift: SHIFT }),
            jobs: lab
                .workloads(&WORKLOADS)
                .iter()
                .map(|it| it.job())
                .collect(),
            repeat: REPEAT,
        }
    }

    /// Puts it in `/state`.
    pub fn leave_history(&self, lab: &Lab, guest: Guest) -> Result<Guest> {
        Ok(self.histories(lab)?.iter().fold(guest, |guest, file| {
            guest.file(
                file.path(),
                format!("/state/{}", file.file_name().display()),
            )
        }))
    }

    pub fn run(&self, lab: &Lab, earlier: Option<&Self>) -> Result<BootOutcome> {
        let Self { name, boot, .. } = self;
        let uptime = format!("{name}/uptime");
        if !lab.recorder.has(*boot, &uptime) {
            drop(fs::remove_dir_all(lab.recorder.path(*boot, name)));
            let mut guest = self.jobs.iter().fold(boot.guest(), LabJob::install);
            if let Some(earlier) = earlier {
                guest = earlier.leave_history(lab, guest)?;
            }
            let jobs: Vec<_> = self.jobs.iter().map(|job| job.name.as_str()).collect();
            let script = format!(
                "NAME='{name}' JOBS='{}' REPEAT={}\n{}",
                jobs.join(" "),
                self.repeat,
                include_str!("boot.sh")
            );
            lab.recorder.run(*boot, &guest.with_meter()?, &script)?;
        }
        let read = |file: fs::DirEntry| {
            let fields: HistoryFile = serde_json::from_slice(&fs::read(file.path())?)?;
            Ok(Entry::from(fields))
        };
        let mut entries: Vec<_> =
            (self.histories(lab)?.into_iter().map(read)).collect::<Result<_>>()?;
        entries.sort_by_key(|entry| entry.sequence);
        Ok(BootOutcome {
            entries,
            uptime_seconds: lab.recorder.read(*boot, &uptime)?,
        })
    }

    fn histories(&self, lab: &Lab) -> Result<Vec<fs::DirEntry>> {
        let state = lab.recorder.path(self.boot, &self.name).join("state");
        let mut files: Vec<_> = fs::read_dir(state)?.collect::<Result<_, _>>()?;
        files.retain(|file| file.file_name().to_string_lossy().starts_with("history-"));
        Ok(files)
    }
}
