//! A kernel image: the running kernel's, a named one, or the one in a package.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{self, Path, PathBuf};
use std::process::{ChildStdout, Command, Stdio};

use super::Error;
use super::files::file_in_memory;

const MOST_MIB: u64 = 256;

pub struct Image {
    /// As it can be shown.
    pub name: String,
    pub(super) file: File,
}

impl Image {
    /// Where distributions keep the image of `release`.
    pub fn find(release: &str) -> Result<PathBuf, Error> {
        let places = [
            format!("/boot/vmlinuz-{release}"),
            format!("/usr/lib/modules/{release}/vmlinuz"),
            format!("/boot/Image-{release}"),
        ];
        (places.into_iter().map(PathBuf::from).find(|it| it.exists()))
            .ok_or_else(|| Error::NoImage(release.to_owned()))
    }

    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = copied(path).map_err(|source| Error::Image {
            path: path.to_owned(),
            source,
        })?;
        let name = mitax_host::printable(path.as_os_str().as_encoded_bytes());
        Ok(Self { name, file })
    }
}

fn copied(path: &Path) -> io::Result<File> {
    let (mut file, mut magic) = (File::open(path)?, Vec::new());
    file.by_ref().take(4).read_to_end(&mut magic)?;
    file.rewind()?;
    match &magic[..] {
        [] => Err(io::Error::other("it is empty")),
        b"!<ar" => unpacked(Command::new("dpkg-deb").arg("--fsys-tarfile"), path, in_tar),
        b"\xed\xab\xee\xdb" => unpacked(&mut Command::new("rpm2cpio"), path, in_cpio),
        _ => in_memory(file.metadata()?.len(), file),
    }
}

fn in_memory(length: u64, content: impl Read) -> io::Result<File> {
    if length > MOST_MIB << 20 {
        return Err(io::Error::other(format!(
            "it is over the limit of {MOST_MIB} MiB"
        )));
    }
    let mut file = file_in_memory()?;
    if io::copy(&mut content.take(length), &mut file)? < length {
        return Err(io::Error::other("it is cut short"));
    }
    Ok(file)
}

/// The distribution's own tool knows every way in which its packages are compressed.
fn unpacked(
    tool: &mut Command,
    package: &Path,
    search: fn(ChildStdout) -> io::Result<Option<File>>,
) -> io::Result<File> {
    let name = tool.get_program().display().to_string();
    let tool = tool
        .arg(path::absolute(package)?)
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = tool.spawn().map_err(|cause| {
        io::Error::other(format!(
            "cannot start {name} ({cause}): install it, or name the image itself"
        ))
    })?;
    let found = search(child.stdout.take().expect("it is piped"));
    let is_whole = child.wait()?.success();
    match found {
        Ok(Some(image)) => Ok(image),
        Ok(None) if is_whole => Err(io::Error::other(
            "the package holds no vmlinuz: it may be in kernel-core or linux-binary, which this one depends on",
        )),
        Ok(None) => Err(io::Error::other(format!("{name} cannot unpack it"))),
        Err(cause) => Err(io::Error::other(format!(
            "{name} cannot unpack it: {cause}"
        ))),
    }
}

fn in_tar(stream: ChildStdout) -> io::Result<Option<File>> {
    let mut archive = tar::Archive::new(stream);
    for member in archive.entries()? {
        let member = member?;
        if member.header().entry_type().is_file() && is_image(&member.path()?) {
            return in_memory(member.size(), member).map(Some);
        }
    }
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    Ok(None)
}

fn in_cpio(mut stream: ChildStdout) -> io::Result<Option<File>> {
    loop {
        let member = cpio::NewcReader::new(stream)?;
        let entry = member.entry();
        if entry.is_trailer() {
            io::copy(&mut member.finish()?, &mut io::sink())?;
            return Ok(None);
        }
        if entry.mode() & libc::S_IFMT == libc::S_IFREG && is_image(Path::new(entry.name())) {
            return in_memory(entry.file_size().into(), member).map(Some);
        }
        stream = member.finish()?;
    }
}

/// Checksums and unified images lie beside it, under names that begin the same.
fn is_image(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(b"vmlinuz")
        && !path
            .extension()
            .is_some_and(|it| it == "hmac" || it == "efi")
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn content(path: &Path) -> Result<String, String> {
        let mut file = copied(path).map_err(|error| error.to_string())?;
        file.rewind().unwrap();
        Ok(io::read_to_string(file).unwrap())
    }

    /// Both packages hold `image`, whose content is "kernel", after a checksum with a like name.
    fn packages(directory: &Path, image: &str) -> [PathBuf; 2] {
        let script = format!(
            r"set -e; mkdir -p root/DEBIAN root/$(dirname {image})
            printf sum >root/{image}.hmac; printf kernel >root/{image}
            printf 'Package: k\nVersion: 1\nArchitecture: all\nMaintainer: m\nDescription: d\n' >root/DEBIAN/control
            chmod 755 root/DEBIAN; dpkg-deb --build root k.deb; rm -r root/DEBIAN
            printf 'Name: k\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\nBuildArch: noarch\n%%description\nd\n%%install\ncp -r %s/root/. %%{{buildroot}}\n%%files\n/{image}*\n' $PWD >k.spec
            HOME=$PWD rpmbuild -bb --define '_rpmfilename k.rpm' --define '_rpmdir .' k.spec"
        );
        let built = Command::new("sh")
            .args(["-c", &script])
            .current_dir(directory)
            .output()
            .unwrap();
        assert!(built.status.success(), "{built:?}");
        ["k.deb", "k.rpm"].map(|name| directory.join(name))
    }

    #[test]
    fn the_image_is_found_in_either_kind_of_package_and_one_cut_short_is_refused() {
        for image in ["boot/vmlinuz-6.12.3-amd64", "lib/modules/5.14.0/vmlinuz"] {
            let directory = tempfile::tempdir().unwrap();
            for package in packages(directory.path(), image) {
                assert_eq!(content(&package).as_deref(), Ok("kernel"));
                fs::write(&package, &fs::read(&package).unwrap()[..100]).unwrap();
                assert!(content(&package).unwrap_err().contains("cannot unpack"));
            }
        }
    }

    #[test]
    fn a_package_with_no_image_says_where_it_may_be() {
        let directory = tempfile::tempdir().unwrap();
        for package in packages(directory.path(), "boot/config") {
            assert!(content(&package).unwrap_err().contains("kernel-core"));
        }
    }

    #[test]
    fn an_empty_or_a_huge_file_is_refused_at_once() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert_eq!(content(file.path()).unwrap_err(), "it is empty");
        file.as_file().set_len((MOST_MIB << 20) + 1).unwrap();
        assert!(content(file.path()).unwrap_err().contains("over the limit"));
    }
}
