//! Reads what `mitax calibrate` wrote.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use mitax_host::printable;
use mitax_model::profile::{FORMAT, KIND, Profile};
use serde_json::Value;

const MAX_KIB: u64 = 1024;
const ADVICE: &str = "`mitax calibrate --output FILE` writes one";

pub fn read_profile(path: &Path) -> anyhow::Result<Profile> {
    super::read_text(path, MAX_KIB)
        .and_then(|text| parse(&text))
        .with_context(|| format!("cannot use the profile {}", path.display()))
}

fn parse(text: &str) -> anyhow::Result<Profile> {
    let document = serde_json::from_str(text).map_err(|error| not_json(text, &error))?;
    // The kind and the format come first, since they explain any other mismatch.
    check_header(&document)?;
    let profile = serde_path_to_error::deserialize(document)
        .map_err(|error| anyhow!("it is damaged: {}", printable(error.to_string())))?;
    check_bounds(&profile)?;
    Ok(profile)
}

fn not_json(text: &str, error: &serde_json::Error) -> anyhow::Error {
    if text.trim().is_empty() {
        anyhow!("it is empty; {ADVICE}")
    } else if error.is_eof() {
        anyhow!("it is cut short at line {}: copy it again", error.line())
    } else {
        anyhow!("it is not JSON ({error}); {ADVICE}")
    }
}

fn check_header(document: &Value) -> anyhow::Result<()> {
    match document["kind"].as_str() {
        Some(KIND) => {}
        Some(other) => bail!("it is a {other:?}, not a profile; {ADVICE}"),
        None => bail!("it has no \"kind\", so it is not a profile; {ADVICE}"),
    }
    let known = u64::from(FORMAT);
    match document["format"].as_u64() {
        Some(format) if format == known => Ok(()),
        Some(format) if format > known => bail!(
            "it has format {format}, and this mitax reads format {known}: \
             upgrade mitax, or calibrate again with this one"
        ),
        _ => bail!("it is damaged: \"format\" should be the number {known}"),
    }
}

/// A negative price would make the counters run backwards.
fn check_bounds(profile: &Profile) -> anyhow::Result<()> {
    let costs = (profile.prices.unit_costs.iter()).map(|cost| ("unit_costs", cost.seconds));
    let timings = (profile.measurements.timings.values()).map(|&timing| ("timings", timing));
    for (place, seconds) in costs.chain(timings) {
        let (lower, value, upper) = (seconds.lower, seconds.value, seconds.upper);
        ensure!(
            [0.0, lower, value, upper].is_sorted(),
            "it is damaged: {place}: expected 0 <= lower <= value <= upper, \
             and found {lower:e}, {value:e} and {upper:e}"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use mitax_model::recording::Recording;

    use super::*;
    use crate::{example, json};

    fn read(content: impl AsRef<[u8]>) -> Result<Profile, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, content).unwrap();
        read_profile(file.path()).map_err(|error| format!("{error:#}"))
    }

    fn written() -> String {
        json::render(&example::profile()).unwrap()
    }

    #[test]
    fn a_profile_reads_back_whatever_saved_it() {
        let from_windows = format!("\u{feff}{}", written().replace('\n', "\r\n"));
        assert_eq!(read(written()).unwrap(), example::profile());
        assert_eq!(read(from_windows).unwrap(), example::profile());
    }

    #[test]
    fn a_profile_that_is_cut_anywhere_is_called_cut_short() {
        let text = written();
        for length in 1..text.trim_end().len() {
            let message = parse(&text[..length]).unwrap_err().to_string();
            assert!(message.contains("cut short"), "{length}: {message}");
        }
    }

    #[test]
    fn any_other_file_is_refused_with_the_reason() {
        let recording = Recording::new(Vec::new(), false, example::profile(), Vec::new());
        let edited = |from, to| written().replacen(from, to, 1);
        for (content, reason) in [
            (String::new(), "it is empty"),
            ("windows = true".into(), "not JSON"),
            ("[1]".into(), "not a profile"),
            (json::render(&recording).unwrap(), "a \"recording\", not a"),
            (r#"{"kind": "profile", "format": 2}"#.into(), "upgrade"),
            (r#"{"kind": "profile"}"#.into(), "\"format\" should be"),
            (edited("\"cpu_id\"", "\"id\""), "missing field `cpu_id`"),
            (edited("\"lower\": ", "\"lower\": -"), "0 <= lower"),
            (edited("\"kpti\"", "\"\\u001b[2J\""), "`\\u{1b}[2J`"),
        ] {
            let message = read(content).unwrap_err();
            assert!(message.contains(reason), "no {reason:?} in {message}");
        }
    }

    #[test]
    fn a_file_without_an_end_is_refused_at_the_limit() {
        let error = read_profile(Path::new("/dev/zero")).unwrap_err();
        assert!(format!("{error:#}").contains("limit of 1024 KiB"));
    }
}
