//! Reads the JSON files that mitax writes. Each has a `kind` and a `format`.

use std::path::Path;

use anyhow::{Context, anyhow, bail};
use mitax_host::printable;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{name_of, read_text};

const MAX_KIB: u64 = 16 * 1024;

/// The fields that every format has, however new it is.
#[derive(Deserialize)]
pub struct Header {
    pub kind: String,
    pub format: u32,
}

pub trait Stored: Sized {
    type Fields: DeserializeOwned;
    const KIND: &str;
    const FORMAT: u32;
    /// The command that writes such a file.
    const WRITER: &str;
    const MAX_KIB: u64 = MAX_KIB;

    /// Checks what must hold beyond the types.
    fn from_fields(fields: Self::Fields) -> anyhow::Result<Self>;
}

pub fn read<File: Stored>(path: &Path) -> anyhow::Result<File> {
    read_text(path, File::MAX_KIB)
        .and_then(|text| parse(&text))
        .with_context(|| cannot_use::<File>(&name_of(path)))
}

/// A file that may be one of several kinds, or no JSON at all.
pub struct InputFile {
    pub name: String,
    pub text: String,
    /// This is `None` also for a truncated file, which [`Self::parse`] reports.
    pub kind: Option<String>,
}

impl InputFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct KindField {
            kind: String,
        }
        let name = name_of(path);
        let text = read_text(path, MAX_KIB).with_context(|| format!("cannot read {name}"))?;
        let named = serde_json::from_str::<KindField>(&text).ok();
        let kind = named.map(|named| named.kind);
        Ok(Self { name, text, kind })
    }

    pub fn parse<File: Stored>(&self) -> anyhow::Result<File> {
        parse(&self.text).with_context(|| cannot_use::<File>(&self.name))
    }
}

fn cannot_use<File: Stored>(name: &str) -> String {
    format!("cannot use the {} {name}", File::KIND)
}

fn parse<File: Stored>(text: &str) -> anyhow::Result<File> {
    let advice = format!("`{}` writes one", File::WRITER);
    let document = serde_json::from_str(text).map_err(|error| not_json(text, &error, &advice))?;
    // The kind and the format come first, since they explain any other mismatch.
    check_header::<File>(&document, &advice)?;
    let fields = serde_path_to_error::deserialize(document)
        .map_err(|error| anyhow!("it is damaged: {}", printable(error.to_string())))?;
    File::from_fields(fields).context("it is damaged")
}

fn not_json(text: &str, error: &serde_json::Error, advice: &str) -> anyhow::Error {
    if text.trim().is_empty() {
        anyhow!("it is empty; {advice}")
    } else if error.is_eof() {
        anyhow!("it is cut short at line {}: copy it again", error.line())
    } else {
        anyhow!("it is not JSON ({error}); {advice}")
    }
}

fn check_header<File: Stored>(document: &Value, advice: &str) -> anyhow::Result<()> {
    let (wanted, known) = (File::KIND, u64::from(File::FORMAT));
    match document["kind"].as_str() {
        Some(kind) if kind == wanted => {}
        Some(other) => bail!("it is a {other:?}, not a {wanted}; {advice}"),
        None => bail!("it has no \"kind\", so it is not a {wanted}; {advice}"),
    }
    match document["format"].as_u64() {
        Some(format) if format == known => Ok(()),
        Some(format) if format > known => bail!(
            "it has format {format}, and this mitax reads format {known}: \
             upgrade mitax, or make it again with this one"
        ),
        _ => bail!("it is damaged: \"format\" should be the number {known}"),
    }
}
