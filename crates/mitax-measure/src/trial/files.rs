//! Finds a program and the files that it cannot start without.

use std::env;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use nix::sys::memfd::{MFdFlags, memfd_create};
use object::Endianness;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader};

/// Without this file, the loader may not look where the libraries are.
const LOADER_CACHE: &str = "/etc/ld.so.cache";

/// Creates an anonymous file that child processes inherit.
pub fn file_in_memory() -> io::Result<File> {
    Ok(memfd_create(c"mitax-trial", MFdFlags::empty())?.into())
}

pub fn inherited_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
}

/// Looks a program up in `PATH`, as a shell would.
pub fn find_program(name: &Path) -> Option<PathBuf> {
    let search_path = env::var_os("PATH").unwrap_or_default();
    let found = if name.components().count() > 1 {
        is_executable(name).then(|| name.to_owned())
    } else {
        env::split_paths(&search_path)
            .map(|it| it.join(name))
            .find(|it| is_executable(it))
    };
    path::absolute(found?).ok()
}

/// Returns a script's interpreter, or a program's loader and libraries.
pub fn needed_by(program: &Path) -> io::Result<Vec<PathBuf>> {
    let content = fs::read(program)?;
    if let Some(script) = content.strip_prefix(b"#!") {
        let line =
            String::from_utf8_lossy(script.split(|&it| it == b'\n').next().unwrap_or_default());
        // After `env`, the interpreter is a later word.
        return Ok(line
            .split_whitespace()
            .filter_map(|word| find_program(Path::new(word)))
            .collect());
    }
    let Some(loader) = loader_of(&content) else {
        return Ok(Vec::new());
    };
    let listing = Command::new(loader)
        .arg("--list")
        .arg(program.canonicalize()?)
        .output()?;
    let listing = String::from_utf8_lossy(&listing.stdout);
    let libraries = listing.lines().filter_map(|line| {
        let (named, _address) = line.rsplit_once(" (")?;
        Some(named.rsplit(" => ").next()?.trim())
    });
    let paths = libraries.chain([loader, LOADER_CACHE]).map(PathBuf::from);
    Ok(paths.filter(|it| it.is_absolute() && it.exists()).collect())
}

fn loader_of(content: &[u8]) -> Option<&str> {
    let header = FileHeader64::<Endianness>::parse(content).ok()?;
    let endian = header.endian().ok()?;
    let mut segments = header.program_headers(endian, content).ok()?.iter();
    str::from_utf8(segments.find_map(|it| it.interpreter(endian, content).ok()?)?).ok()
}
