//! The guest's whole file system, as an archive that the kernel unpacks at boot.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cpio::NewcBuilder;
use goblin::elf::Elf;

use crate::host::Arch;

const DIRECTORY: u32 = 0o040_755;
const EXECUTABLE: u32 = 0o100_755;

pub(crate) struct Initramfs {
    files: BTreeMap<PathBuf, Vec<u8>>,
    library_directory: PathBuf,
    /// Unpacked Debian packages, searched for shared libraries.
    roots: Vec<PathBuf>,
}

impl Initramfs {
    pub(crate) fn new(arch: Arch, roots: Vec<PathBuf>) -> Self {
        Self {
            files: BTreeMap::new(),
            library_directory: format!("usr/lib/{}-linux-gnu", arch.gnu_name()).into(),
            roots,
        }
    }

    pub(crate) fn copy(&mut self, host: &Path, guest: impl AsRef<Path>) -> Result<()> {
        let content = fs::read(host).with_context(|| format!("cannot read {}", host.display()))?;
        self.add(content, guest)
    }

    /// Adds a file and, if it is a program, the libraries that it loads.
    pub(crate) fn add(&mut self, content: Vec<u8>, guest: impl AsRef<Path>) -> Result<()> {
        let guest = guest.as_ref();
        let needed = self.libraries_of(&content);
        self.files.insert(relative(guest).to_owned(), content);
        for library in needed {
            if !self.files.contains_key(&library) {
                let host = self
                    .find_library(&library)
                    .with_context(|| format!("cannot add {} to the guest", guest.display()))?;
                self.copy(&host, library)?;
            }
        }
        Ok(())
    }

    /// Not compressed: the emulator would be slow to inflate it.
    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        let directories: BTreeSet<&Path> = (self.files.keys())
            .flat_map(|file| file.ancestors().skip(1))
            .filter(|directory| !directory.as_os_str().is_empty())
            .collect();
        let directories = directories
            .into_iter()
            .map(|name| (name, DIRECTORY, &[][..]));
        let files = (self.files.iter()).map(|(name, data)| (&**name, EXECUTABLE, &data[..]));

        let mut archive = BufWriter::new(File::create(path)?);
        for (name, mode, content) in directories.chain(files) {
            let header = NewcBuilder::new(&name.to_string_lossy()).mode(mode);
            let mut member = header.write(&mut archive, content.len().try_into()?);
            member.write_all(content)?;
            member.finish()?;
        }
        Ok(cpio::newc::trailer(archive)?.flush()?)
    }

    /// Where the guest will look for the loader and the libraries of an ELF file.
    fn libraries_of(&self, content: &[u8]) -> Vec<PathBuf> {
        let Ok(elf) = Elf::parse(content) else {
            return Vec::new();
        };
        let loader = elf.interpreter.map(|path| relative(Path::new(path)).into());
        let libraries = elf.libraries.iter();
        libraries
            .map(|name| self.library_directory.join(name))
            .chain(loader)
            .collect()
    }

    fn find_library(&self, library: &Path) -> Result<PathBuf> {
        let name = library.file_name().unwrap_or_default();
        let usual = (self.roots.iter()).map(|root| root.join(&self.library_directory));
        // A private library is one level down. In the guest it joins the others.
        let private = usual.clone().flat_map(fs::read_dir).flatten().flatten();
        usual
            .chain(private.map(|entry| entry.path()))
            .map(|directory| directory.join(name))
            .find(|path| path.exists())
            .with_context(|| {
                format!(
                    "no package in the guest has {}: link statically, and for the guest's CPU",
                    name.display()
                )
            })
    }
}

fn relative(path: &Path) -> &Path {
    path.strip_prefix("/").unwrap_or(path)
}
