//! Writes a result file whole or not at all. It replaces only an empty file or an earlier result of
//! the same kind.

mod kind;
mod target;
#[cfg(test)]
mod tests;

use std::env;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use serde::Serialize;
use tempfile::NamedTempFile;
use tracing::warn;

pub use self::kind::Kind;
use self::target::Destination;
use super::{json, name_of};

const PRIVATE_MODE: u32 = 0o600;

pub struct Output {
    name: String,
    kind: Kind,
    target: Destination,
}

impl Output {
    /// Fails now if the result could not be written, rather than after the measurement.
    /// Leaves nothing behind, so the recorded command finds its directory as it was.
    pub fn prepare(path: &Path, kind: Kind) -> anyhow::Result<Self> {
        let name = name_of(path);
        let checked = || {
            let target = Destination::open(path)?;
            if let Destination::File(path) = &target {
                check_replaceable(path, kind)?;
                draft_beside(path, kind)?;
            }
            anyhow::Ok(target)
        };
        let target = checked().with_context(|| format!("cannot write {name}"))?;
        Ok(Self { name, kind, target })
    }

    pub fn check_distinct<'a>(outputs: impl IntoIterator<Item = &'a Self>) -> anyhow::Result<()> {
        let outputs = Vec::from_iter(outputs);
        for (index, output) in outputs.iter().enumerate() {
            let collides = |earlier: &&Self| earlier.target.collides_with(&output.target);
            ensure!(
                !outputs[..index].iter().any(collides),
                "{} is named for two results: give each its own file",
                output.name
            );
        }
        Ok(())
    }

    pub fn is_standard_output(&self) -> bool {
        matches!(self.target, Destination::StandardOutput(_))
    }

    pub fn write(self, value: &impl Serialize) -> anyhow::Result<()> {
        self.write_bytes(json::render(value)?.as_bytes())
    }

    pub fn write_bytes(self, content: &[u8]) -> anyhow::Result<()> {
        let written = match self.target {
            Destination::File(path) => replace(&path, self.kind, content),
            Destination::Stream(file) | Destination::StandardOutput(file) => {
                append(file, self.kind, content)
            }
        };
        written.with_context(|| format!("cannot write {}", self.name))
    }
}

fn check_replaceable(path: &Path, kind: Kind) -> anyhow::Result<()> {
    let mut old = Vec::new();
    match File::open(path) {
        Ok(file) => file.take(kind::MAX_BYTES).read_to_end(&mut old)?,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(error.into()),
    };
    ensure!(
        kind.may_replace(&old),
        "that would replace a file that is not {kind} from mitax: \
         choose another name, or delete it first"
    );
    Ok(())
}

fn draft_beside(path: &Path, kind: Kind) -> io::Result<NamedTempFile> {
    let mode = if kind.is_private() {
        PRIVATE_MODE
    } else {
        0o666
    };
    let mut options = File::options();
    options.write(true).create_new(true).mode(mode);
    // `tempfile_in` would put the draft's random name in an error.
    tempfile::Builder::new()
        .prefix(".mitax-")
        .make_in(path.parent().unwrap_or(path), |draft| options.open(draft))
}

fn replace(path: &Path, kind: Kind, content: &[u8]) -> anyhow::Result<()> {
    let mut draft = draft_beside(path, kind)?;
    let file = draft.as_file_mut();
    if kind.is_private() {
        give_to_sudo_user(file)?;
    } else if let Ok(old) = fs::metadata(path) {
        file.set_permissions(Permissions::from_mode(old.mode() & 0o777))?;
        // Only root may give a file away, and anyone else becomes its owner.
        drop(fchown(&file, Some(old.uid()), Some(old.gid())));
    }
    file.write_all(content)?;
    file.sync_all()?;
    // The recorded command may have made a file of this name meanwhile, and neither may be lost.
    let (_, draft) = draft.keep()?;
    check_replaceable(path, kind)
        .and_then(|()| Ok(fs::rename(&draft, path)?))
        .map_err(|cause| anyhow!("{cause:#}. The result is kept in {}", name_of(&draft)))
}

/// Whoever ran sudo goes on to read the result without it.
fn give_to_sudo_user(file: &File) -> io::Result<()> {
    let id = |variable| env::var(variable).ok()?.parse().ok();
    if file.metadata()?.uid() == 0
        && let Some(user) = id("SUDO_UID")
        && let Err(cause) = fchown(file, Some(user), id("SUDO_GID"))
    {
        warn!(%cause, "cannot give the file to the user who ran sudo, so only root can read it");
    }
    Ok(())
}

fn append(mut stream: File, kind: Kind, content: &[u8]) -> anyhow::Result<()> {
    // A shell's redirection makes a file that everyone can read.
    if kind.is_private()
        && stream.metadata()?.is_file()
        && let Err(cause) = stream.set_permissions(Permissions::from_mode(PRIVATE_MODE))
    {
        warn!(%cause, "cannot make the file private, so its other readers will see the command");
    }
    Ok(stream.write_all(content)?)
}
