//! Lists the kinds of result that mitax writes, and recognises an earlier one of each.

use std::io::Read;

use flate2::read::GzDecoder;
use mitax_model::host::Host;
use mitax_model::stored::{ProfileFile, RecordingFile};
use prost::Message;
use serde::Deserialize;
use strum::Display;

use crate::storage::Header;

/// No more than this is read or unpacked to recognise a file.
pub const MAX_BYTES: u64 = 16 * 1024 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Kind {
    #[strum(to_string = "a recording")]
    Recording,
    #[strum(to_string = "a profile of a mitigated boot")]
    Profile,
    /// A reference may have cost a reboot, so an ordinary profile never replaces one.
    #[strum(to_string = "a profile")]
    Reference,
    #[strum(to_string = "a report")]
    Report,
    #[strum(to_string = "a flame graph")]
    FlameGraph,
    #[strum(to_string = "a pprof profile")]
    Pprof,
    #[strum(to_string = "a man page")]
    ManPage,
    #[strum(to_string = "a completion script")]
    Completions,
}

impl Kind {
    pub fn profile_of(host: &Host) -> Self {
        if host.is_unmitigated() {
            Self::Reference
        } else {
            Self::Profile
        }
    }

    /// A recording holds a command's arguments, any of which may be a secret.
    pub(super) fn is_private(self) -> bool {
        self == Self::Recording
    }

    /// Another program's page, flame graph or profile does not count: mitax cannot make it again.
    pub(super) fn may_replace(self, old: &[u8]) -> bool {
        let text = String::from_utf8_lossy(old);
        let text = text.trim_start_matches('\u{feff}');
        let has_marks = |start, mark| text.starts_with(start) && text.contains(mark);
        let is_json = |kind| serde_json::from_str(text).is_ok_and(|it: Header| it.kind == kind);
        match self {
            _ if old.is_empty() => true,
            Self::Recording => is_json(RecordingFile::KIND),
            Self::Profile => is_json(ProfileFile::KIND) && !is_reference(text),
            Self::Reference => is_json(ProfileFile::KIND),
            Self::Report => has_marks("<!doctype html>", "<title>mitax: what CPU mitigations cost"),
            Self::FlameGraph => has_marks("<?xml", ">What pays the tax of "),
            Self::Pprof => is_pprof_of_tax(old),
            Self::ManPage => has_marks(".ie ", "\n.SH NAME\nmitax"),
            Self::Completions => {
                text.starts_with("_mitax() {")
                    || text.starts_with("#compdef mitax\n")
                    || has_marks("#", "\nfunction __fish_mitax_global_optspecs\n")
            }
        }
    }
}

fn is_reference(profile: &str) -> bool {
    #[derive(Deserialize)]
    struct ProfileHost {
        host: Host,
    }
    serde_json::from_str(profile).is_ok_and(|it: ProfileHost| it.host.is_unmitigated())
}

fn is_pprof_of_tax(file: &[u8]) -> bool {
    #[derive(Message)]
    struct StringTable {
        #[prost(string, repeated, tag = "6")]
        strings: Vec<String>,
    }
    let mut message = Vec::new();
    let unpacked = GzDecoder::new(file)
        .take(MAX_BYTES)
        .read_to_end(&mut message);
    let start = ["", "tax", "nanoseconds"].map(String::from);
    unpacked.is_ok()
        && StringTable::decode(&*message).is_ok_and(|it| it.strings.starts_with(&start))
}
