//! Parses the `Authorization` header of basic authentication.

use base64::prelude::{BASE64_STANDARD, Engine};

/// Returns the name and the password. The `headers` crate would refuse a password that is not
/// UTF-8, as clients that use Latin-1 send.
pub fn parse(header: &[u8]) -> Option<(String, Vec<u8>)> {
    let (scheme, encoded) = str::from_utf8(header).ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("Basic").then_some(())?;
    let decoded = BASE64_STANDARD.decode(encoded.trim_ascii()).ok()?;
    let mut parts = decoded.splitn(2, |&byte| byte == b':');
    let name = str::from_utf8(parts.next()?).ok()?;
    Some((name.to_owned(), parts.next()?.to_vec()))
}
