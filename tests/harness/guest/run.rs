//! What came of one boot.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

use super::plugin::ExecutedEvents;

/// How the kernel reports an oops, a failed assertion or a stall. A bare `WARNING:`
/// will not do: the kernel also prints that about vulnerable CPUs.
const COMPLAINTS: [&str; 9] = [
    "WARNING: CPU:",
    "Call Trace:",
    "Call trace:",
    "BUG:",
    "kernel BUG",
    "Oops",
    "detected stall",
    "blocked for more than",
    "hard LOCKUP",
];

#[derive(Debug, Default)]
pub struct Run {
    /// The script's exit status.
    pub status: u8,
    pub stdout: String,
    pub stderr: String,
    pub kernel_log: String,
    /// What the script left in `/out`, by relative path.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// The emulator's counts for each marked region, in order, under `Guest::count_events`.
    pub counts: Vec<ExecutedEvents>,
}

impl Run {
    /// Reads the archive that `init.sh` sends.
    pub(crate) fn from_archive(path: &Path) -> Result<Self> {
        let mut run = Self {
            // A script that was cut short has left none.
            status: u8::MAX,
            ..Self::default()
        };
        for member in tar::Archive::new(File::open(path)?).entries()? {
            let mut member = member?;
            if !member.header().entry_type().is_file() {
                continue;
            }
            let name = member.path()?.to_string_lossy().into_owned();
            let mut content = Vec::new();
            member.read_to_end(&mut content)?;
            let text = || String::from_utf8_lossy(&content).into_owned();
            match name.trim_start_matches("./") {
                "status" => run.status = text().trim().parse()?,
                "stdout" => run.stdout = text(),
                "stderr" => run.stderr = text(),
                "kernel.log" => run.kernel_log = text(),
                file => {
                    let file = Path::new(file).strip_prefix("out")?;
                    run.files.insert(file.into(), content);
                }
            }
        }
        ensure!(!run.kernel_log.is_empty(), "no kernel log arrived");
        Ok(run)
    }

    /// Fails, quoting the output, unless the script succeeded and the kernel is healthy.
    pub fn checked(self) -> Result<Self> {
        self.check_kernel()?;
        let status = self.status;
        ensure!(status == 0, "exit status {status}\n{}", self.transcript());
        Ok(self)
    }

    /// Fails if the kernel logged an oops, a warning, a bug or a stall.
    pub fn check_kernel(&self) -> Result<()> {
        let is_complaint = |line: &str| COMPLAINTS.iter().any(|text| line.contains(text));
        let lines = self.kernel_log.lines();
        let report: Vec<_> = lines.skip_while(|line| !is_complaint(line)).collect();
        ensure!(
            report.is_empty(),
            "the kernel complained:\n{}",
            report.join("\n")
        );
        Ok(())
    }

    /// The file `/out/{name}`.
    pub fn file(&self, name: &str) -> Result<&[u8]> {
        let file = self.files.get(Path::new(name)).map(Vec::as_slice);
        file.with_context(|| format!("the script left no /out/{name}\n{}", self.transcript()))
    }

    pub fn text(&self, name: &str) -> Result<&str> {
        str::from_utf8(self.file(name)?).with_context(|| format!("/out/{name} is not text"))
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let text = self.text(name)?;
        serde_json::from_str(text).with_context(|| format!("cannot parse /out/{name}:\n{text}"))
    }

    /// A file to which a script appended one JSON value after another.
    pub fn series<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        let text = self.text(name)?;
        let values = serde_json::Deserializer::from_str(text).into_iter();
        (values.collect::<Result<_, _>>())
            .with_context(|| format!("cannot parse /out/{name}:\n{text}"))
    }

    /// Writes the files of `/out`, and the logs beside them.
    pub fn save(&self, directory: &Path) -> Result<()> {
        let logs = [
            ("kernel.log", &self.kernel_log),
            ("stderr.log", &self.stderr),
        ];
        let logs = logs.map(|(name, text)| (Path::new(name), text.as_bytes()));
        let files = self.files.iter().map(|(name, data)| (&**name, &**data));
        for (name, content) in files.chain(logs) {
            let path = directory.join(name);
            fs::create_dir_all(path.parent().unwrap_or(directory))
                .and_then(|()| fs::write(&path, content))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    pub(crate) fn transcript(&self) -> String {
        format!("--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr)
    }
}
