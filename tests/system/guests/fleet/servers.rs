//! A guest with Debian's Alertmanager, the shipped configs as they are, and a webhook.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mitax_harness::{DAEMON_SH, Guest, Run, program};
use serde::Deserialize;
use serde_json::Value;

const ALERTMANAGER: &str = "prometheus-alertmanager";
const TEMPLATES: &str = "usr/share/prometheus/alertmanager";

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notification {
    pub status: String,
    pub alerts: Vec<Value>,
    pub truncated_alerts: usize,
}

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub fn files_in(directory: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)? {
        files.push(entry?.path());
    }
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    let directory = directory.display();
    ensure!(!files.is_empty(), "{directory} has no .{extension} file");
    Ok(files)
}

/// Copies each of the files into the guest's `directory`.
pub fn with_files(mut guest: Guest, files: Vec<PathBuf>, directory: &Path) -> Result<Guest> {
    for file in files {
        let name = directory.join(file.file_name().context("no name")?);
        guest = guest.file(file, name);
    }
    Ok(guest)
}

pub fn with_alertmanager(guest: Guest) -> Result<Guest> {
    let binary = program(ALERTMANAGER)?;
    let installed = Path::new("/").join(TEMPLATES);
    let templates = if binary.starts_with("/usr/bin") {
        installed.clone()
    } else {
        binary.with_file_name(TEMPLATES)
    };
    Ok(
        with_files(guest, files_in(&templates, "tmpl")?, &installed)?
            .file(binary, "/usr/bin/alertmanager")
            .file(project("config/alertmanager.yml"), "/etc/alertmanager.yml")
            .bytes(DAEMON_SH, "/daemon.sh")
            .bytes(include_str!("servers.sh"), "/servers.sh")
            .timeout(Duration::from_secs(1200)),
    )
}

/// What the webhook got, each with the guest's uptime in seconds.
pub fn notifications(run: &Run) -> Result<Vec<(f64, Notification)>> {
    (run.files.iter())
        .filter(|(path, _)| path.starts_with("notifications"))
        .map(|(_, content)| Ok(serde_json::from_slice(content)?))
        .collect()
}
