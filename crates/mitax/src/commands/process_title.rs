//! Takes a measured command out of mitax's own command line, which `ps` shows to every user.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use anyhow::{Context, ensure};
use procfs::process::Process;
use tracing::warn;

/// mitax's own process has this name.
pub const PROGRAM: &str = env!("CARGO_PKG_NAME");

/// Hides `command` from `ps`. `env` drops its arguments at once, but mitax would show them to the
/// end.
pub fn hide(command: &[OsString]) {
    if !command.is_empty()
        && let Err(cause) = clear_last_words(command)
    {
        warn!(%cause, "cannot hide the command's arguments from other users' `ps`");
    }
}

fn clear_last_words(words: &[OsString]) -> anyhow::Result<()> {
    let terminated = |word: &OsString| [word.as_encoded_bytes(), b"\0"].concat();
    let bytes: Vec<u8> = words.iter().flat_map(terminated).collect();
    ensure!(
        fs::read("/proc/self/cmdline")?.ends_with(&bytes),
        "they do not end the command line"
    );
    let end = Process::myself()?.stat()?.arg_end;
    let start = end.and_then(|end| end.checked_sub(bytes.len() as u64));
    let start = start.context("the kernel does not say where they are")?;
    let memory = File::options().write(true).open("/proc/self/mem")?;
    Ok(memory.write_all_at(&vec![0; bytes.len()], start)?)
}
