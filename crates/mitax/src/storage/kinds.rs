//! Lists each kind of file that mitax reads back, and what must hold in it.

use std::path::Path;

use anyhow::ensure;
use mitax_model::analysis::comparison::{self, Comparison};
use mitax_model::analysis::history::Entry;
use mitax_model::analysis::trial::{self, Trial};
use mitax_model::counting::Latencies;
use mitax_model::pricing::Profile;
use mitax_model::stored::{HistoryFile, ProfileFile, RecordingFile};
use mitax_model::tax::{Recording, safe_subject};

use super::document::{Stored, read};

pub fn read_profile(path: &Path) -> anyhow::Result<Profile> {
    read(path)
}

impl Stored for Profile {
    type Fields = ProfileFile;
    const KIND: &str = ProfileFile::KIND;
    const FORMAT: u32 = ProfileFile::FORMAT;
    const WRITER: &str = "mitax calibrate --output FILE";
    const MAX_KIB: u64 = 1024;

    fn from_fields(fields: ProfileFile) -> anyhow::Result<Self> {
        Ok(fields.into())
    }
}

impl Stored for Recording {
    type Fields = RecordingFile;
    const KIND: &str = RecordingFile::KIND;
    const FORMAT: u32 = RecordingFile::FORMAT;
    const WRITER: &str = "mitax record --output FILE";

    fn from_fields(fields: RecordingFile) -> anyhow::Result<Self> {
        ensure!(!fields.runs.is_empty(), "it has no runs");
        for (index, run) in fields.runs.iter().enumerate() {
            ensure!(
                run.wall_seconds.0 > 0.0,
                "runs[{index}]: wall_seconds is not positive"
            );
            ensure!(
                run.cpu_seconds.0 >= 0.0,
                "runs[{index}]: cpu_seconds is negative"
            );
            ensure!(
                run.tax.seconds.unwrap_or(0.0) >= 0.0,
                "runs[{index}]: tax.seconds is negative"
            );
        }
        let recording = Self::from(fields);
        ensure!(
            recording.latencies.values().all(Latencies::is_plausible),
            "latencies: a sum_seconds does not fit its counts"
        );
        Ok(recording)
    }
}

impl Stored for Comparison {
    type Fields = Self;
    const KIND: &str = comparison::KIND;
    const FORMAT: u32 = comparison::FORMAT;
    const WRITER: &str = "mitax compare A B --json";

    fn from_fields(mut fields: Self) -> anyhow::Result<Self> {
        ensure!(!fields.metrics.is_empty(), "it has no metrics");
        fields.hide_arguments();
        Ok(fields)
    }
}

impl Stored for Trial {
    type Fields = Self;
    const KIND: &str = trial::KIND;
    const FORMAT: u32 = trial::FORMAT;
    const WRITER: &str = "mitax trial flags TEXT --json";

    fn from_fields(mut fields: Self) -> anyhow::Result<Self> {
        fields.work = safe_subject(&fields.work);
        Ok(fields)
    }
}

impl Stored for Entry {
    type Fields = HistoryFile;
    const KIND: &str = HistoryFile::KIND;
    const FORMAT: u32 = HistoryFile::FORMAT;
    const WRITER: &str = "mitax run";

    fn from_fields(fields: HistoryFile) -> anyhow::Result<Self> {
        let entry = Self::from(fields);
        ensure!(
            entry.is_plausible(),
            "it holds a time, a count or a price that cannot be"
        );
        Ok(entry)
    }
}
