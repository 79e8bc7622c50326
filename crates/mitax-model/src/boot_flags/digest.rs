//! Detects changes to hidden boot options by their digests, without keeping their values.

use std::fmt;
use std::hash::Hasher;

use fnv::FnvHasher;
use serde::{Deserialize, Serialize};

/// This is the only digest that can be stored. Nobody can test a guess against it without the key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyedDigest {
    pub key_id: u32,
    /// It is so short that many wrong guesses fit it, even for someone who has the key.
    pub digest: u16,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Digest {
    Unknown,
    /// A dictionary attack can reverse this one, so it is neither serialised nor printed.
    Unkeyed(u64),
    Keyed(KeyedDigest),
}

impl Digest {
    /// Stored histories depend on this hash: another one would make every host look updated.
    pub fn unkeyed(words: &[String]) -> Self {
        let mut hasher = FnvHasher::default();
        hasher.write(words.join("\0").as_bytes());
        Self::Unkeyed(hasher.finish())
    }

    pub fn keyed(self) -> Option<KeyedDigest> {
        match self {
            Self::Keyed(keyed) => Some(keyed),
            _ => None,
        }
    }

    /// Returns `None` if the two cannot be compared, as after the key was lost.
    pub fn differs_from(self, other: Self) -> Option<bool> {
        match (self, other) {
            (Self::Unkeyed(_), Self::Unkeyed(_)) => Some(self != other),
            (Self::Keyed(a), Self::Keyed(b)) if a.key_id == b.key_id => Some(a != b),
            _ => None,
        }
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.keyed().fmt(formatter)
    }
}
