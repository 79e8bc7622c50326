//! A result file, which is written whole or not at all.

use std::fs::{self, File, Metadata, Permissions};
use std::io::Read;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, ensure};
use mitax_host::printable;
use serde::Serialize;
use tempfile::NamedTempFile;

use super::{Document, Header, json};

pub struct Output {
    name: PathBuf,
    target: Target,
}

enum Target {
    /// Replaced by a rename.
    File(PathBuf),
    /// A device or a pipe, which a rename would destroy.
    Stream(File),
    /// Even if it is a file, others write to it through the same descriptor.
    StandardOutput(File),
}

impl Output {
    /// Fails now if the result could not be written, rather than after the measurement.
    /// Leaves nothing behind, so the recorded command finds its directory as it was.
    /// It replaces one of mitax's JSON files only with a new one of the same `kind`.
    pub fn prepare(path: &Path, kind: Option<&str>) -> anyhow::Result<Self> {
        let target = Target::of(path).with_context(|| cannot_write(path))?;
        if let Target::File(_) = target
            && let Ok(old) = Document::read(path)
            && let Ok(Header { kind: old_kind, .. }) = serde_json::from_str(&old.text)
        {
            ensure!(
                Some(&*old_kind) == kind,
                "that would replace the {} {}: choose another file, or delete it first",
                printable(old_kind),
                old.name
            );
        }
        let name = path.to_owned();
        Ok(Self { name, target })
    }

    /// Fails if it would replace a file that is neither empty nor begins so, in any letter case.
    pub fn check_begins_with(&self, start: &str, what: &str) -> anyhow::Result<()> {
        let mut old = Vec::new();
        if let Target::File(path) = &self.target
            && let Ok(file) = File::open(path)
        {
            file.take(start.len() as u64).read_to_end(&mut old)?;
        }
        ensure!(
            old.is_empty() || old.eq_ignore_ascii_case(start.as_bytes()),
            "{} is not {what}, and would be lost: choose another file, or delete it first",
            super::name_of(&self.name)
        );
        Ok(())
    }

    pub fn check_distinct<'a>(outputs: impl Iterator<Item = &'a Self>) -> anyhow::Result<()> {
        let mut seen = Vec::new();
        for Self { name, target } in outputs {
            if let Target::File(path) = target {
                ensure!(
                    !seen.contains(&path),
                    "{} is named for two results: give each its own file",
                    super::name_of(name)
                );
                seen.push(path);
            }
        }
        Ok(())
    }

    pub fn is_standard_output(&self) -> bool {
        matches!(self.target, Target::StandardOutput(_))
    }

    pub fn write(self, value: &impl Serialize) -> anyhow::Result<()> {
        self.write_text(&json::render(value)?)
    }

    pub fn write_text(self, text: &str) -> anyhow::Result<()> {
        self.write_bytes(text.as_bytes())
    }

    pub fn write_bytes(self, content: &[u8]) -> anyhow::Result<()> {
        let written = match self.target {
            Target::File(path) => replace(&path, content),
            Target::Stream(mut file) | Target::StandardOutput(mut file) => file.write_all(content),
        };
        written.with_context(|| cannot_write(&self.name))
    }
}

impl Target {
    fn of(path: &Path) -> io::Result<Self> {
        let existing = match fs::metadata(path) {
            Ok(existing) => existing,
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            Err(_) if path.as_os_str().as_encoded_bytes().ends_with(b"/") => {
                return Err(ErrorKind::IsADirectory.into());
            }
            Err(_) => return Self::file(path::absolute(path)?),
        };
        if let Some(stdout) = descriptor_of(&existing, io::stdout()) {
            return Ok(Self::StandardOutput(stdout));
        }
        if let Some(stderr) = descriptor_of(&existing, io::stderr()) {
            return Ok(Self::Stream(stderr));
        }
        let opened = File::options().write(true).open(path)?;
        if existing.is_file() {
            // A link stays a link.
            Self::file(path.canonicalize()?)
        } else {
            Ok(Self::Stream(opened))
        }
    }

    fn file(path: PathBuf) -> io::Result<Self> {
        draft_beside(&path)?;
        Ok(Self::File(path))
    }
}

/// A copy of `stream`'s descriptor, if it is open on `file`.
fn descriptor_of(file: &Metadata, stream: impl AsFd) -> Option<File> {
    let stream = File::from(stream.as_fd().try_clone_to_owned().ok()?);
    let open = stream.metadata().ok()?;
    ((open.dev(), open.ino()) == (file.dev(), file.ino())).then_some(stream)
}

fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(".mitax-")
        // `tempfile_in` would make the file private, and put its random name in an error.
        .make_in(path.parent().unwrap_or(path), |draft| {
            File::create_new(draft)
        })
}

fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let draft = draft_beside(path)?;
    let mut file = draft.as_file();
    if let Ok(old) = fs::metadata(path) {
        file.set_permissions(Permissions::from_mode(old.mode() & 0o777))?;
    }
    file.write_all(content)?;
    file.sync_all()?;
    draft.persist(path)?;
    Ok(())
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", super::name_of(path))
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::symlink;

    use super::*;

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().mode()
    }

    #[test]
    fn a_new_file_appears_only_when_written_and_has_the_usual_mode() -> anyhow::Result<()> {
        let directory = tempfile::tempdir()?;
        let [path, usual] = ["new", "usual"].map(|name| directory.path().join(name));
        let output = Output::prepare(&path, None)?;
        assert_eq!(fs::read_dir(&directory)?.count(), 0);
        output.write(&7)?;
        assert_eq!(fs::read_dir(&directory)?.count(), 1);
        assert_eq!(fs::read_to_string(&path)?, "7\n");
        File::create(&usual)?;
        assert_eq!(mode(&path), mode(&usual));
        Ok(())
    }

    #[test]
    fn an_old_file_lasts_until_then_and_keeps_its_mode_and_its_link() -> anyhow::Result<()> {
        let directory = tempfile::tempdir()?;
        let [path, link] = ["old", "link"].map(|name| directory.path().join(name));
        fs::write(&path, "the old result")?;
        fs::set_permissions(&path, Permissions::from_mode(0o640))?;
        symlink("old", &link)?;
        let output = Output::prepare(&link, None)?;
        assert_eq!(fs::read_to_string(&path)?, "the old result");
        output.write(&7)?;
        assert_eq!(fs::read_to_string(&path)?, "7\n");
        assert_eq!(mode(&path) & 0o777, 0o640);
        assert!(link.is_symlink());
        Ok(())
    }

    #[test]
    fn a_result_replaces_only_one_of_its_own_kind() -> anyhow::Result<()> {
        let file = NamedTempFile::new()?;
        fs::write(&file, r#"{"kind": "recording", "format": 1}"#)?;
        let is_taken = |kind| Output::prepare(file.path(), kind).is_ok();
        assert_eq!(
            [Some("recording"), Some("profile"), None].map(is_taken),
            [true, false, false]
        );
        Ok(())
    }

    #[test]
    fn a_pipe_is_written_to_rather_than_replaced() -> anyhow::Result<()> {
        let (reader, writer) = io::pipe()?;
        let path = format!("/proc/self/fd/{}", writer.as_raw_fd());
        Output::prepare(Path::new(&path), None)?.write(&7)?;
        drop(writer);
        assert_eq!(io::read_to_string(reader)?, "7\n");
        Ok(())
    }

    #[test]
    fn a_place_that_cannot_take_a_file_is_refused_beforehand() -> anyhow::Result<()> {
        let directory = tempfile::tempdir()?;
        for (name, reason) in [
            ("missing/out.json", "No such file"),
            (".", "s a directory"),
            ("missing/", "s a directory"),
        ] {
            let error = Output::prepare(&directory.path().join(name), None).err();
            let message = format!("{:#}", error.context(name)?);
            assert!(message.contains(reason), "{message}");
        }
        Ok(())
    }
}
