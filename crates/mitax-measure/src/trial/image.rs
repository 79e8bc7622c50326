//! Opens a kernel image: the running kernel's, a named one, or the one in a package.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{self, Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::TrialError;
use super::files::file_in_memory;

const MAX_MIB: u64 = 256;
const ZBOOT_HEADER_BYTES: usize = 56;

pub struct Image {
    /// The path, in a form that is safe to show.
    pub name: String,
    pub(super) file: File,
}

impl Image {
    /// Looks for the image of `release` where distributions keep it.
    pub fn find(release: &str) -> Result<PathBuf, TrialError> {
        let places = [
            format!("/boot/vmlinuz-{release}"),
            format!("/usr/lib/modules/{release}/vmlinuz"),
            format!("/boot/Image-{release}"),
        ];
        places
            .into_iter()
            .map(PathBuf::from)
            .find(|it| it.exists())
            .ok_or_else(|| TrialError::NoImage(release.to_owned()))
    }

    pub fn open(path: &Path) -> Result<Self, TrialError> {
        let file = copied(path)
            .and_then(without_zboot)
            .map_err(|source| TrialError::Image {
                path: path.to_owned(),
                source,
            })?;
        let name = mitax_host::printable(path.as_os_str().as_encoded_bytes());
        Ok(Self { name, file })
    }
}

fn copied(path: &Path) -> io::Result<File> {
    // Opening or reading a pipe, a device or a file such as /proc/kmsg, whose size is 0, can block.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    } else if metadata.len() == 0 {
        return Err(io::Error::other("it is empty"));
    }
    let (mut file, mut magic) = (File::open(path)?, Vec::new());
    file.by_ref().take(4).read_to_end(&mut magic)?;
    file.rewind()?;
    match &magic[..] {
        b"!<ar" => unpacked(Command::new("dpkg-deb").arg("--fsys-tarfile"), path, in_tar),
        b"\xed\xab\xee\xdb" => unpacked(&mut Command::new("rpm2cpio"), path, in_cpio),
        _ => in_memory(metadata.len(), file),
    }
}

/// An EFI zboot image, as Fedora's for arm64, unpacks itself only under EFI firmware. QEMU unpacks
/// it instead, but not in older releases. The layout is that of the kernel's `zboot-header.S`.
fn without_zboot(mut image: File) -> io::Result<File> {
    let mut header = [0; ZBOOT_HEADER_BYTES];
    image.rewind()?;
    if image.read_exact(&mut header).is_err() || !header.starts_with(b"MZ\0\0zimg") {
        return Ok(image);
    }
    let number = |at: usize| {
        u64::from(u32::from_le_bytes(std::array::from_fn(|it| {
            header[at + it]
        })))
    };
    let tool = match header[24..].split(|&it| it == 0).next().unwrap_or_default() {
        b"gzip" => "gzip",
        b"zstd" | b"zstd22" => "zstd",
        b"xzkern" | b"lzma" => "xz",
        other => {
            let method = mitax_host::printable(other);
            return Err(io::Error::other(format!(
                "it is packed with {method}: name the unpacked Image"
            )));
        }
    };
    image.seek(SeekFrom::Start(number(8)))?;
    let mut payload = in_memory(number(12), image)?;
    payload.rewind()?;
    let mut child = start(Command::new(tool).arg("-dc").stdin(payload))?;
    let mut unpacked = file_in_memory()?;
    let stream = child.stdout.take().expect("it is piped");
    let length = io::copy(&mut stream.take((MAX_MIB << 20) + 1), &mut unpacked);
    let is_whole = child.wait()?.success();
    within_limit(length?)?;
    is_whole
        .then_some(unpacked)
        .ok_or_else(|| io::Error::other(format!("{tool} cannot unpack it")))
}

fn within_limit(length: u64) -> io::Result<()> {
    if length > MAX_MIB << 20 {
        return Err(io::Error::other(format!(
            "it is over the limit of {MAX_MIB} MiB"
        )));
    }
    Ok(())
}

fn in_memory(length: u64, content: impl Read) -> io::Result<File> {
    within_limit(length)?;
    let mut file = file_in_memory()?;
    if io::copy(&mut content.take(length), &mut file)? < length {
        return Err(io::Error::other("it is cut short"));
    }
    Ok(file)
}

/// Finds the image in a package with the distribution's own tool, which knows every compression.
fn unpacked(
    tool: &mut Command,
    package: &Path,
    search: fn(ChildStdout) -> io::Result<Option<File>>,
) -> io::Result<File> {
    let name = tool.get_program().display().to_string();
    let mut child = start(tool.arg(path::absolute(package)?))?;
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

fn start(tool: &mut Command) -> io::Result<Child> {
    let started = tool.stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    started.map_err(|cause| {
        let name = tool.get_program().display();
        io::Error::other(format!(
            "cannot start {name} ({cause}): install it, or name the unpacked image"
        ))
    })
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

/// Whether this is the kernel, and not a checksum or a unified image whose name begins the same.
fn is_image(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(b"vmlinuz")
        && !path
            .extension()
            .is_some_and(|it| it == "hmac" || it == "efi")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::with_causes;

    fn content(path: &Path) -> Result<String, String> {
        let mut file = Image::open(path).map_err(|error| with_causes(&error))?.file;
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

    fn zboot(method: &str, script: &str) -> Vec<u8> {
        let payload = Command::new("sh")
            .args(["-c", script])
            .output()
            .unwrap()
            .stdout;
        let length = u32::try_from(payload.len()).unwrap().to_le_bytes();
        let mut header = [
            &b"MZ\0\0zimg\x80\0\0\0"[..],
            &length,
            &[0; 8],
            method.as_bytes(),
        ]
        .concat();
        header.resize(0x80, 0);
        [header, payload, b"stub".to_vec()].concat()
    }

    #[test]
    fn a_zboot_image_is_unpacked_and_a_bad_one_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let content_of = |image: &[u8]| {
            fs::write(&file, image)
                .map(|()| content(file.path()))
                .unwrap()
        };
        for (method, tool) in [
            ("gzip", "gzip"),
            ("zstd", "zstd"),
            ("zstd22", "zstd --ultra -22"),
            ("xzkern", "xz"),
        ] {
            let image = zboot(method, &format!("printf kernel | {tool}"));
            assert_eq!(content_of(&image).as_deref(), Ok("kernel"), "{method}");
            assert!(
                content_of(&image[..0x88])
                    .unwrap_err()
                    .contains("cut short")
            );
        }
        for (method, script, cause) in [
            ("zstd", "echo junk", "zstd cannot unpack"),
            ("lzo", "echo junk", "packed with lzo"),
            ("zstd", "head -c 300M /dev/zero | zstd -1", "over the limit"),
        ] {
            assert!(
                content_of(&zboot(method, script))
                    .unwrap_err()
                    .contains(cause),
                "{cause}"
            );
        }
    }

    #[test]
    fn a_file_that_could_block_is_refused_unopened() {
        let directory = tempfile::tempdir().unwrap();
        let [pipe, socket, link] = ["pipe", "socket", "link"].map(|it| directory.path().join(it));
        nix::unistd::mkfifo(&pipe, nix::sys::stat::Mode::S_IRWXU).unwrap();
        std::os::unix::net::UnixListener::bind(&socket).unwrap();
        std::os::unix::fs::symlink(&pipe, &link).unwrap();
        for path in [
            &pipe,
            &socket,
            &link,
            directory.path(),
            Path::new("/dev/null"),
        ] {
            assert!(
                content(path).unwrap_err().contains("not a regular file"),
                "{path:?}"
            );
        }
        // Like /proc/kmsg, it has content but no size.
        assert!(
            content(Path::new("/proc/self/stat"))
                .unwrap_err()
                .contains("it is empty")
        );
    }

    #[test]
    fn an_empty_or_a_huge_file_is_refused_at_once() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert!(content(file.path()).unwrap_err().contains("it is empty"));
        file.as_file().set_len((MAX_MIB << 20) + 1).unwrap();
        assert!(content(file.path()).unwrap_err().contains("over the limit"));
    }
}
