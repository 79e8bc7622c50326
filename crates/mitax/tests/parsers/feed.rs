//! Takes one input through everything that reads its kind. The seeded test and the fuzzer share this.

#[path = "../../src/daemon/server/credentials.rs"]
mod credentials;
#[path = "../top/stand_in.rs"]
mod stand_in;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use mitax_host::cgroups::Names;
use mitax_host::{Roots, counters, read_host};
use mitax_measure::{Symbols, Thunks};

use self::stand_in::{FakeDaemon, response};

/// The same from this crate and from the fuzzer's.
fn samples() -> &'static Path {
    let mut directories = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    (directories.find(|directory| directory.ends_with("crates/mitax"))).expect("in the checkout")
}

/// `IN` is the input, `OUT` a scratch file, and `@` a sample. The missing reference stops `run` once
/// it has read its config, so that no daemon starts.
fn commands(kind: &str) -> &'static [&'static str] {
    match kind {
        "lscpu" => &["status --from IN", "status --from IN --json"],
        "table" => &["compare IN IN", "compare @table/plain.csv IN --json"],
        "config" => &["run --config IN --reference OUT"],
        "web-config" => &["run --web.config.file IN --reference OUT"],
        "profile" => &["predict @recording/1.json --profile IN"],
        "recording" => &[
            "compare @recording/1.json IN --fail-above 1",
            "predict IN --profile @profile/1.json --without kpti",
            "report IN --output OUT",
            "advise IN",
        ],
        "comparison" | "prediction" | "trial" => &["report IN --output OUT"],
        "history" => &["compare @history/1-before.json IN", "compare IN IN --json"],
        _ => panic!("no command reads a {kind}"),
    }
}

pub fn feed(kind: &str, input: &[u8], mitax: &mut dyn FnMut(Vec<OsString>)) {
    let scratch = tempfile::tempdir().unwrap();
    let scratch = scratch.path();
    let roots = Roots {
        procfs: scratch.join("proc"),
        sysfs: scratch.join("sys"),
        rootfs: scratch.into(),
    };
    match kind {
        "kernel" => return read_as_kernel_files(input, scratch, &roots),
        "cgroup" => return read_as_cgroup(input, &roots),
        "authorization" => return read_as_authorization(input),
        "live" => return serve_to_top(input, mitax),
        _ => fs::write(scratch.join("IN"), input).unwrap(),
    }
    for command in commands(kind) {
        let word = |word: &str| match (word, word.strip_prefix('@')) {
            ("IN" | "OUT", _) => scratch.join(word).into(),
            (_, Some(name)) => {
                let sample = samples().join("tests/samples").join(name);
                // An error is a valid outcome, so a missing sample would go unnoticed.
                assert!(sample.is_file(), "there is no sample {name}");
                sample.into()
            }
            _ => word.into(),
        };
        mitax(command.split(' ').map(word).collect());
    }
}

fn read_as_authorization(input: &[u8]) {
    if let Some((name, password)) = credentials::parse(input) {
        let again = BASE64_STANDARD.encode([name.as_bytes(), b":", &password].concat());
        assert_eq!(input[b"Basic ".len()..].trim_ascii(), again.as_bytes());
        assert!(!name.contains(':'), "{name:?}");
    }
}

fn serve_to_top(input: &[u8], mitax: &mut dyn FnMut(Vec<OsString>)) {
    static DAEMON: LazyLock<FakeDaemon> = LazyLock::new(|| FakeDaemon::answering(String::new()));
    DAEMON.answer(response("200 OK", &String::from_utf8_lossy(input)));
    let words = ["top", "--once", "--daemon", &DAEMON.address];
    mitax(words.map(OsString::from).into());
}

/// Form feeds part the input into these.
const KERNEL_FILES: [&str; 9] = [
    "proc/cpuinfo",
    "proc/cmdline",
    "proc/sys/kernel/osrelease",
    "proc/sys/kernel/version",
    "proc/stat",
    "proc/vmstat",
    "proc/kallsyms",
    "sys/devices/system/cpu/vulnerabilities/spectre_v2",
    "sys/devices/system/cpu/vulnerabilities/mds",
];

fn read_as_kernel_files(input: &[u8], scratch: &Path, roots: &Roots) {
    for (name, content) in KERNEL_FILES.iter().zip(input.split(|&byte| byte == 0x0c)) {
        write(&scratch.join(name), content);
    }
    if let Ok(host) = read_host(roots) {
        let mode = &host.mitigations.mode;
        assert!(!mode.is_empty() && mode.is_ascii(), "{mode:?}");
    }
    if let Ok(counters) = counters::read(roots) {
        let is_sound = |cpu: &counters::CpuTime| cpu.user_seconds <= cpu.busy_seconds;
        assert!(counters.cpus.values().all(is_sound), "{counters:?}");
    }
    drop(Symbols::read(
        &scratch.join("proc/kallsyms"),
        Thunks::default(),
    ));
}

fn read_as_cgroup(input: &[u8], roots: &Roots) {
    let mut directory = roots.sysfs.join("fs/cgroup");
    write(&directory.join("cgroup.controllers"), b"");
    for name in input.split(|&byte| byte == b'/').take(4) {
        directory.push(OsStr::from_bytes(name));
        // This also stops at `..`, and at any name that the kernel would refuse.
        if fs::create_dir(&directory).is_err() {
            return;
        }
        let id = fs::metadata(&directory).unwrap().ino();
        if let Some(service) = Names::new(roots, 4).resolve(id) {
            assert!(!service.contains(char::is_control), "{service:?}");
        }
    }
}

fn write(path: &Path, content: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}
