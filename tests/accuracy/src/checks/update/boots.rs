//! The daemon on one boot after another, with a history that outlives them.

use std::fs;

use anyhow::Result;
use mitax_model::analysis::history::Entry;
use mitax_model::stored::HistoryFile;

use crate::lab::Lab;
use crate::lab::boot::Boot;
use crate::lab::workload::Job;

/// One boot in a host's life.
#[derive(Clone)]
pub struct Stage {
    /// Of the directory that keeps what it leaves.
    pub name: String,
    pub boot: Boot,
    /// Each runs as a service of its own name.
    pub jobs: Vec<Job>,
    pub repeat: u32,
}

pub struct Outcome {
    pub entries: Vec<Entry>,
    /// When the daemon first had a verdict on the slowdown.
    pub uptime_seconds: f64,
}

impl Stage {
    pub fn run(&self, lab: &Lab, earlier: Option<&Self>) -> Result<Outcome> {
        let Self { name, boot, .. } = self;
        let uptime = format!("{name}/uptime");
        if !lab.recorder.has(*boot, &uptime) {
            drop(fs::remove_dir_all(lab.recorder.path(*boot, name)));
            let mut guest = self.jobs.iter().fold(boot.guest(), Job::install);
            for file in earlier.map_or(Ok(Vec::new()), |it| it.histories(lab))? {
                let inside = format!("/state/{}", file.file_name().display());
                guest = guest.file(file.path(), inside);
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
        Ok(Outcome {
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
