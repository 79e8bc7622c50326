//! Defines what the host and a guest say to each other, one line at a time on the guest's console.

use std::env;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use mitax_model::host::Host;
use mitax_model::stats::Seconds;
use mitax_model::stored::MeasuredFields;
use serde::{Deserialize, Serialize};

/// The path of mitax in the guest. The kernel passes unknown boot options to its first process as
/// arguments, so this name is what tells mitax that it is that process.
pub const INIT: &str = "/mitax-trial-init";
pub const JOB_FILE: &str = "/mitax-trial-job.json";
/// This prefix sets an answer apart from what the kernel prints.
pub const ANSWER_MARK: &str = "mitax-trial-answer ";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum GuestRequest {
    Turn { for_a_reference: bool },
    Run { counts: bool },
}

#[derive(Serialize, Deserialize)]
pub enum GuestAnswer {
    Booted(Box<Host>),
    Timed(Box<MeasuredFields>),
    Ran(Seconds),
    CommandFailed(String),
    Failed(String),
}

/// The user's command.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub words: Vec<OsString>,
    pub directory: PathBuf,
    pub search_path: OsString,
}

impl Job {
    pub fn new(words: &[OsString]) -> io::Result<Option<Self>> {
        if words.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self {
            words: words.to_vec(),
            directory: env::current_dir()?,
            search_path: env::var_os("PATH").unwrap_or_default(),
        }))
    }
}
