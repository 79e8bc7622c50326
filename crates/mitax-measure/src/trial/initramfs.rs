//! Builds a guest's whole file system: mitax itself, and copies of what the user's command needs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{self, Path, PathBuf};

use cpio::NewcBuilder;
use libc::{S_IFCHR, S_IFDIR, S_IFLNK, S_IFREG};
use walkdir::WalkDir;

use super::TrialError;
use super::files::{file_in_memory, find_program, is_executable, needed_by};
use super::protocol::{INIT, JOB_FILE, Job};

/// The archive and its unpacked files are in the guest's memory at once, and the files may have half.
const MEMORY_OVER_FILES: u32 = 4;

enum ArchiveFile {
    Copy { source: PathBuf, length: u64 },
    Link(PathBuf),
    Text(String),
}

/// The archive's contents, by path in the guest. Root owns them, and the command does not run as
/// root.
struct Archive {
    files: BTreeMap<PathBuf, ArchiveFile>,
    directories: BTreeSet<PathBuf>,
    bytes: u64,
    max_mib: u32,
}

pub fn build(job: Option<&Job>, named: &[PathBuf], memory_mib: u32) -> Result<File, TrialError> {
    let members = Archive::new(job, named, memory_mib / MEMORY_OVER_FILES)?;
    let file = file_in_memory().map_err(TrialError::Setup)?;
    members.write(BufWriter::new(&file))?;
    Ok(file)
}

impl Archive {
    fn new(job: Option<&Job>, named: &[PathBuf], max_mib: u32) -> Result<Self, TrialError> {
        let mut members = Self {
            files: BTreeMap::new(),
            directories: ["/dev", "/proc", "/sys", "/tmp"].map(PathBuf::from).into(),
            bytes: 0,
            max_mib,
        };
        members.copy(Path::new("/proc/self/exe"), INIT.into())?;
        let Some(job) = job else {
            return Ok(members);
        };
        let text = serde_json::to_string(job).map_err(|error| TrialError::Setup(error.into()))?;
        members
            .files
            .insert(JOB_FILE.into(), ArchiveFile::Text(text));
        members.directories.insert(job.directory.clone());
        let name = Path::new(&job.words[0]);
        let program =
            find_program(name).ok_or_else(|| io::Error::other("there is no such program"));
        let arguments = job.words[1..]
            .iter()
            .map(PathBuf::from)
            .filter(|it| it.is_file());
        for path in arguments
            .chain([program.map_err(about(name))?])
            .chain(named.to_vec())
        {
            members.add_tree(&path::absolute(&path).map_err(about(&path))?)?;
        }
        Ok(members)
    }

    /// A link inside a directory stays a link, so that it brings in nothing that was not named.
    fn add_tree(&mut self, top: &Path) -> Result<(), TrialError> {
        for entry in WalkDir::new(top) {
            let entry = entry.map_err(|error| about(top)(error.into()))?;
            let path = entry.path();
            if entry.depth() > 0 && entry.path_is_symlink() {
                let target = fs::read_link(path).map_err(about(path))?;
                self.files
                    .entry(path.into())
                    .or_insert(ArchiveFile::Link(target));
            } else if path.is_dir() {
                self.directories.insert(path.into());
            } else if path.is_file() {
                self.copy(path, path.into())?;
            }
        }
        Ok(())
    }

    fn copy(&mut self, source: &Path, path: PathBuf) -> Result<(), TrialError> {
        if matches!(self.files.get(&path), Some(ArchiveFile::Copy { .. })) {
            return Ok(());
        }
        let length = fs::metadata(source).map_err(about(source))?.len();
        self.bytes += length;
        if self.bytes > u64::from(self.max_mib) << 20 {
            return Err(TrialError::TooManyFiles {
                max_mib: self.max_mib,
            });
        }
        let copy = ArchiveFile::Copy {
            source: source.into(),
            length,
        };
        self.files.insert(path, copy);
        if is_executable(source) {
            for needed in needed_by(source).map_err(about(source))? {
                self.copy(&needed, needed.clone())?;
            }
        }
        Ok(())
    }

    fn write(&self, mut archive: impl Write) -> Result<(), TrialError> {
        let parents = self.files.keys().filter_map(|it| it.parent());
        let directories = self.directories.iter().map(PathBuf::as_path).chain(parents);
        let directories: BTreeSet<_> = directories.flat_map(Path::ancestors).collect();
        for directory in directories.into_iter().filter(|it| it.parent().is_some()) {
            let rights = if directory == Path::new("/tmp") {
                0o1777
            } else {
                0o755
            };
            append(&mut archive, directory, S_IFDIR | rights, &[]).map_err(about(directory))?;
        }
        for (path, member) in &self.files {
            let written = member
                .read()
                .and_then(|(mode, content)| append(&mut archive, path, mode, &content));
            written.map_err(about(path))?;
        }
        // The kernel opens it before anything is mounted.
        let console = NewcBuilder::new("dev/console")
            .mode(S_IFCHR | 0o600)
            .rdev_major(5)
            .rdev_minor(1);
        let archive = console
            .write(archive, 0)
            .finish()
            .and_then(cpio::newc::trailer);
        archive
            .and_then(|mut it| it.flush())
            .map_err(TrialError::Setup)
    }
}

impl ArchiveFile {
    fn read(&self) -> io::Result<(u32, Vec<u8>)> {
        Ok(match self {
            Self::Copy { source, length } => {
                let mut content = Vec::new();
                File::open(source)?
                    .take(*length)
                    .read_to_end(&mut content)?;
                let rights = if is_executable(source) { 0o555 } else { 0o444 };
                (S_IFREG | rights, content)
            }
            Self::Link(target) => (S_IFLNK | 0o777, target.clone().into_os_string().into_vec()),
            Self::Text(text) => (S_IFREG | 0o400, text.clone().into_bytes()),
        })
    }
}

fn append(archive: impl Write, path: &Path, mode: u32, content: &[u8]) -> io::Result<()> {
    let name = path
        .to_str()
        .ok_or_else(|| io::Error::other("its name is not UTF-8"))?;
    let length = content.len().try_into().map_err(io::Error::other)?;
    let mut member = NewcBuilder::new(name.trim_start_matches('/'))
        .mode(mode)
        .write(archive, length);
    member.write_all(content)?;
    member.finish().map(drop)
}

fn about(path: &Path) -> impl Fn(io::Error) -> TrialError {
    move |source| TrialError::File {
        path: path.to_owned(),
        source,
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_guest_gets_a_scripts_interpreter_its_libraries_and_only_the_files_that_are_named() {
        let directory = tempfile::tempdir().unwrap();
        let path = |name| directory.path().join(name);
        fs::create_dir(path("data")).unwrap();
        for name in ["input", "secret", "data/table"] {
            fs::write(path(name), "").unwrap();
        }
        symlink(path("secret"), path("data/link")).unwrap();
        fs::write(path("job"), "#!/usr/bin/env sh\n").unwrap();
        fs::set_permissions(path("job"), fs::Permissions::from_mode(0o755)).unwrap();

        let job = Job::new(&[path("job").into(), path("input").into()]).unwrap();
        let members = Archive::new(job.as_ref(), &[path("data")], 1024).unwrap();
        let own = members
            .files
            .keys()
            .filter_map(|it| it.strip_prefix(&directory).ok());
        assert!(own.eq(["data/link", "data/table", "input", "job"].map(Path::new)));
        assert!(matches!(
            members.files[&path("data/link")],
            ArchiveFile::Link(_)
        ));
        for name in ["env", "sh", "libc.so.6"] {
            assert!(members.files.keys().any(|it| it.ends_with(name)), "{name}");
        }
        let refusal = Archive::new(job.as_ref(), &[], 1).err();
        assert!(matches!(refusal, Some(TrialError::TooManyFiles { .. })));
    }
}
