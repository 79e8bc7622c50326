//! Holds a host's boot options, without the secrets that installers and provisioners put among
//! them. Only known harmless values are shown, and digests detect changes to the rest.

mod digest;
mod flag;
#[cfg(test)]
mod tests;

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use self::digest::Digest;
pub use self::digest::KeyedDigest;
pub use self::flag::BootFlag;

/// An option is not listed at all if a part of its name starts or ends with one of these.
const CREDENTIAL_WORDS: [&str; 10] = [
    "auth",
    "cred",
    "key",
    "passphrase",
    "passwd",
    "password",
    "psk",
    "pw",
    "secret",
    "token",
];

/// A host's boot options, which serialise as a list of [`BootFlag`]. Only the history also stores
/// the digests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<String>", into = "Vec<BootFlag>")]
pub struct BootFlags {
    listed: Vec<BootFlag>,
    /// This covers the whole text of the listed options, whether it is shown or not.
    listed_digest: Digest,
    /// Older releases ignored credentials, so their histories can supply only the other digest.
    credentials_digest: Digest,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct StoredDigests {
    listed: KeyedDigest,
    credentials: Option<KeyedDigest>,
}

impl BootFlags {
    /// Iterates over the options whose whole text is known, which a kernel could be booted with.
    pub fn iter(&self) -> std::vec::IntoIter<&String> {
        let known = self.listed.iter().filter(|it| !it.is_hidden());
        known.map(Deref::deref).collect::<Vec<_>>().into_iter()
    }

    /// Returns the options that `other` lacks, or `[hidden]` if the two differ in hidden text alone.
    pub fn missing_from(&self, other: &Self) -> Vec<BootFlag> {
        if !self.differs_from(other) {
            return Vec::new();
        }
        let missing = |ours: &Self, theirs: &Self| -> Vec<_> {
            let missing = ours.listed.iter().filter(|it| !theirs.listed.contains(it));
            missing.cloned().collect()
        };
        let (ours, theirs) = (missing(self, other), missing(other, self));
        if ours.is_empty() && theirs.is_empty() && self.iter().eq(other) {
            return vec![BootFlag::nameless()];
        }
        ours
    }

    /// Hidden values that cannot be compared count as equal, so a lost key starts no false update.
    pub fn differs_from(&self, other: &Self) -> bool {
        let listed = match self.listed_digest.differs_from(other.listed_digest) {
            Some(true) => true,
            // A later release may show an option that this one hides.
            Some(false) if self.iter().len() != other.iter().len() => false,
            _ => self.listed != other.listed,
        };
        let credentials = self.credentials_digest;
        listed || credentials.differs_from(other.credentials_digest) == Some(true)
    }

    /// Returns whether the file that these flags came from has values that are now hidden.
    pub fn was_stored_in_clear(&self) -> bool {
        matches!(self.listed_digest, Digest::Unkeyed(_))
            && self.listed.iter().any(BootFlag::is_hidden)
    }

    /// Turns each unkeyed digest into one that can be stored. `sign` is a MAC under the host's key.
    pub fn apply_key(&mut self, sign: impl Fn(&[u8]) -> KeyedDigest) {
        for digest in [&mut self.listed_digest, &mut self.credentials_digest] {
            if let Digest::Unkeyed(hash) = *digest {
                *digest = Digest::Keyed(sign(&hash.to_le_bytes()));
            }
        }
    }

    pub(crate) fn stored_digests(&self) -> Option<StoredDigests> {
        Some(StoredDigests {
            listed: self.listed_digest.keyed()?,
            credentials: self.credentials_digest.keyed(),
        })
    }

    pub(crate) fn restore_digests(&mut self, stored: StoredDigests) {
        self.listed_digest = Digest::Keyed(stored.listed);
        self.credentials_digest = stored.credentials.map_or(Digest::Unknown, Digest::Keyed);
    }
}

/// The words are those of a file, in which this release has hidden values and older ones have not.
impl From<Vec<String>> for BootFlags {
    fn from(words: Vec<String>) -> Self {
        let mut listed: Vec<BootFlag> = words.iter().cloned().map(Into::into).collect();
        let is_placeholder =
            |(flag, word): (&BootFlag, &String)| flag.is_hidden() && **flag == *word;
        let listed_digest = if listed.iter().zip(&words).any(is_placeholder) {
            Digest::Unknown
        } else {
            Digest::unkeyed(&words)
        };
        // A word's place in the alphabet would give away how it starts.
        listed.sort_by_key(BootFlag::is_nameless);
        Self {
            listed,
            listed_digest,
            credentials_digest: Digest::Unknown,
        }
    }
}

impl From<BootFlags> for Vec<BootFlag> {
    fn from(flags: BootFlags) -> Self {
        flags.listed
    }
}

/// The words are those of a command line: `name` or `name=value`, with no dash in a name.
impl<Word: Into<String>> FromIterator<Word> for BootFlags {
    fn from_iter<Words: IntoIterator<Item = Word>>(words: Words) -> Self {
        let words = words.into_iter().map(Into::into);
        let (credentials, listed): (Vec<String>, _) = words.partition(|word| is_credential(word));
        Self {
            listed_digest: Digest::unkeyed(&listed),
            credentials_digest: Digest::unkeyed(&credentials),
            ..listed.into()
        }
    }
}

impl<'a> IntoIterator for &'a BootFlags {
    type Item = &'a String;
    type IntoIter = std::vec::IntoIter<&'a String>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// Stored histories depend on this rule, since it decides which digest covers an option.
fn is_credential(word: &str) -> bool {
    let name = word.split_once('=').map_or(word, |(name, _)| name);
    name.split(['.', '_']).any(|part| {
        let has = |it: &&str| part.starts_with(it) || part.ends_with(it);
        part == "pass" || CREDENTIAL_WORDS.iter().any(has)
    })
}
