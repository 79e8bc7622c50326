//! Limits the guests to one for each core, across threads, processes and checkouts.

use std::fs::File;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::fcntl::{Flock, FlockArg};

use crate::host::cache;

/// Waits for a free slot, and holds it until it is dropped.
pub(crate) fn acquire() -> Result<Flock<File>> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    // Only the head of the queue polls, so that a busy test run cannot starve another.
    let _queue = cache::lock("slot-queue")?;
    loop {
        for core in 0..cores {
            let slot = cache::lock_file(&format!("slot-{core}"))?;
            match Flock::lock(slot, FlockArg::LockExclusiveNonblock) {
                Ok(slot) => return Ok(slot),
                Err((_, Errno::EWOULDBLOCK)) => {}
                Err((_, errno)) => return Err(errno).context("cannot lock a guest slot"),
            }
        }
        thread::sleep(Duration::from_millis(50));
    }
}
