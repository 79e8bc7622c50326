//! Runs mitax in the lab, and keeps each file that it writes in a directory named after the boot.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};
use mitax_harness::{Guest, Run};
use mitax_model::pricing::Profile;
use mitax_model::stored::{EventSummary, ProfileFile, RecordingFile};
use mitax_model::tax::{Bill, Recording};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::boot::{BootMitigations, LabBoot};
use super::workload::{LabJob, LabWorkload};

pub const PROFILE: &str = "profile.json";
pub const REFERENCE: &str = "/reference.json";

/// One recording, priced both ways.
pub struct Taxes {
    pub with_reference: Bill,
    pub without: Bill,
}

pub struct LabRecorder {
    directory: PathBuf,
    /// Whether earlier runs' files stand in for new ones.
    reprice: bool,
    started: SystemTime,
}

impl LabRecorder {
    pub fn new(directory: PathBuf, reprice: bool) -> Self {
        Self {
            directory,
            reprice,
            started: SystemTime::now(),
        }
    }

    /// The profile of the same machine with its mitigations off.
    pub fn reference(&self, boot: LabBoot) -> Result<Profile> {
        if !self.has(boot.off(), PROFILE) {
            self.unmitigated(boot)?;
        }
        self.profile(boot.off(), PROFILE)
    }

    /// The boot that gives the reference also shows what mitax says when there is no tax.
    pub fn unmitigated(&self, boot: LabBoot) -> Result<Recording> {
        let recordings = self.record(boot.off(), &[LabWorkload::Pipe.short_job()])?;
        recordings.into_iter().next().context("no recording")
    }

    /// One for each job, in order, made with a reference unless the boot is one.
    pub fn record(&self, boot: LabBoot, jobs: &[LabJob]) -> Result<Vec<Recording>> {
        let file = |job: &LabJob| format!("{}.json", job.name);
        let missing: Vec<_> = (jobs.iter().filter(|job| !self.has(boot, &file(job)))).collect();
        if !missing.is_empty() {
            let mut guest = missing.iter().copied().fold(boot.guest(), LabJob::install);
            let mut options = format!("--profile /out/{PROFILE}");
            if boot.mitigations != BootMitigations::Off {
                guest = self.with_reference(guest, boot)?;
                options = format!("{options} --reference {REFERENCE}");
            }
            let lines = missing.iter().map(|job| {
                let (file, command) = (file(job), job.command());
                format!("mitax record {options} --output /out/{file} -- {command}")
            });
            self.run_calibrated(boot, guest, &lines.collect::<Vec<_>>().join("\n"))?;
        }
        let read = |job| Ok(self.read::<RecordingFile>(boot, &file(job))?.into());
        jobs.iter().map(read).collect()
    }

    pub fn taxes(&self, boot: LabBoot, jobs: &[LabJob]) -> Result<Vec<Taxes>> {
        let recordings = self.record(boot, jobs)?;
        (recordings.iter().map(|it| self.taxes_of(boot, it))).collect()
    }

    /// The figure with a reference is the binary's own. Pricing its counts again without one gives
    /// what a second recording would, in half of the time.
    pub fn taxes_of(&self, boot: LabBoot, recording: &Recording) -> Result<Taxes> {
        Ok(Taxes {
            with_reference: if self.reprice {
                priced_again(recording, Some(&self.reference(boot)?))
            } else {
                recording.runs[0].bill.clone()
            },
            without: priced_again(recording, None),
        })
    }

    /// Puts the reference for `boot` at [`REFERENCE`].
    pub fn with_reference(&self, guest: Guest, boot: LabBoot) -> Result<Guest> {
        self.reference(boot)?;
        Ok(guest.file(self.path(boot.off(), PROFILE), REFERENCE))
    }

    /// Runs `script` with the boot's profile in `/out`. Calibration is slow to emulate, so all of
    /// the checks share one.
    pub fn run_calibrated(&self, boot: LabBoot, guest: Guest, script: &str) -> Result<Run> {
        if self.has(boot, PROFILE) {
            let guest = guest.file(self.path(boot, PROFILE), "/profile.json");
            self.run(boot, &guest, &format!("cp /profile.json /out\n{script}"))
        } else {
            let script = format!("mitax calibrate --output /out/{PROFILE}\n{script}");
            self.run(boot, &guest, &script)
        }
    }

    pub fn run(&self, boot: LabBoot, guest: &Guest, script: &str) -> Result<Run> {
        eprintln!("{boot}: running mitax");
        let run = guest.run(&(boot.prelude() + script))?;
        run.save(&self.path(boot, ""))?;
        run.checked().with_context(|| format!("on {boot}"))
    }

    pub fn profile(&self, boot: LabBoot, name: &str) -> Result<Profile> {
        Ok(self.read::<ProfileFile>(boot, name)?.into())
    }

    /// The counts of a recording's one run, as a script would read them.
    pub fn events(&self, boot: LabBoot, name: &str) -> Result<EventSummary> {
        let mut recording: Value = self.read(boot, name)?;
        serde_json::from_value(recording["runs"][0]["events"].take())
            .with_context(|| format!("{name} has no events"))
    }

    pub fn read<T: DeserializeOwned>(&self, boot: LabBoot, name: &str) -> Result<T> {
        let path = self.path(boot, name);
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn has(&self, boot: LabBoot, name: &str) -> bool {
        let written = fs::metadata(self.path(boot, name)).and_then(|file| file.modified());
        written.is_ok_and(|written| self.reprice || written >= self.started)
    }

    pub fn path(&self, boot: LabBoot, name: &str) -> PathBuf {
        self.directory.join(boot.to_string()).join(name)
    }
}

pub fn profile_with(profile: &Profile, reference: Option<&Profile>) -> Profile {
    Profile::new(
        profile.host.clone(),
        profile.measurements.clone(),
        reference,
    )
}

pub fn priced_again(recording: &Recording, reference: Option<&Profile>) -> Bill {
    let profile = profile_with(&recording.profile, reference);
    let run = &recording.runs[0];
    Bill::of_run(&run.counts, &profile, run.bill.wall_seconds)
}
