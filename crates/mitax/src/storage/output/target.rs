//! Finds what an output's path leads to: a file, a stream or standard output.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{self, Path, PathBuf};

/// These hold no data that a write could destroy, unlike a disk or a tape.
const HARMLESS_DEVICES: [&str; 2] = ["/dev/null", "/dev/tty"];

pub enum Destination {
    /// A regular file, new or old, is replaced by a rename. The path has no links in it.
    File(PathBuf),
    /// A pipe or a device is written to, since a rename would destroy it.
    Stream(File),
    /// Standard output is never replaced, since others write through the same descriptor.
    StandardOutput(File),
}

impl Destination {
    pub fn open(path: &Path) -> io::Result<Self> {
        let existing = match fs::metadata(path) {
            Ok(existing) => existing,
            Err(error) if error.kind() == ErrorKind::NotFound => return Self::new_file(path),
            Err(error) => return Err(error),
        };
        if let Some(stdout) = duplicate_if_open_on(&existing, io::stdout()) {
            return Ok(Self::StandardOutput(stdout));
        }
        if let Some(stderr) = duplicate_if_open_on(&existing, io::stderr()) {
            return Ok(Self::Stream(stderr));
        }
        let file_type = existing.file_type();
        let is_this = |device| fs::metadata(device).is_ok_and(|it| is_same(&it, &existing));
        if (file_type.is_block_device() || file_type.is_char_device())
            && !HARMLESS_DEVICES.into_iter().any(is_this)
        {
            return Err(io::Error::other("it is a device: choose a file"));
        }
        // This refuses a directory and a read-only file. Like a shell, it waits for a FIFO's reader.
        let opened = File::options().write(true).open(path)?;
        if existing.is_file() {
            Ok(Self::File(path.canonicalize()?))
        } else {
            Ok(Self::Stream(opened))
        }
    }

    fn new_file(path: &Path) -> io::Result<Self> {
        let path = path::absolute(path)?;
        let has_slash = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let (Some(directory), Some(name), false) = (path.parent(), path.file_name(), has_slash)
        else {
            return Err(ErrorKind::IsADirectory.into());
        };
        match fs::read_link(&path) {
            Ok(destination) => Self::new_file(&directory.join(destination)),
            Err(_) => Ok(Self::File(directory.canonicalize()?.join(name))),
        }
    }

    /// Whether one's result would replace the other's, or run into it.
    pub fn collides_with(&self, other: &Self) -> bool {
        use Destination::{File, StandardOutput, Stream};
        match (self, other) {
            (File(one), File(other)) => one == other,
            (Stream(one) | StandardOutput(one), Stream(other) | StandardOutput(other)) => {
                let both = one.metadata().ok().zip(other.metadata().ok());
                both.is_some_and(|(one, other)| {
                    is_same(&one, &other) && !one.file_type().is_char_device()
                })
            }
            _ => false,
        }
    }
}

fn duplicate_if_open_on(file: &Metadata, stream: impl AsFd) -> Option<File> {
    let stream = File::from(stream.as_fd().try_clone_to_owned().ok()?);
    is_same(&stream.metadata().ok()?, file).then_some(stream)
}

fn is_same(one: &Metadata, other: &Metadata) -> bool {
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}
