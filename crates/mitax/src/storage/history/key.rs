//! Holds the host's random key, under which the history stores digests of hidden boot options.

use std::io::{self, Read};
use std::path::Path;

use mitax_model::boot_flags::KeyedDigest;
use mitax_model::host::Host;
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};

pub const FILE: &str = "boot-flags.key";
const LENGTH: usize = 32;

pub struct DigestKey(pub [u8; LENGTH]);

impl DigestKey {
    pub fn generate() -> io::Result<Self> {
        let mut bytes = [0; LENGTH];
        SystemRandom::new()
            .fill(&mut bytes)
            .map_err(|_| io::Error::other("the kernel gives no random numbers"))?;
        Ok(Self(bytes))
    }

    pub fn read(path: &Path) -> io::Result<Self> {
        let mut bytes = [0; LENGTH];
        std::fs::File::open(path)?.read_exact(&mut bytes)?;
        Ok(Self(bytes))
    }

    /// Makes the digests of this host's boot flags fit to be stored.
    pub fn apply_to(&self, host: &mut Host) {
        if let Some(flags) = &mut host.boot_flags {
            flags.apply_key(|hash| KeyedDigest {
                key_id: u32::from_le_bytes(self.truncated_mac(b"key id")),
                digest: u16::from_le_bytes(self.truncated_mac(hash)),
            });
        }
    }

    fn truncated_mac<const BYTES: usize>(&self, message: &[u8]) -> [u8; BYTES] {
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &self.0), message);
        std::array::from_fn(|index| tag.as_ref()[index])
    }
}
