//! Compresses an answer for a client that accepts that.

use std::io::{self, Write};

use axum::http::{HeaderMap, header};
use flate2::Compression;
use flate2::write::GzEncoder;

pub fn is_accepted(request: &HeaderMap) -> bool {
    let lists = request.get_all(header::ACCEPT_ENCODING).into_iter();
    let mut codings = lists
        .flat_map(|list| list.to_str())
        .flat_map(|list| list.split(','));
    codings.any(|coding| {
        let coding = coding.to_ascii_lowercase().replace([' ', '\t'], "");
        let (name, weight) = coding.split_once(";q=").unwrap_or((&coding, "1"));
        name == "gzip" && weight.parse().is_ok_and(|weight: f64| weight > 0.0)
    })
}

/// Compresses at the fastest level, which already shrinks a scrape to about a tenth.
pub fn compress(plain: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(plain)?;
    encoder.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gzip_is_accepted_only_by_name_and_with_a_weight_above_zero() {
        let accepts = |list: &str| {
            is_accepted(&HeaderMap::from_iter([(
                header::ACCEPT_ENCODING,
                list.parse().unwrap(),
            )]))
        };
        assert!(["gzip", "zstd, GZip ; q=0.5"].into_iter().all(accepts));
        assert!(
            !["", "identity", "gzip;q=0", "gzip;q=x", "notgzip"]
                .into_iter()
                .any(accepts)
        );
    }
}
